"""Batches of windows for the picture network, each cut, turned and lit differently every time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from microcalc.detection.features.windows import MAP_PX
from microcalc.records import Array
from microcalc.training.labels import SOMEWHERE, UNKNOWN
from microcalc.training.windows import CELL_PIXELS, LEVELS, WINDOW_PX, Window

_MIDDLE = WINDOW_PX // MAP_PX // 2
# In cells. The detector's windows have 18 or more, and the subject stays so far inside.
_SIDES, _CLEARANCE = (16, 18, 20, 20, 24), 5
_CROPPED_SHARE, _CROP_REACHES = 0.15, (3, 9)
_TELLING_SHARE, _TELLING_CELLS = 0.6, 60
_GAIN_SPREAD = 0.1


class Batch(NamedTuple):
    pictures: Array
    maps: Array
    calcifications: Array
    is_real: Array


def batch_of(windows: Sequence[Window], rng: Generator) -> Batch:
    side = int(rng.choice(_SIDES))
    pictures, maps, fine = map(
        np.stack, zip(*(_varied(w, side, rng) for w in windows), strict=True)
    )
    gains = (rng.lognormal(0, _GAIN_SPREAD, (len(windows), 1, 1)) / LEVELS).astype(np.float32)
    is_real = np.array([each.is_real for each in windows])
    return Batch((pictures * gains)[:, None], maps, fine[:, None], is_real)


def _varied(window: Window, side: int, rng: Generator) -> list[Array]:
    """A square of so many cells. At times all but its subject is blank, as around a small crop."""
    first, last = max(_MIDDLE + _CLEARANCE - side, 0), min(_MIDDLE - _CLEARANCE, 2 * _MIDDLE - side)
    corner = rng.integers(first, last + 1, 2)
    start, stop = corner, corner + side
    if rng.random() < _CROPPED_SHARE:
        before, after = rng.integers(*_CROP_REACHES, (2, 2))
        start, stop = np.maximum(_MIDDLE - before, start), np.minimum(_MIDDLE + after, stop)

    def cut(grid: Array, cell: int, blank: int) -> Array:
        square = np.full((*grid.shape[:-2], side * cell, side * cell), blank, grid.dtype)
        (top, left), (bottom, right), (y, x) = cell * start, cell * stop, cell * corner
        square[..., top - y : bottom - y, left - x : right - x] = grid[..., top:bottom, left:right]
        return square

    maps = cut(window.maps, 1, UNKNOWN)
    # A cluster of which too little is left need not be recognised.
    shown, whole = (np.count_nonzero(each == SOMEWHERE) for each in (maps, window.maps))
    if shown < min(_TELLING_SHARE * whole, _TELLING_CELLS):
        maps[maps == SOMEWHERE] = UNKNOWN
    squares = (
        cut(window.picture, CELL_PIXELS, 0),
        maps,
        cut(window.calcifications, CELL_PIXELS, UNKNOWN),
    )
    turns, step = int(rng.integers(4)), 2 * int(rng.integers(2)) - 1
    return [np.rot90(square, turns, (-2, -1))[..., ::step] for square in squares]
