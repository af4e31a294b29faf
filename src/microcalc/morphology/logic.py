"""NOT, AND, OR and XOR, plane by plane.

In "binary" coding the planes are a pixel's bits. In "thermometer" coding level v is v one-bits,
and a result's level is its count of ones, so those planes never have to be built.
"""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from ..errors import MicrocalcError

Coding = Literal["thermometer", "binary"]
Pixels = NDArray[Any]

_CODINGS = get_args(Coding)


def logic_not(pixels: Pixels, coding: Coding = "thermometer") -> Pixels:
    """The negative image, which is the same in both codings.

    Args:
        pixels: An array of `uint8` or `uint16`.
        coding: What the planes are: `"thermometer"` levels, or `"binary"` bits.

    Example:
        logic_not(np.uint8([0, 200]))  # [255, 55]
    """
    return ~checked(pixels, coding)


def logic_and(first: Pixels, second: Pixels, coding: Coding = "thermometer") -> Pixels:
    """The common bits; in thermometer coding, the minimum.

    Args:
        first: An array of `uint8` or `uint16`.
        second: Another of the same shape and type.
        coding: What the planes are: `"thermometer"` levels, or `"binary"` bits.

    Example:
        logic_and(np.uint8([12]), np.uint8([10]))  # [10]
        logic_and(np.uint8([12]), np.uint8([10]), "binary")  # [8]
    """
    first, second = _checked_pair(first, second, coding)
    return first & second if coding == "binary" else np.minimum(first, second)


def logic_or(first: Pixels, second: Pixels, coding: Coding = "thermometer") -> Pixels:
    """The bits of either; in thermometer coding, the maximum.

    Args:
        first: An array of `uint8` or `uint16`.
        second: Another of the same shape and type.
        coding: What the planes are: `"thermometer"` levels, or `"binary"` bits.

    Example:
        logic_or(np.uint8([12]), np.uint8([10]))  # [12]
        logic_or(np.uint8([12]), np.uint8([10]), "binary")  # [14]
    """
    first, second = _checked_pair(first, second, coding)
    return first | second if coding == "binary" else np.maximum(first, second)


def logic_xor(first: Pixels, second: Pixels, coding: Coding = "thermometer") -> Pixels:
    """The bits that differ; in thermometer coding, the absolute difference.

    Args:
        first: An array of `uint8` or `uint16`.
        second: Another of the same shape and type.
        coding: What the planes are: `"thermometer"` levels, or `"binary"` bits.

    Example:
        logic_xor(np.uint8([12]), np.uint8([10]))  # [2]
        logic_xor(np.uint8([12]), np.uint8([10]), "binary")  # [6]
    """
    difference: Pixels = logic_or(first, second, coding) - logic_and(first, second, coding)
    return difference


def checked(pixels: Pixels, coding: Coding) -> Pixels:
    """The pixels as native unsigned integers of 8 or 16 bits, or an error that says why not."""
    if coding not in _CODINGS:
        raise MicrocalcError(f"unknown coding {coding!r}; use 'thermometer' or 'binary'")
    pixels = np.asarray(pixels)
    if pixels.dtype.kind != "u" or pixels.itemsize > 2:
        raise MicrocalcError(
            f"{pixels.dtype} pixels have no bit planes here; convert them to uint8 or uint16"
        )
    return pixels.astype(pixels.dtype.type, copy=False)


def _checked_pair(first: Pixels, second: Pixels, coding: Coding) -> tuple[Pixels, Pixels]:
    first, second = checked(first, coding), checked(second, coding)
    if (first.shape, first.dtype) != (second.shape, second.dtype):
        raise MicrocalcError(
            f"the images must match in shape and depth, but are {first.shape} {first.dtype}"
            f" and {second.shape} {second.dtype}"
        )
    return first, second
