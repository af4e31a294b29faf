"""Coordinate logic filters.

A footprint is any two-dimensional array, whose non-zero cells count; the default is a 3 x 3 cross.
Its origin is its centre or, along an even side, the cell before the centre, as in scikit-image.
Pixels beyond the border are ignored, so the laws of morphology hold up to the edge.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import MicrocalcError
from .bitwise import sweep
from .logic import Coding, Pixels, checked

_CROSS = ((0, 1, 0), (1, 1, 1), (0, 1, 0))


def erode(pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer") -> Pixels:
    """The AND of the pixels under the footprint."""
    pixels, cells = _image(pixels, coding), _centred(footprint)
    if coding == "binary":
        return sweep(np.bitwise_and, pixels, cells, border=np.iinfo(pixels.dtype).max)
    return cv2.erode(pixels, cells)


def dilate(pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer") -> Pixels:
    """The OR of the pixels under the reflected footprint: a lone pixel grows into the footprint."""
    pixels, cells = _image(pixels, coding), _centred(footprint)[::-1, ::-1]
    if coding == "binary":
        return sweep(np.bitwise_or, pixels, cells, border=0)
    return cv2.dilate(pixels, cells)


def opening(
    pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer"
) -> Pixels:
    """Erosion, then dilation: removes bright details that the footprint does not fit into."""
    return dilate(erode(pixels, footprint, coding), footprint, coding)


def closing(
    pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer"
) -> Pixels:
    """Dilation, then erosion: fills small dark details."""
    return erode(dilate(pixels, footprint, coding), footprint, coding)


def top_hat(
    pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer"
) -> Pixels:
    """The image less its opening: the small bright details alone."""
    opened = opening(pixels, footprint, coding)
    return np.subtract(pixels, opened, out=opened)


def bottom_hat(
    pixels: Pixels, footprint: ArrayLike = _CROSS, coding: Coding = "thermometer"
) -> Pixels:
    """The closing less the image: the small dark details alone."""
    closed = closing(pixels, footprint, coding)
    return np.subtract(closed, pixels, out=closed)


def _image(pixels: Pixels, coding: Coding) -> Pixels:
    pixels = checked(pixels, coding)
    if pixels.ndim != 2 or pixels.size == 0:
        raise MicrocalcError(f"a filter needs a 2-D grey image, not one of shape {pixels.shape}")
    return pixels


def _centred(footprint: ArrayLike) -> NDArray[np.uint8]:
    """The footprint padded to odd sides, so that reflecting it leaves its origin in place."""
    cells = np.asarray(footprint, dtype=bool)
    if cells.ndim != 2 or not np.count_nonzero(cells):
        raise MicrocalcError("a footprint must be a 2-D array with at least one non-zero cell")
    rows, columns = cells.shape
    padded = np.zeros((rows | 1, columns | 1), np.uint8)
    padded[-rows:, -columns:] = cells
    return padded
