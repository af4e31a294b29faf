"""What all work on coarse grids of cells shares."""

import cv2
import numpy as np

from microcalc.records import Array

NO_TISSUE = "the image is blank or a drawing: it shows no tissue"
NEIGHBOURS = np.ones((3, 3), np.uint8)
DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def quantile(values: Array, share: float) -> float:
    """Like `np.quantile` without interpolation, whose overhead would rival a whole stage."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])
