"""The outlines of what a mask shows."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from microcalc.polygons import Outline
from microcalc.records import Array

_SAMPLED_ROWS = 100


def outlines_of(mask: ArrayLike) -> list[Outline]:
    """The outline of each region of a mask, along the outer edges of its pixels.

    Args:
        mask: A 2-D array whose commonest value is the background. Pixels that touch, even at a
            corner, are one region. If no value occurs in two places, the values are labels, and
            part regions that touch.

    Example:
        outlines_of([[0, 0, 0], [0, 1, 0], [0, 0, 0]])
    """
    mask = np.asarray(mask)
    values, counts = np.unique(mask[:: max(len(mask) // _SAMPLED_ROWS, 1)], return_counts=True)
    inside = mask != values[counts.argmax()]
    _, regions = cv2.connectedComponents(inside.view(np.uint8))
    outlines = _outlines(regions)
    values, numbers = np.unique(mask[inside], return_inverse=True)
    if len(values) <= len(outlines):
        return outlines
    regions[inside] = numbers + 1
    labels = (regions[box] == n for n, box in enumerate(ndimage.find_objects(regions), 1))
    # Shades along a smoothed edge are in many pieces, unlike labels.
    pieces = (cv2.connectedComponents(label.view(np.uint8))[0] - 1 for label in labels)
    return _outlines(regions) if all(count == 1 for count in pieces) else outlines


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
