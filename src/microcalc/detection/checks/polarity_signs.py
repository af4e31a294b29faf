"""Signs in the tissue that dense is bright: bright fibres, and a breast that thins to its skin."""

import math

import cv2
import numpy as np

from microcalc.detection.breast.mask import CELL_MM
from microcalc.detection.pixels.grids import DISC, quantile
from microcalc.detection.prepare import Tissue
from microcalc.records import Array

# Lines are weighed against the others within this many samples, and none counts for more than this.
_NEIGHBOURHOOD, _HEAVIEST = (9, 9), 8
_DAMPING = 0.3
# One vessel can fill this much of a crop's side, so it is left out of the area that counts.
_ONE_LINE_MM = 4

# The depths under the skin that are compared, and the least length of skin that says anything.
_RIM_CELLS, _DEEP_CELLS, _LEAST_SKIN_MM = 2, 8, 100
# Digital images are often processed to undo the thinning, so it cannot outweigh plain fibres.
_THINNING_WEIGHT = 6


def bright_evidence(tissue: Tissue) -> float:
    """Above 0 for a positive, and below for a negative. Chance moves it by about 2."""
    grey = cv2.pyrDown(cv2.pyrDown(tissue.pixels).astype(np.float32))
    return _fibres(grey, tissue.cells) + _THINNING_WEIGHT * _thinning(grey, tissue.cells)


def _fibres(grey: Array, cells: Array) -> float:
    """The balance of bright lines over dark ones, from -1 to 1, times the tissue's side in mm."""
    inner = cv2.erode(cells, DISC)
    mask = cv2.resize(inner, grey.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    mask[[0, -1]] = mask[:, [0, -1]] = 0
    lines = _lines(grey, mask)
    balance: float = cv2.mean(lines, mask)[0] / (cv2.mean(np.abs(lines), mask)[0] or 1)
    return balance * max(CELL_MM * math.sqrt(np.count_nonzero(inner)) - _ONE_LINE_MM, 0)


def _lines(grey: Array, mask: Array) -> Array:
    """How much each sample lies on a bright line or, if negative, on a dark one."""
    dx, dy, dxx, dyy, dxy = (
        cv2.Sobel(grey, -1, *order, ksize=1) for order in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
    )
    # A line curves one way only, where a spot or the grain curves both ways.
    lineness = (dxx - dyy) ** 2 + (dxy / 2) ** 2
    nearby = np.abs(cv2.blur(lineness, _NEIGHBOURHOOD))  # A running sum may end just below 0.
    # Neither the faint streaks of air should count, nor the bends beside a slope.
    overall = cv2.mean(np.sqrt(nearby), mask)[0] ** 2
    slope = cv2.blur(dx**2 + dy**2, (3, 3)) / 4
    scale = nearby + _DAMPING * (overall + np.abs(slope)) + 1e-6
    lines: Array = -(dxx + dyy) * lineness / (scale * np.sqrt(scale))
    return lines.clip(-_HEAVIEST, _HEAVIEST)


def _thinning(grey: Array, cells: Array) -> float:
    """1 if it is darker all along the skin than deeper in, and -1 if it is brighter."""
    depth = cv2.distanceTransform(cells, cv2.DIST_L2, 3)
    levels = cv2.resize(grey, cells.shape[::-1], interpolation=cv2.INTER_LINEAR)
    rim = levels[(depth > 0) & (depth <= _RIM_CELLS)]
    deep = levels[(depth > _DEEP_CELLS - _RIM_CELLS) & (depth <= _DEEP_CELLS)]
    if min(len(rim), len(deep)) * CELL_MM < _RIM_CELLS * _LEAST_SKIN_MM:
        return 0
    darker, brighter = np.mean(rim < quantile(deep, 0.5)), np.mean(deep > quantile(rim, 0.5))
    return float(darker + brighter - 1)
