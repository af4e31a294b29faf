"""An image as the page wants it: tiles that keep every grey level, and a first window."""

import math

import cv2
import numpy as np

from microcalc.records import Array

TILE_PX = 512
OVERLAP_PX = 1
"""Tiles share their rims, or seams would show between them."""
_SAMPLE_PX = 400


def pyramid(pixels: Array) -> list[Array]:
    """Each level halves the one before, down to a single tile."""
    levels = [pixels]
    while max(levels[-1].shape) > TILE_PX:
        height, width = levels[-1].shape
        # Halving an odd side would stretch the level, and shift it against the marks.
        even = cv2.copyMakeBorder(levels[-1], 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        levels.append(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


def tile(level: Array, column: int, row: int) -> Array:
    """Float32 holds every kind of pixel exactly, so the page can window the true values."""

    def span(index: int) -> slice:
        return slice(max(index * TILE_PX - OVERLAP_PX, 0), (index + 1) * TILE_PX + OVERLAP_PX)

    return level[span(row), span(column)].astype("<f4")


def _step(pixels: Array) -> int:
    return math.ceil(int(max(pixels.shape)) / _SAMPLE_PX)


def _sample(pixels: Array) -> tuple[Array, Array]:
    """A few hundred pixels a side, and which of them may be tissue."""
    step = _step(pixels)
    sample = pixels[::step, ::step].astype(np.float32)
    # Background, padding and labels are flat, at whatever level; tissue never is.
    textured = cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    return sample, cv2.erode(textured.view(np.uint8), np.ones((5, 5), np.uint8)) > 0


def middle(pixels: Array) -> tuple[float, float]:
    """The (x, y) of the tissue's centre of mass, which lies towards the chest wall."""
    sample, textured = _sample(pixels)
    mass = cv2.moments((sample - sample.min()) * textured + 1e-9)  # A flat image has its centre.
    step = _step(pixels)
    return step * mass["m10"] / mass["m00"], step * mass["m01"] / mass["m00"]


def first_window(pixels: Array) -> tuple[float, float]:
    """The grey levels to show as black and white: the tissue's range, and room for its spots."""
    sample, textured = _sample(pixels)
    tissue = sample[textured]
    tissue = tissue if tissue.size else sample
    darkest, high = np.percentile(tissue, (1, 99.8)).tolist()
    # Noisy air is not flat, but it crowds at the dark end.
    low = float(np.percentile(tissue[tissue >= darkest + 0.08 * (high - darkest)], 10))
    width = high - low or 1.0
    return max(low - 0.25 * width, darkest), high + 0.15 * width
