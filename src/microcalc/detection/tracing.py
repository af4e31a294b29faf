"""From labelled pixels to the polygon along their outer edges."""

from microcalc.compiled import subkernel
from microcalc.records import Array


@subkernel
def trace_outline(labels: Array, width: int, body: Array, corners: Array) -> int:
    """Note the pixels at whose top left the outline of `body` turns, and count them.

    `labels` is a flat picture of this `width`. Pixels may hang on by a corner; holes are filled.
    """
    count = 0
    first = body[0]
    for pixel in body:
        first = min(first, pixel)
    # The walk goes clockwise, from the top left of one pixel to that of the next.
    at, dx, dy, label = first, 0, -1, labels[first]
    while True:
        ahead_left = labels[at + (dy - dx - 1) // 2 * width + (dx + dy - 1) // 2] == label
        ahead_right = labels[at + (dy + dx - 1) // 2 * width + (dx - dy - 1) // 2] == label
        if ahead_left or not ahead_right:
            dx, dy = (dy, -dx) if ahead_left else (-dy, dx)
            corners[count], count = at, count + 1
        at += dy * width + dx
        if at == first:
            return count
