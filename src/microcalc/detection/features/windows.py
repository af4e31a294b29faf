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


def window(tissue: Tissue, corner: Array, size_px: tuple[int, int]) -> Array:
    """The picture from this (x, y) on, so wide and high, in working pixels.

    It is the tissue less its background, over the local noise, and 0 beyond the breast's box.
    """
    (left, top), (right, bottom) = np.maximum(corner, 0).tolist(), corner + size_px
    shown = tissue.pixels[top:bottom, left:right].astype(np.float32)
    size = ZOOM * shown.shape[1], ZOOM * shown.shape[0]
    # A median, because a mean would cast a dark halo around a wire, and on the specks beside it.
    coarse = cv2.resize(cv2.blur(shown, (MAP_PX, MAP_PX)), _shrunk(shown.shape))
    background = cv2.blur(cv2.medianBlur(coarse, _BACKGROUND_CELLS), (3, 3))
    values: Array = _fine_pixels(tissue, shown, left, top) - cv2.resize(background, size)
    values /= cv2.resize(_UNIT_NOISES * _noise(tissue, shown.shape, left, top), size)
    # Linear in the noise, a square root far above it.
    values /= np.sqrt(1 + np.abs(values))
    whole = np.zeros(ZOOM * np.array(size_px)[::-1], np.float32)
    x, y = ZOOM * ((left, top) - corner)
    np.clip(values, -BRIGHTEST, BRIGHTEST, out=whole[y : y + size[1], x : x + size[0]])
    return whole


def heights_in(picture: Array) -> Array:
    """A window's values as plain multiples of the noise."""
    heights: Array = _UNIT_NOISES * picture * (np.abs(picture) + np.sqrt(picture**2 + 4)) / 2
    return heights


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
