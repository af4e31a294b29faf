"""Finding what lies nearby, among points that are sorted by row."""

import math

import numpy as np

from microcalc.compiled import kernel, subkernel
from microcalc.records import Array


def nearest_within(reach: float, centres: Array, xy: Array) -> tuple[Array, Array]:
    """For each of the sorted `xy`, the nearest centre and its distance; or -1 and `reach`."""
    nearest, squares = np.full(len(xy), -1), np.full(len(xy), reach**2)
    _find_nearest(reach, centres, np.ascontiguousarray(xy, float), squares, nearest)
    return nearest, np.sqrt(squares)


@kernel
def _find_nearest(reach: float, centres: Array, xy: Array, squares: Array, nearest: Array) -> None:
    for i in range(len(centres)):
        x, y = centres[i, 0], centres[i, 1]
        first, stop = rows_between(xy, y - reach, y + reach)
        for j in range(first, stop):
            dx, dy = xy[j, 0] - x, xy[j, 1] - y
            if dx * dx + dy * dy < squares[j]:
                nearest[j], squares[j] = i, dx * dx + dy * dy


@subkernel
def rows_between(xy: Array, top: float, bottom: float) -> tuple[int, int]:
    """The range of points from `top` down to `bottom`."""
    return _first_from(xy, top), _first_from(xy, math.floor(bottom) + 1.0)


@subkernel
def _first_from(xy: Array, y: float) -> int:
    low, high = 0, len(xy)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if xy[middle, 1] < y else (low, middle)
    return low
