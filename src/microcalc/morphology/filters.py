"""Coordinate logic filters.

A footprint is any two-dimensional array, whose non-zero cells count; the default is a 3 x 3 cross.
Its origin is its centre or, along an even side, the cell before the centre, as in scikit-image.
Pixels beyond the border are ignored, so the laws of morphology hold up to the edge.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..errors import MicrocalcError
from .bitwise import Cells, sweep
from .logic import Coding, Pixels, checked

_Step = Callable[[Pixels, Cells, Coding, Pixels], None]

_CROSS = ((0, 1, 0), (1, 1, 1), (0, 1, 0))


def erode(pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer") -> Pixels:
    """The AND of the pixels under the footprint.

    Args:
        pixels: A two-dimensional image of `uint8` or `uint16`.
        footprint: An array whose non-zero cells count; by default a 3 x 3 cross.
        coding: What the planes are: `"thermometer"` levels, or `"binary"` bits.

    Returns:
        A new image of the same shape and type.

    Example:
        erode(np.uint8([[5, 9, 9, 9, 5]]), np.ones((1, 3)))  # [[5, 5, 9, 5, 5]]
    """
    return _filter(pixels, footprint, coding, _erode)


def dilate(pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer") -> Pixels:
    """The OR of the pixels under the reflected footprint: a lone pixel grows into the footprint.

    Args:
        pixels: A two-dimensional image of `uint8` or `uint16`.
        footprint: An array whose non-zero cells count; by default a 3 x 3 cross.
        coding: What the planes are: `"thermometer"` levels, or `"binary"` bits.

    Returns:
        A new image of the same shape and type.

    Example:
        dilate(np.uint8([[5, 5, 9, 5, 5]]), np.ones((1, 3)))  # [[5, 9, 9, 9, 5]]
    """
    return _filter(pixels, footprint, coding, _dilate)


def opening(
    pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer"
) -> Pixels:
    """Erosion, then dilation: removes bright details that the footprint does not fit into.

    Args:
        pixels: A two-dimensional image of `uint8` or `uint16`.
        footprint: An array whose non-zero cells count; by default a 3 x 3 cross.
        coding: What the planes are: `"thermometer"` levels, or `"binary"` bits.

    Returns:
        A new image of the same shape and type.

    Example:
        opening(np.uint8([[5, 5, 9, 5, 5]]), np.ones((1, 3)))  # [[5, 5, 5, 5, 5]]
    """
    return _filter(pixels, footprint, coding, _erode, _dilate)


def closing(
    pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer"
) -> Pixels:
    """Dilation, then erosion: fills small dark details.

    Args:
        pixels: A two-dimensional image of `uint8` or `uint16`.
        footprint: An array whose non-zero cells count; by default a 3 x 3 cross.
        coding: What the planes are: `"thermometer"` levels, or `"binary"` bits.

    Returns:
        A new image of the same shape and type.

    Example:
        closing(np.uint8([[5, 5, 1, 5, 5]]), np.ones((1, 3)))  # [[5, 5, 5, 5, 5]]
    """
    return _filter(pixels, footprint, coding, _dilate, _erode)


def top_hat(
    pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer"
) -> Pixels:
    """The image less its opening: the small bright details alone.

    Args:
        pixels: A two-dimensional image of `uint8` or `uint16`.
        footprint: An array whose non-zero cells count; by default a 3 x 3 cross.
        coding: What the planes are: `"thermometer"` levels, or `"binary"` bits.

    Returns:
        A new image of the same shape and type.

    Example:
        top_hat(np.uint8([[5, 5, 9, 5, 5]]), np.ones((1, 3)))  # [[0, 0, 4, 0, 0]]
    """
    opened = opening(pixels, footprint, coding)
    return np.subtract(pixels, opened, out=opened)


def bottom_hat(
    pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer"
) -> Pixels:
    """The closing less the image: the small dark details alone.

    Args:
        pixels: A two-dimensional image of `uint8` or `uint16`.
        footprint: An array whose non-zero cells count; by default a 3 x 3 cross.
        coding: What the planes are: `"thermometer"` levels, or `"binary"` bits.

    Returns:
        A new image of the same shape and type.

    Example:
        bottom_hat(np.uint8([[5, 5, 1, 5, 5]]), np.ones((1, 3)))  # [[0, 0, 4, 0, 0]]
    """
    closed = closing(pixels, footprint, coding)
    return np.subtract(closed, pixels, out=closed)


def _filter(pixels: Pixels, footprint: ArrayLike, coding: Coding, *steps: _Step) -> Pixels:
    pixels, cells = checked(pixels, coding), _centred(footprint)
    if pixels.ndim != 2 or pixels.size == 0:
        raise MicrocalcError(f"a filter needs a 2-D grey image, not one of shape {pixels.shape}")
    # Fresh memory costs as much as a filter does, so all the steps write to the same array.
    result = np.empty(pixels.shape, pixels.dtype)
    for step in steps:
        step(pixels, cells, coding, result)
        pixels = result
    return result


def _erode(pixels: Pixels, cells: Cells, coding: Coding, result: Pixels) -> None:
    if coding == "binary":
        result[:] = sweep(np.bitwise_and, pixels, cells, border=np.iinfo(pixels.dtype).max)
    else:
        cv2.erode(pixels, cells, result)


def _dilate(pixels: Pixels, cells: Cells, coding: Coding, result: Pixels) -> None:
    if coding == "binary":
        result[:] = sweep(np.bitwise_or, pixels, cells[::-1, ::-1], border=0)
    else:
        cv2.dilate(pixels, cells[::-1, ::-1], result)


def _centred(footprint: ArrayLike) -> Cells:
    """The footprint padded to odd sides, so that reflecting it leaves its origin in place."""
    cells = np.asarray(footprint, dtype=bool)
    if cells.ndim != 2 or not np.count_nonzero(cells):
        raise MicrocalcError("a footprint must be a 2-D array with at least one non-zero cell")
    rows, columns = cells.shape
    if rows % 2 and columns % 2:
        return cells.view(np.uint8)
    padded = np.zeros((rows | 1, columns | 1), np.uint8)
    padded[-rows:, -columns:] = cells
    return padded
