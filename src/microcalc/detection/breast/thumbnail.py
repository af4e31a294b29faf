"""The image in coarse cells, without its fine detail: what the breast is found in."""

import cv2
import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.pixels.grids import NEIGHBOURS
from microcalc.records import Array

# A side of a cell. Each sample reads 2 x 2 pixels, so a cell of 8 x 8 is read in full.
_SAMPLES = 4


def thumbnail(pixels: Array, height: int, width: int) -> Array:
    """Each cell's grey level, without thin bright things: speckle, dust, text and wires."""
    samples = np.empty((_SAMPLES * height, _SAMPLES * width), np.float32)
    rows, columns = map(_pixels_before, samples.shape, pixels.shape)
    _sample(pixels, rows, columns, np.empty(pixels.shape[1] - 1, np.float32), samples)
    cv2.morphologyEx(samples, cv2.MORPH_OPEN, NEIGHBOURS, samples)
    return cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA)


def roughness_of(grey: Array) -> Array:
    """The range of grey levels among each cell and its neighbours."""
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, NEIGHBOURS)


@kernel
def _sample(pixels: Array, rows: Array, columns: Array, medians: Array, samples: Array) -> None:
    """Each sample is the median of the four pixels around it. Unrounded, it follows any gain."""
    for y in range(len(rows)):
        above, below = pixels[rows[y]], pixels[rows[y] + 1]
        # A whole row vectorises, and so costs less than the part of it that is needed.
        for x in range(len(medians)):
            a, b, c, d = above[x], above[x + 1], below[x], below[x + 1]
            one, other = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
            medians[x] = np.float32(0.5) * (np.float32(one) + np.float32(other))
        for x in range(len(columns)):
            samples[y, x] = medians[columns[x]]


def _pixels_before(samples: int, length: int) -> Array:
    """For evenly spread samples along an axis, the pixel whose centre comes just before each."""
    return ((np.arange(samples) + 0.5) * (length / samples) - 0.5).astype(np.uint32)
