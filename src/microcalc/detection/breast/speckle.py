"""White speckle in the air, which spreads into whatever at the breast's edge is nearly as dark."""

import cv2
import numpy as np

from microcalc.detection.pixels.grids import NEIGHBOURS
from microcalc.records import Array

# Of the image's range of grey levels: a speck's height, and the brightest tissue that it lies on.
_SPECK, _DARK = 0.5, 0.25
# Of the air's pixels. Burnt-in text covers less.
_LEAST_SHARE = 0.005


def speckled_cells(pixels: Array, grey: Array, air: Array) -> Array:
    """True on the dark cells of a thumbnail that hold specks, if these spread from the air."""
    darkest, span = grey.min(), np.ptp(grey)
    white = grey + _SPECK * span
    samples = cv2.resize(pixels, grey.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    if np.count_nonzero((samples > white) & air) <= _LEAST_SHARE * np.count_nonzero(air):
        return np.zeros_like(air)
    speckled = (_brightest(pixels, *grey.shape) > white) & (grey < darkest + _DARK * span)
    # A calcification in fat may be as bright as a speck, but no trail of them leads to it.
    _, parts = cv2.connectedComponents((speckled | air).view(np.uint8))
    reached = speckled & np.isin(parts, parts[air])
    return cv2.dilate(reached.view(np.uint8), NEIGHBOURS).view(bool)


def _brightest(pixels: Array, rows: int, columns: int) -> Array:
    for axis, cells in enumerate((rows, columns)):
        pixels = np.maximum.reduceat(pixels, np.arange(cells) * pixels.shape[axis] // cells, axis)
    return pixels
