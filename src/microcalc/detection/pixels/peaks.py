"""The loops over the enhanced image: where its peaks are, and how high."""

import math

import numpy as np

from microcalc.compiled import kernel
from microcalc.records import Array

REACH_PX = 5
"""How far a peak's patch reaches, and so how near to the edge of the breast's box it may lie."""

_WHITE = 2**16 - 1


def measure_heights(enhanced: Array, xy: Array, noise: Array) -> Array:
    """Over the noise: each pixel, its 3 x 3 mean, its 5 x 5 mean and its 3 x 3 deviation."""
    vectors = np.empty((len(xy), 4), np.float32)
    _measure(enhanced, xy, noise, vectors)
    return vectors


@kernel
def _measure(enhanced: Array, xy: Array, noise: Array, vectors: Array) -> None:
    for i in range(len(xy)):
        left, top = np.uint32(xy[i, 0] - 2), np.uint32(xy[i, 1] - 2)
        wide = near = squares = np.int64(0)
        for row in range(5):
            for column in range(5):
                value = np.int64(enhanced[top + np.uint32(row), left + np.uint32(column)])
                wide += value
                if 0 < row < 4 and 0 < column < 4:
                    near += value
                    squares += value * value
        vectors[i, 0] = enhanced[xy[i, 1], xy[i, 0]] / noise[i]
        vectors[i, 1] = near / (9 * noise[i])
        vectors[i, 2] = wide / (25 * noise[i])
        vectors[i, 3] = math.sqrt(9 * squares - near * near) / (9 * noise[i])


def find_peaks(enhanced: Array, floors: Array) -> Array:
    """The pixels that are above their cell's floor, and no lower than any neighbour."""
    rows, columns = (
        ((np.arange(length) + 0.5) * cells / length).astype(np.intp)
        for length, cells in zip(enhanced.shape, floors.shape, strict=True)
    )
    floors = np.minimum(floors, _WHITE).astype(np.uint16).take(columns[REACH_PX:-REACH_PX], axis=1)
    found = np.empty((enhanced.size, 2), np.int32)
    words = np.zeros(floors.shape[1] // 8 + 1, np.uint64)
    return found[: _find(enhanced, floors, rows, words, words.view(np.uint8), found)]


@kernel
def _find(
    enhanced: Array, floors: Array, rows: Array, words: Array, flags: Array, found: Array
) -> int:
    """`flags` are the bytes of `words`. Peaks are rare, so they are sought eight at a time."""
    count = 0
    for y in range(REACH_PX, len(enhanced) - REACH_PX):
        a, b = enhanced[y - 1, REACH_PX - 1 :], enhanced[y, REACH_PX - 1 :]
        c, floor = enhanced[y + 1, REACH_PX - 1 :], floors[rows[y]]
        for x in range(len(floor)):
            above, below = max(max(a[x], a[x + 1]), a[x + 2]), max(max(c[x], c[x + 1]), c[x + 2])
            around = max(max(above, below), max(b[x], b[x + 2]))
            flags[x] = (b[x + 1] >= around) & (b[x + 1] > floor[x])
        for word in range(len(words)):
            if words[word]:
                for x in range(8 * word, 8 * word + 8):
                    found[count, 0], found[count, 1] = x + REACH_PX, y
                    count += flags[x]
    return count


def clear_of_air(pixels: Array, xy: Array, air: float) -> Array:
    """Whether each patch lies wholly on tissue. The cells are too coarse for a film's edge."""
    width = pixels.shape[1]
    corners = REACH_PX * np.array([[-width - 1], [-width + 1], [width - 1], [width + 1]])
    clear: Array = pixels.take(xy[:, 1] * width + xy[:, 0] + corners).min(axis=0) > air
    return clear
