"""Peaks of the sheet: where they are, and how far they rise over the tissue beside them."""

from functools import cache

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.outlining.background import Sheet
from microcalc.records import Array

PLAIN = 8.0
"""The height over the noise that a speck of mere tissue seldom reaches."""

_RINGS_MM = 0.25 * np.sqrt(2) ** np.arange(6)
_POINTS = 16
_ABOVE_RING = 1.5
"""What lies this many times the noise above a ring's mean is another speck."""
_CLEAR_DROP = 0.65
"""Of the drop to the widest ring. A ring that half lies on a flat lump has half of it."""


def climb(sheet: Sheet, places: Array, first_steps: Array) -> Array:
    """The peaks at the ends of the steepest ways up, from the best of `first_steps` on."""

    def best(steps: Array) -> Array:
        moves: Array = steps[sheet.heights.take(places[:, None] + steps).argmax(axis=1)]
        return moves

    places, around = places + best(first_steps), sheet.steps()
    while (moves := best(around)).any():
        places += moves
    return places


def rises_of(sheet: Sheet, peaks: Array, windows: Array) -> Array:
    """Each peak's height over the nearest ring around it that is clear of it.

    `windows` says in which each peak lies. A ring that would leave it follows its edge.
    """
    rings, rises = _rings(*sheet.pixel_mm), np.empty(len(peaks))
    along, drops = np.empty(rings.shape[:2]), np.empty(len(rings))
    _measure(sheet.heights, sheet.starts, sheet.stops, peaks, windows, rings, along, drops, rises)
    return rises


@cache
def _rings(x_mm: float, y_mm: float) -> Array:
    """For each ring, the steps in x and y to its points."""
    points_mm = np.outer(_RINGS_MM, np.exp(2j * np.pi * np.arange(_POINTS) / _POINTS))
    return np.dstack([points_mm.real / x_mm, points_mm.imag / y_mm]).round().astype(np.intp)


@kernel
def _measure(
    heights: Array,
    starts: Array,
    stops: Array,
    peaks: Array,
    windows: Array,
    rings: Array,
    along: Array,
    drops: Array,
    rises: Array,
) -> None:
    for i in range(len(peaks)):
        y, x, window = peaks[i] // heights.shape[1], peaks[i] % heights.shape[1], windows[i]
        for ring in range(len(rings)):
            for point in range(_POINTS):
                column = min(
                    max(x + rings[ring, point, 0], starts[window, 0]), stops[window, 0] - 1
                )
                row = min(max(y + rings[ring, point, 1], starts[window, 1]), stops[window, 1] - 1)
                along[ring, point] = heights[np.uintp(row), np.uintp(column)]
            mean = np.inf
            for _ in range(2):  # The second time without the specks that lie on the ring.
                total, count = 0.0, 0
                for point in range(_POINTS // 2):
                    # Opposite points go together, so that a slope or an edge cancels.
                    pair = (along[ring, point] + along[ring, point + _POINTS // 2]) / 2
                    is_tissue = pair <= mean + _ABOVE_RING
                    total, count = total + is_tissue * pair, count + is_tissue
                mean = total / count
            drops[ring] = heights[y, x] - mean
        # A ring is clear if the one of half its radius is half way down. The widest has to do.
        for ring in range(2, len(rings)):
            if 2 * drops[ring - 2] >= drops[ring] >= _CLEAR_DROP * drops[-1]:
                break
        rises[i] = max(drops[ring], 0.0)
