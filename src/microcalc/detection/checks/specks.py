"""Whether a crop's specks are bright, as calcifications are, or dark."""

from typing import NamedTuple

import cv2
import numpy as np

from microcalc.detection.pixels.grids import DISC
from microcalc.detection.prepare import Tissue
from microcalc.records import Array

_COUNT, _EDGE_PX = 10, 2
_ROW = np.ones((1, 5), np.uint8)
# The tissue's level is the median of 5 x 5 samples of this many pixels a side.
_SHRINK = 12
# In units of the noise: how deep grain alone gets, and how many times deeper a pinhole is.
_GRAIN, _PINHOLE_OVER_GRAIN = 6, 5


class Specks(NamedTuple):
    """The heights of the plainest specks of either sign, highest first, in units of the noise."""

    bright: Array
    dark: Array

    @property
    def balance(self) -> float:
        """The logarithm of how many times higher the bright ones are."""
        return float(np.log(self.bright / self.dark).mean())

    @property
    def are_pinholes(self) -> bool:
        """Whether the dark ones are two or three holes in a film's emulsion, and else grain."""
        _, second, _, fourth = self.dark[:4]
        return bool(fourth < _GRAIN and second > _PINHOLE_OVER_GRAIN * fourth)


def find_specks(tissue: Tissue) -> Specks:
    grey = tissue.pixels.astype(np.float32)
    size = grey.shape[::-1]
    small = cv2.resize(grey, [side // _SHRINK for side in size], interpolation=cv2.INTER_AREA)
    level = cv2.resize(cv2.medianBlur(small, 5), size)
    weight = cv2.resize(tissue.cells / tissue.noise, size, interpolation=cv2.INTER_NEAREST)
    return Specks(_heights(grey, level, weight), _heights(-grey, -level, weight))


def _heights(grey: Array, level: Array, weight: Array) -> Array:
    """Above what lies beside a speck, and above the tissue, unlike a gap between dark ones."""
    along, down = (cv2.morphologyEx(grey, cv2.MORPH_OPEN, line) for line in (_ROW, _ROW.T))
    heights = (grey - np.maximum(np.maximum(along, down), level)) * weight
    inner = np.s_[_EDGE_PX:-_EDGE_PX, _EDGE_PX:-_EDGE_PX]
    peaks = heights[inner][((heights >= cv2.dilate(heights, DISC)) & (heights > 1))[inner]]
    # A flat top is one speck.
    return np.sort(np.append(np.unique(peaks), np.ones(_COUNT)))[: -_COUNT - 1 : -1]
