"""Everything that is planted is a sum of elliptical Gaussian lobes."""

import math

import numpy as np
from numpy.typing import ArrayLike

from microcalc.compiled import kernel
from microcalc.records import Array

X, Y, LONG, SHORT, ANGLE, HEIGHT = range(6)
"""A lobe's columns: its centre and its two sigmas in mm, its direction, and its height."""

REFERENCE_BLUR_MM = 0.1
"""A height is what a scanner with this blur shows: about that of film at 0.2 mm."""


def lobes(
    xy_mm: Array, long_mm: ArrayLike, short_mm: ArrayLike, angle: ArrayLike, height: ArrayLike
) -> Array:
    rows = np.empty((len(xy_mm), 6))
    rows[:, :LONG] = xy_mm
    rows[:, LONG], rows[:, SHORT], rows[:, ANGLE], rows[:, HEIGHT] = (
        long_mm,
        short_mm,
        angle,
        height,
    )
    return rows


@kernel
def draw(pixels: Array, lobes: Array, y_mm: float, x_mm: float, blur_mm: float) -> None:
    """Add the lobes to `pixels`. Blur keeps a lobe's volume, so sharper scanners show it higher."""
    for x, y, long, short, angle, height in lobes:
        a, b = math.hypot(long, blur_mm), math.hypot(short, blur_mm)
        height *= math.hypot(long, REFERENCE_BLUR_MM) * math.hypot(short, REFERENCE_BLUR_MM) / a / b
        cos, sin, reach = math.cos(angle), math.sin(angle), 3.2 * max(a, b)
        top, bottom = int((y - reach) / y_mm), int((y + reach) / y_mm) + 2
        left, right = int((x - reach) / x_mm), int((x + reach) / x_mm) + 2
        for row in range(max(top, 0), min(bottom, pixels.shape[0])):
            for column in range(max(left, 0), min(right, pixels.shape[1])):
                dx, dy = column * x_mm - x, row * y_mm - y
                along, across = (dx * cos + dy * sin) / a, (dy * cos - dx * sin) / b
                pixels[row, column] += height * math.exp(-(along * along + across * across) / 2)
