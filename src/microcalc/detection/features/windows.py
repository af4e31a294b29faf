"""What the picture network is shown: the tissue at 0.1 mm, on a scale that any scanner shares."""

import cv2
import numpy as np

from microcalc.detection.pixels.resampling import resample
from microcalc.detection.prepare import Tissue
from microcalc.records import Array

ZOOM = 2
"""A picture's pixels along one working pixel."""
BLOCK_PX = 8
"""A window's sides are multiples of so many working pixels, the network's coarsest stride."""
MAP_PX = 4
"""The side, in working pixels, of the cells for which the network answers."""
BRIGHTEST = 127 / 16

_UNIT_NOISES = 3
_BACKGROUND_CELLS = 5


def picture(tissue: Tissue, left: int, top: int, width: int, height: int) -> Array:
    """A window, given in working pixels, less its background and over the local noise.

    What lies beyond the breast's box is 0.
    """
    shown = tissue.pixels[top : top + height, left : left + width].astype(np.float32)
    size = ZOOM * shown.shape[1], ZOOM * shown.shape[0]
    # A median, because a mean would cast a dark halo around a wire, and on the specks beside it.
    coarse = cv2.resize(cv2.blur(shown, (MAP_PX, MAP_PX)), _shrunk(shown.shape))
    background = cv2.blur(cv2.medianBlur(coarse, _BACKGROUND_CELLS), (3, 3))
    values: Array = _fine_pixels(tissue, shown, left, top) - cv2.resize(background, size)
    values /= cv2.resize(_UNIT_NOISES * _noise(tissue, shown.shape, left, top), size)
    # Linear in the noise, a square root far above it.
    values /= np.sqrt(1 + np.abs(values))
    whole = np.zeros((ZOOM * height, ZOOM * width), np.float32)
    np.clip(values, -BRIGHTEST, BRIGHTEST, out=whole[: size[1], : size[0]])
    return whole


def _shrunk(shape: tuple[int, ...]) -> tuple[int, int]:
    return -(-shape[1] // MAP_PX), -(-shape[0] // MAP_PX)


def _fine_pixels(tissue: Tissue, shown: Array, left: int, top: int) -> Array:
    if not tissue.has_detail:
        return cv2.resize(shown, None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_CUBIC)
    (x, y), (step_x, step_y) = tissue.corner_px, tissue.step_px
    fine = np.empty(np.multiply(ZOOM, shown.shape), np.uint16)
    corner, steps = (x + left * step_x, y + top * step_y), (step_x / ZOOM, step_y / ZOOM)
    resample(tissue.image.pixels, *corner, *steps, tissue.gain, tissue.offset, fine)
    return fine


def _noise(tissue: Tissue, shape: tuple[int, ...], left: int, top: int) -> Array:
    columns, rows = _shrunk(shape)
    xy = np.empty((rows, columns, 2))
    xy[..., 0] = left + (np.arange(columns) + 0.5) * shape[1] / columns - 0.5
    xy[..., 1] = top + (np.arange(rows)[:, None] + 0.5) * shape[0] / rows - 0.5
    return tissue.noise_at(xy.reshape(-1, 2)).reshape(rows, columns)
