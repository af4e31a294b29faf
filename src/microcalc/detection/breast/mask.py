"""Where the breast is. No rule here uses a fixed grey level.

Tissue left out is a silent miss, so the mask drops only what is plainly something else.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from microcalc.detection.breast.air import air_threshold
from microcalc.detection.breast.blanks import blank_cells
from microcalc.detection.breast.speckle import speckled_cells
from microcalc.detection.breast.thumbnail import roughness_of, thumbnail
from microcalc.detection.pixels.grids import DISC, NO_TISSUE
from microcalc.errors import Refusal
from microcalc.records import Array, Mammogram

CELL_MM = 1.6

# The rank of bright tissue among the cells. A specimen fills little of its image.
_BRIGHT_RANK, _SPECIMEN_BRIGHT_RANK = 0.9, 0.995
# Skin only touches a side of the breast's box. Along this share of it or more, the breast is cut.
_CUT_SHARE = 0.3
# Of the largest part's area: a second breast has more, and a label less.
_LEAST_PART_SHARE = 0.2


@dataclass(frozen=True)
class Breast:
    """A box of the image, and a coarse grid over that box which is 1 on tissue."""

    bounds: tuple[float, float, float, float]
    """Top, bottom, left and right, as shares of the image's height and width."""
    cells: Array
    air: float
    """The grey level at or below which there is no tissue; -inf in a crop that is all tissue."""
    darkest: float
    brightest: float

    def box(self, height: int, width: int) -> tuple[slice, slice]:
        """Its rows and columns in a picture of the whole image with this size."""
        top, bottom, left, right = self.bounds
        rows = slice(round(top * height), round(bottom * height))
        return rows, slice(round(left * width), round(right * width))


def find_breast(image: Mammogram) -> Breast:
    grey = thumbnail(image.pixels, *image.shape_at(CELL_MM))
    roughness = roughness_of(grey)
    blank = blank_cells(grey, roughness)
    # A specimen may be several small pieces, and has no skin.
    specimen = image.acquisition.kind == "specimen"
    levels = grey[~blank]
    bright_rank = _SPECIMEN_BRIGHT_RANK if specimen else _BRIGHT_RANK
    air = air_threshold(levels, roughness[~blank], bright_rank)
    cells: Array = ((grey > air) & ~blank).view(np.uint8)
    cells = cells if specimen else _large_parts(cells)
    x, y, width, height = cv2.boundingRect(cells)
    if min(width, height) <= 1:  # Too thin to measure its noise.
        raise Refusal(NO_TISSUE)
    rows, columns = grey.shape
    bounds = y / rows, (y + height) / rows, x / columns, (x + width) / columns
    box = np.s_[y : y + height, x : x + width]
    cells = cells[box].copy() if specimen else _without_skin(cells[box], blank[box])
    cells[speckled_cells(image.pixels, grey, grey <= air)[box]] = 0
    return Breast(bounds, cells, air, float(levels.min()), float(levels.max()))


def breast_mask(image: Mammogram) -> Array:
    """True on the pixels in which clusters are sought, in the stored image's shape.

    Args:
        image: The image, as `microcalc.read` returns it.

    Example:
        breast_mask(microcalc.read("scan.dcm")).mean()  # The breast's share of the image.
    """
    breast = find_breast(image)
    height, width = image.pixels.shape
    mask = np.zeros((height, width), bool)
    box = mask[breast.box(height, width)]
    box[:] = cv2.resize(breast.cells, box.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return mask


def _large_parts(cells: Array) -> Array:
    """Drop labels, tape and markers, but keep a second breast; fill small holes."""
    cells = cv2.morphologyEx(cells, cv2.MORPH_OPEN, DISC)
    outlines, _ = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        raise Refusal(NO_TISSUE)
    areas = [cv2.contourArea(outline) for outline in outlines]
    least = _LEAST_PART_SHARE * max(areas)
    large = [line for line, area in zip(outlines, areas, strict=True) if area >= least]
    return cv2.drawContours(np.zeros_like(cells), large, -1, (1,), cv2.FILLED)


def _without_skin(cells: Array, blank: Array) -> Array:
    """Erode the breast, except at the chest wall, a crop's edge, or the edge of a blank area."""
    inside: Array = cells | blank
    padded: Array = cv2.copyMakeBorder(inside, 2, 2, 2, 2, cv2.BORDER_CONSTANT)
    for side in padded, padded[::-1], padded.T, padded.T[::-1]:
        # The outermost line of cells may straddle a cut, and is then ragged.
        outermost = side[2:4]
        if np.count_nonzero(outermost) >= _CUT_SHARE * outermost.size:
            side[:3] = outermost.max(axis=0)
    inner: Array = cv2.erode(padded, DISC)[2:-2, 2:-2] & cells
    return inner
