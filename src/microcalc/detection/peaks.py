"""The loops over the enhanced image: where its peaks are, and how high."""

import math

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.patches import REACH_PX
from microcalc.records import Array


@kernel
def measure_heights(enhanced: Array, xy: Array, noise: Array) -> Array:
    """Over the noise: each pixel, its 3 x 3 mean, its 5 x 5 mean and its 3 x 3 deviation."""
    vectors = np.empty((len(xy), 4), np.float32)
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
    return vectors


@kernel
def find_peaks(enhanced: Array, floors: Array) -> Array:
    """The pixels that are above their cell's floor, and no lower than any neighbour."""
    height, width = enhanced.shape
    inner = max(width - 2 * REACH_PX, 0)
    found, count = np.empty((enhanced.size, 2), np.int32), 0
    floor, floor_row = np.empty(inner, np.uint16), -1
    flags = np.zeros(inner // 8 * 8 + 8, np.uint8)
    words = flags.view(np.uint64)
    for y in range(REACH_PX, height - REACH_PX):
        row = int((y + 0.5) * floors.shape[0] / height)
        if row != floor_row:
            floor_row = row
            for x in range(inner):
                floor[x] = min(
                    floors[row, int((x + REACH_PX + 0.5) * floors.shape[1] / width)], 65535
                )
        a = enhanced[y - 1, REACH_PX - 1 :]
        b = enhanced[y, REACH_PX - 1 :]
        c = enhanced[y + 1, REACH_PX - 1 :]
        for x in range(inner):
            above, below = max(a[x], a[x + 1], a[x + 2]), max(c[x], c[x + 1], c[x + 2])
            around = max(max(above, below), max(b[x], b[x + 2]))
            flags[x] = (b[x + 1] >= around) & (b[x + 1] > floor[x])
        # Peaks are rare, so look for them eight at a time.
        for word in range(len(words)):
            if words[word]:
                for x in range(8 * word, 8 * word + 8):
                    found[count, 0], found[count, 1] = x + REACH_PX, y
                    count += flags[x]
    return found[:count]


@kernel
def clear_of_air(pixels: Array, xy: Array, air: float) -> Array:
    """Whether each patch lies wholly on tissue. The cells are too coarse for a film's edge."""
    clear = np.empty(len(xy), np.bool_)
    for i in range(len(xy)):
        left, right = xy[i, 0] - REACH_PX, xy[i, 0] + REACH_PX
        top, bottom = pixels[xy[i, 1] - REACH_PX], pixels[xy[i, 1] + REACH_PX]
        clear[i] = min(top[left], top[right], bottom[left], bottom[right]) > air
    return clear
