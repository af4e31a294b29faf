"""Give each calcification to one peak, though several lie on it, or see it in their windows."""

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.outlining.watershed import Parts
from microcalc.records import Array


def assign(
    parts: Parts, order: Array, shifts: Array, shape: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """In this `order`, each peak takes its calcification, unless a pixel of that is taken.

    Args:
        shifts: For each peak, the step from the sheet to an image of this `shape`.

    Returns:
        The peaks that got one; its middle in the image, which is the centroid or, where a bend
        puts that beside it, its highest pixel; and the first of its places.
    """
    taken = np.zeros((shape[0], shape[1] // 8 + 1), np.uint8)  # A bit for each pixel.
    middles, firsts = np.empty((len(shifts), 2)), np.zeros(len(shifts), np.intp)
    places, starts, stops, _, labels = parts
    _assign(order, places, starts, stops, labels, shifts, taken, middles, firsts)
    kept = order[firsts[order] > 0]
    return kept, middles[kept], firsts[kept]


@kernel
def _assign(
    order: Array,
    places: Array,
    starts: Array,
    stops: Array,
    labels: Array,
    shifts: Array,
    taken: Array,
    middles: Array,
    firsts: Array,
) -> None:
    width = labels.shape[1]
    for peak in order:
        left, top, highest = shifts[peak, 0], shifts[peak, 1], places[starts[peak]]
        first, sum_x, sum_y, is_free = highest, 0, 0, 1
        for take in range(2):
            for i in range(starts[peak], stops[peak] if is_free else 0):
                x, y = left + places[i] % width, top + places[i] // width
                if taken[y, x // 8] & (1 << x % 8):
                    is_free = 0
                    break
                taken[y, x // 8] |= take << x % 8
                first, sum_x, sum_y = min(first, places[i]), sum_x + take * x, sum_y + take * y
        if is_free:
            count, row, column = stops[peak] - starts[peak], highest // width, highest % width
            x_px, y_px = sum_x / count, sum_y / count
            # A half rounds to the even pixel, so round where a user will: in the image.
            if labels[round(y_px) - top, round(x_px) - left] != labels[row, column]:
                x_px, y_px = left + column, top + row
            firsts[peak], middles[peak, 0], middles[peak, 1] = first, x_px, y_px
