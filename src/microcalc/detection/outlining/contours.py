"""From labelled pixels to the polygons along their outer edges."""

import numpy as np

from microcalc.compiled import kernel
from microcalc.records import Array


def trace_outlines(labels: Array, firsts: Array, pixels: int) -> tuple[Array, Array]:
    """The pixels at whose top left the outlines turn, and how many each outline has.

    Pixels may hang on by a corner, and holes are filled.

    Args:
        labels: A picture whose outermost pixels belong to no outline.
        firsts: The flat index of each piece's first pixel.
        pixels: How many the pieces have in all.
    """
    corners, counts = np.empty(4 * pixels, np.intp), np.empty_like(firsts)
    _walk(labels.ravel(), labels.shape[1], firsts, corners, counts)
    return corners[: counts.sum()], counts


@kernel
def _walk(labels: Array, width: int, firsts: Array, corners: Array, counts: Array) -> None:
    """Clockwise, from the top left of one pixel to that of the next."""
    count = 0
    for i in range(len(firsts)):
        before = count
        at, dx, dy, label = firsts[i], 0, -1, labels[firsts[i]]
        while True:
            ahead_left = labels[at + (dy - dx - 1) // 2 * width + (dx + dy - 1) // 2] == label
            ahead_right = labels[at + (dy + dx - 1) // 2 * width + (dx - dy - 1) // 2] == label
            if ahead_left or not ahead_right:
                dx, dy = (dy, -dx) if ahead_left else (-dy, dx)
                corners[count], count = at, count + 1
            at += dy * width + dx
            if at == firsts[i]:
                break
        counts[i] = count - before
