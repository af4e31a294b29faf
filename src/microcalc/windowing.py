"""Which grey levels a picture shows as black and as white. The detector uses no window."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Window = tuple[float, float]
"""The grey levels of black and of white."""

_SAMPLE_PX = 256
_PERCENTILES = 1, 25, 75, 99.8, 99.99
_AIR_SHARE, _DARK_PERCENTILE = 0.08, 10
"""Noisy air is not flat, but lies in this share of the range. Dark tissue is sought above it."""
_FENCE = 6.0
"""Interquartile ranges above the upper quartile. Beyond it, a clip or a wire is let burn out."""
_FOOTROOM, _LEAST_HEADROOM, _MOST_HEADROOM = 0.25, 0.15, 0.6
"""Shares of the tissue's range that are left for thin fat, and for the brightest specks."""


def grey_window(pixels: NDArray[Any]) -> Window:
    """The tissue's range of grey levels, and room for its specks. It suits a view or a crop."""
    sample, textured, _ = sample_tissue(pixels)
    tissue = np.sort(sample[textured] if textured.any() else sample, axis=None)
    darkest, lower, upper, high, top = (_percentile(tissue, each) for each in _PERCENTILES)
    if upper > lower:
        high = min(high, upper + _FENCE * (upper - lower))
    air = np.count_nonzero(tissue < darkest + _AIR_SHARE * (high - darkest))
    low = _percentile(tissue[air:], _DARK_PERCENTILE)
    width = high - low or 1.0
    headroom = min(max(top - high, _LEAST_HEADROOM * width), _MOST_HEADROOM * width)
    return max(low - _FOOTROOM * width, darkest), high + headroom


def shades(pixels: NDArray[Any], window: Window | None = None) -> NDArray[Any]:
    """The pixels as bytes, through a window that is by default their own `grey_window`."""
    black, white = window or grey_window(pixels)
    gain = 255 / (white - black or 1)
    levels = pixels.astype(np.float32, copy=False)
    return cv2.addWeighted(levels, gain, levels, 0, -black * gain, dtype=cv2.CV_8U)


def sample_tissue(pixels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], int]:
    """A few hundred pixels a side, which of them may be tissue, and the step between them."""
    step = math.ceil(int(max(pixels.shape)) / _SAMPLE_PX)
    sample = pixels[::step, ::step].astype(np.float32)
    # Background, padding and labels are flat, at whatever level; tissue never is.
    textured = cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    return sample, cv2.erode(textured.view(np.uint8), np.ones((5, 5), np.uint8)) > 0, step


def _percentile(ordered: NDArray[Any], percent: float) -> float:
    return float(ordered[math.ceil((len(ordered) - 1) * percent / 100)])
