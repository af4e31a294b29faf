"""Positions as DICOM counts them: from the corner, not the centre, of the top-left pixel."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from microcalc.records import Array

_SHIFT_PX = 0.5


def point(x_px: float, y_px: float, shape: tuple[int, int]) -> Array:
    """A position, as an array of one row."""
    return np.array([(x_px + _SHIFT_PX, y_px + _SHIFT_PX)]).clip(0, shape[::-1])


def polygon(outline: Sequence[tuple[float, float]], shape: tuple[int, int]) -> Array:
    """The part of an outline that lies in the image, as DICOM demands, with its ends joined."""
    size = np.array(shape[::-1])
    corners = np.array([*outline, outline[0]]) + _SHIFT_PX
    path = [corners[0]]
    for start, end in pairwise(corners):
        # Clipping only the ends of a side would swing it inwards, perhaps across a speck.
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = np.append(-start / (end - start), (size - start) / (end - start))
        path += [start + share * (end - start) for share in np.sort(crossings) if 0 < share < 1]
        path.append(end)
    return np.array(path).clip(0, size)
