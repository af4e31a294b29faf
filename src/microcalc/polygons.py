"""From outlines to the pixels within them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Outline = tuple[tuple[float, float], ...]
"""A polygon's corners as (x, y), with (0, 0) the centre of the top-left pixel."""

Box = tuple[slice, slice]
"""Rows and columns."""


def box_of(outline: Outline, shape: tuple[int, ...]) -> Box:
    """The pixels of an image of this shape that lie between an outline's outermost corners."""
    corners = np.array(outline)
    bounds = np.ceil([corners.min(axis=0), corners.max(axis=0)]).clip(0, shape[::-1])
    (left, top), (right, bottom) = bounds.astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def fill(outline: Outline, shape: tuple[int, ...]) -> tuple[Box, NDArray[np.bool_]]:
    """An outline's box in an image of this shape, and the pixels there whose centres it holds."""
    # OpenCV's fillPoly would add every pixel that a side touches.
    box = box_of(outline, shape)
    rows, left, right = np.arange(box[0].start, box[0].stop), box[1].start, box[1].stop
    x, y = np.array([*outline, outline[0]]).T
    below = y[:, None] > rows
    side, row = np.nonzero(below[:-1] != below[1:])
    crossing = x[side] + (rows[row] - y[side]) * np.diff(x)[side] / np.diff(y)[side]
    crossings = np.zeros((len(rows), right - left + 1), np.uint8)
    np.add.at(crossings, (row, np.ceil(crossing).clip(left, right).astype(int) - left), 1)
    return box, crossings[:, :-1].cumsum(axis=1, dtype=np.uint8) & 1 == 1


def labelled(outlines: Sequence[Outline], shape: tuple[int, ...]) -> NDArray[Any]:
    """An image that holds n within the nth outline, and 0 elsewhere. It has 16 bits if they do."""
    labels = np.zeros(shape, np.promote_types(np.uint16, np.min_scalar_type(len(outlines))))
    fills = [(label, *fill(outline, shape)) for label, outline in enumerate(outlines, 1)]
    # The largest first, so that a ring does not hide what lies within it.
    for label, box, inside in sorted(fills, key=lambda each: -each[2].size):
        labels[box][inside] = label
    return labels
