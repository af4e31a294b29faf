"""Coordinate logic: Boolean operations and morphology on the bit planes of 8- and 16-bit images."""

from .filters import bottom_hat, closing, dilate, erode, opening, top_hat
from .logic import Coding, logic_and, logic_not, logic_or, logic_xor

__all__ = [
    "Coding",
    "bottom_hat",
    "closing",
    "dilate",
    "erode",
    "logic_and",
    "logic_not",
    "logic_or",
    "logic_xor",
    "opening",
    "top_hat",
]
