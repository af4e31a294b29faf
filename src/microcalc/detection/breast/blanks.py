"""What is blank and yet not dark: a margin, a white border or surround, a film's corner."""

import cv2
import numpy as np

from microcalc.detection.pixels.grids import NEIGHBOURS
from microcalc.records import Array

# In a crop with fewer cells a side, a whole row of tissue may well be saturated.
_FEWEST_CELLS = 25
# Shares of the image's range of grey levels.
_WHITE, _FLAT, _ABRUPT = 0.9, 0.02, 0.15
# The share of a surround's edge that need not be abrupt, because it meets bright tissue.
_GENTLE_SHARE = 0.25
# Smaller white parts do no harm, and may be saturated tissue.
_LEAST_SHARE = 0.02
# A whole film is this many cells long or more. Its rounded corner ends within the first number of
# cells, and its fingerprints and flaked emulsion within the second.
_FILM_CELLS, _ROUNDING_CELLS, _HANDLED_CELLS = 100, 4, 10
_HANDLED = np.hypot(*np.indices((_HANDLED_CELLS,) * 2)) < _HANDLED_CELLS
_CLEAR = 0.98


def blank_cells(grey: Array, roughness: Array) -> Array:
    """True on the cells of a thumbnail that are blank, or in part so."""
    if min(grey.shape) <= _FEWEST_CELLS:
        return np.zeros(grey.shape, bool)
    blank = _margins(grey) | _white_surround(grey, roughness) | _film_corners(grey)
    return cv2.dilate(blank.view(np.uint8), NEIGHBOURS).view(bool)


def _margins(grey: Array) -> Array:
    """Rows and columns of one value that is not the darkest."""
    lit = grey > grey.min()
    rows = (grey == grey[:, :1]).all(axis=1) & lit[:, 0]
    columns = (grey == grey[0]).all(axis=0) & lit[0]
    margins: Array = rows[:, None] | columns
    return margins


def _white_surround(grey: Array, roughness: Array) -> Array:
    """Flat white that reaches the image's edge and ends abruptly, as dense tissue never does."""
    darkest, span = grey.min(), np.ptp(grey)
    white = (grey > darkest + _WHITE * span) & (roughness < _FLAT * span)
    surround = np.zeros(grey.shape, bool)
    if not _rim(white).any():
        return surround
    # A cell is flat only if its neighbours are as white as it is, so they belong to the part.
    _, parts = cv2.connectedComponents(cv2.dilate(white.view(np.uint8), NEIGHBOURS))
    for number in np.unique(_rim(parts)[_rim(white)]):
        part = parts == number
        if np.count_nonzero(part) < _LEAST_SHARE * part.size:
            continue
        edge = cv2.dilate(part.view(np.uint8), NEIGHBOURS).view(bool) & ~part
        if edge.any() and np.quantile(roughness[edge], _GENTLE_SHARE) > _ABRUPT * span:
            surround |= part
    return surround


def _film_corners(grey: Array) -> Array:
    """Where the scanner's light passes a film's rounded corner, and what lies next to that."""
    corners = np.zeros(grey.shape, bool)
    if max(grey.shape) < _FILM_CELLS:
        return corners
    darkest, span = grey.min(), np.ptp(grey)
    for down, across in (1, 1), (1, -1), (-1, 1), (-1, -1):
        levels = grey[::down, ::across]
        inward = levels.diagonal()[: _ROUNDING_CELLS + 1]
        is_clear = inward[0] > darkest + _CLEAR * span
        # A white border is as clear all along the edge, and tissue has no such step.
        is_round = levels[0, _HANDLED_CELLS] < inward[0] > levels[_HANDLED_CELLS, 0]
        if is_clear and is_round and -np.diff(inward).min() > _ABRUPT * span:
            corners[::down, ::across][:_HANDLED_CELLS, :_HANDLED_CELLS] = _HANDLED
    return corners


def _rim(cells: Array) -> Array:
    return np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])
