"""The outlines of what a mask shows."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import ndimage

from microcalc.polygons import Outline
from microcalc.records import Array

_SAMPLED_ROWS = 100
_RIPPLE = 1 / 3
"""JPEG leaves ripples around a region, of under this share of its height."""
_SHADED_RIM = 2 / 3


def outlines_of(mask: ArrayLike) -> list[Outline]:
    """The outline of each region of a mask, along the outer edges of its pixels.

    Args:
        mask: A 2-D array whose commonest value is the background. Pixels that touch, even at a
            corner, are one region. If no value occurs in two places, the values are labels, and
            part regions that touch. Edges softened by resizing or JPEG are cut at half height.

    Example:
        outlines_of([[0, 0, 0], [0, 1, 0], [0, 0, 0]])
    """
    mask = np.asarray(mask)
    values, counts = np.unique(mask[:: max(len(mask) // _SAMPLED_ROWS, 1)], return_counts=True)
    background = values[counts.argmax()]
    inside = mask != background
    regions = _regions(inside)
    if inside.any() and (cut := _soft_edges_cut(mask, background, regions)) is not None:
        return _outlines(_regions(cut))
    outlines = _outlines(regions)
    values, numbers = np.unique(mask[inside], return_inverse=True)
    if len(values) <= len(outlines):
        return outlines
    regions[inside] = numbers + 1
    labels = (regions[box] == n for n, box in enumerate(ndimage.find_objects(regions), 1))
    pieces = (_regions(label).max() for label in labels)
    return _outlines(regions) if all(count == 1 for count in pieces) else outlines


def _regions(inside: Array) -> Array:
    return cv2.connectedComponents(inside.view(np.uint8))[1]


def _soft_edges_cut(mask: Array, background: float, regions: Array) -> Array | None:
    """What reaches half of its region's height; None if the regions are flat up to their rims."""
    inside = regions > 0
    owners, heights = regions[inside], np.abs(mask[inside].astype(float) - background)
    peaks = np.zeros(owners.max() + 1)
    np.maximum.at(peaks, owners, heights)
    tall = peaks > _RIPPLE * peaks.max()
    rim = tall[regions] & (cv2.erode(inside.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    around = sliding_window_view(np.pad(mask, 1, "edge"), (3, 3))[rim]
    shaded = ((around != mask[rim, None, None]) & (around != background)).any(axis=(1, 2))
    # The finest JPEG leaves little but lone faint pixels.
    speckled = shaded.any() and np.sum(~tall & (np.bincount(owners) == 1)) > tall.sum()
    if shaded.sum() <= _SHADED_RIM * len(shaded) and not speckled:
        return None
    inside[inside] = tall[owners] & (heights >= peaks[owners] / 2)
    return inside


def _outlines(regions: Array) -> list[Outline]:
    outlines = []
    for number, box in enumerate(ndimage.find_objects(regions), 1):
        # OpenCV follows the centres of edge pixels. At twice the size, each is next to a corner.
        doubled = (regions[box] == number).repeat(2, 0).repeat(2, 1).view(np.uint8)
        (contour,), _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        corners = (contour[:, 0] + 1) // 2 + (box[1].start - 0.5, box[0].start - 0.5)
        moves = (corners != np.roll(corners, 1, axis=0)).any(axis=1)
        outlines.append(tuple(map(tuple, corners[moves].tolist())))
    return outlines
