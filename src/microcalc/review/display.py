"""An image as the page wants it: tiles that keep every grey level, and where its breast is."""

import cv2

from microcalc.records import Array
from microcalc.windowing import sample_tissue

TILE_PX = 512
OVERLAP_PX = 1
"""Tiles share their rims, or seams would show between them."""


def pyramid(pixels: Array) -> list[Array]:
    """Each level halves the one before, down to a single tile."""
    levels = [pixels]
    while max(levels[-1].shape) > TILE_PX:
        height, width = levels[-1].shape
        # Halving an odd side would stretch the level, and shift it against the marks.
        even = cv2.copyMakeBorder(levels[-1], 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        levels.append(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


def tile(level: Array, column: int, row: int) -> Array:
    """Float32 holds every kind of pixel exactly, so the page can window the true values."""

    def span(index: int) -> slice:
        return slice(max(index * TILE_PX - OVERLAP_PX, 0), (index + 1) * TILE_PX + OVERLAP_PX)

    return level[span(row), span(column)].astype("<f4")


def middle(pixels: Array) -> tuple[float, float]:
    """The (x, y) of the tissue's centre of mass, which lies towards the chest wall."""
    sample, textured, step = sample_tissue(pixels)
    mass = cv2.moments((sample - sample.min()) * textured + 1e-9)  # A flat image has its centre.
    return step * mass["m10"] / mass["m00"], step * mass["m01"] / mass["m00"]
