"""Give each calcification to one peak, though several lie on it, or see it in their windows."""

from collections.abc import Iterable

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.outlining.watershed import Parts
from microcalc.polygons import Outline, fill
from microcalc.records import Array


def pixels_within(outlines: Iterable[Outline], shape: tuple[int, int]) -> Array:
    """A bit for each pixel of an image of this shape, which is set within the outlines."""
    taken = np.zeros((shape[0], shape[1] // 8 + 1), np.uint8)
    for outline in outlines:
        np.bitwise_or.at(taken, *_bits(outline, shape))
    return taken


def overlaps(outline: Outline, taken: Array, shape: tuple[int, int]) -> bool:
    """Whether it holds one of the pixels that `pixels_within` gave."""
    places, bits = _bits(outline, shape)
    return bool((taken[places] & bits).any())


def _bits(outline: Outline, shape: tuple[int, int]) -> tuple[tuple[Array, Array], Array]:
    (rows, columns), inside = fill(outline, shape)
    y, x = np.nonzero(inside)
    byte, bit = np.divmod(x + columns.start, 8)
    return (y + rows.start, byte), (1 << bit).astype(np.uint8)


def assign(parts: Parts, shifts: Array, taken: Array) -> tuple[Array, Array, Array]:
    """Each peak in turn takes its calcification, unless a pixel of that is taken.

    Args:
        shifts: For each peak, the step from the sheet to the image.
        taken: What `pixels_within` gave. The pixels that are taken here are added to it.

    Returns:
        The peaks that got one; its middle in the image, which is the centroid or, where a bend
        puts that beside it, its highest pixel; and the first of its places.
    """
    middles, firsts = np.empty((len(shifts), 2)), np.zeros(len(shifts), np.intp)
    places, starts, stops, _, labels = parts
    _assign(places, starts, stops, labels, shifts, taken, middles, firsts)
    kept = np.flatnonzero(firsts)
    return kept, middles[kept], firsts[kept]


@kernel
def _assign(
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
    for peak in range(len(starts)):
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
