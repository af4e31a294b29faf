"""Where the breast is. No rule here uses a fixed grey level.

Tissue left out is a silent miss, so the mask drops only what is plainly something else.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from microcalc.errors import Refusal
from microcalc.records import Array, Mammogram

CELL_MM = 1.6
NO_TISSUE = "the image is blank or a drawing: it shows no tissue"

_NEIGHBOURS = np.ones((3, 3), np.uint8)
DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_WHOLE_VIEW_MM, _SMALL_CROP_MM = 100, 40
_DARK_BINS = 14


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
    grey = _thumbnail(image)
    if _is_negative(grey) or _is_negative(_inside_frame(grey)):
        raise Refusal("the image is a negative, with a bright background; pass --invert")
    if min(grey.shape) * CELL_MM > _SMALL_CROP_MM:
        _darken_margins(grey)
    # A specimen may be several small pieces, and has no skin.
    specimen = image.acquisition.kind == "specimen"
    air = _air_threshold(grey, 0.995 if specimen else 0.9)
    cells: Array = (grey > air).view(np.uint8)
    cells = cells if specimen else _large_parts(cells)
    x, y, width, height = cv2.boundingRect(cells)
    rows, columns = grey.shape
    bounds = y / rows, (y + height) / rows, x / columns, (x + width) / columns
    cells = cells[y : y + height, x : x + width]
    cells = cells.copy() if specimen else _without_skin(cells)
    return Breast(bounds, cells, air, *cv2.minMaxLoc(grey)[:2])


def breast_mask(image: Mammogram) -> Array:
    """True on the pixels in which clusters are sought."""
    breast = find_breast(image)
    height, width = image.pixels.shape
    mask = np.zeros((height, width), bool)
    box = mask[breast.box(height, width)]
    box[:] = cv2.resize(breast.cells, box.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return mask


def _thumbnail(image: Mammogram) -> Array:
    """The mean of a few samples in each cell."""
    height, width = image.shape_at(CELL_MM)
    samples = cv2.resize(image.pixels, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(samples.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)


def _roughness(grey: Array) -> Array:
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _NEIGHBOURS)


def _darken_margins(grey: Array) -> None:
    """Rows and columns of one bright value are a blank margin, and the next ones are part blank."""
    darkest = grey.min()
    blanks = [
        (lines.min(axis=1) == lines.max(axis=1)) & (lines[:, 0] > darkest)
        for lines in (grey, grey.T)
    ]
    for lines, blank in zip((grey, grey.T), blanks, strict=True):
        lines[np.convolve(blank, np.ones(3), "same") > 0] = darkest


def _air_threshold(grey: Array, bright_rank: float) -> float:
    """The grey level above which a cell is not air. A crop may have none.

    Air is a crowd of cells at one dark level that is flat, and far flatter than what is brighter.
    """
    darkest, roughness = float(grey.min()), _roughness(grey)
    padding = np.count_nonzero((grey == darkest) & (roughness == 0)) / grey.size
    shown = (roughness > 0) & (grey > darkest)
    if not shown.any():
        raise Refusal(NO_TISSUE)
    levels, roughness = grey[shown], roughness[shown]
    step = (quantile(levels, bright_rank) - darkest) / 32
    bins = np.minimum((levels - darkest) / step, 32).astype(np.intp)
    counts = np.bincount(bins, minlength=_DARK_BINS + 1)
    mode = int(np.argmax(counts[:_DARK_BINS] + counts[1 : _DARK_BINS + 1]))
    crowd, above = (bins >= mode) & (bins <= mode + 1), bins > mode + 3
    # Where the scanner has blacked out the air, a crowd above black may well be smooth fat.
    could_be_fat = mode >= 2 and padding > 0.15
    if np.count_nonzero(crowd) > 0.08 * len(levels) and not could_be_fat:
        flat = min(0.8 * step, 0.3 * quantile(roughness[above], 0.5))
        if quantile(roughness[crowd], 0.5) < flat:
            return darkest + (mode + 2.5) * step
    return darkest + 0.5 * step if padding > 0.01 else -np.inf


def _inside_frame(grey: Array) -> Array:
    x, y, width, height = cv2.boundingRect((grey > grey.min()).view(np.uint8))
    return grey[y + 2 : y + height - 2, x + 2 : x + width - 2]


def _is_negative(grey: Array) -> bool:
    """Whether the flat surround of a whole view is bright."""
    if not grey.size or max(grey.shape) * CELL_MM < _WHOLE_VIEW_MM:
        return False
    darkest, span = grey.min(), np.ptp(grey)
    flat = _roughness(grey) < 0.015 * span
    bright, dark = flat & (grey > darkest + 0.75 * span), flat & (grey < darkest + 0.25 * span)
    count, inside = np.count_nonzero, np.s_[1:-1, 1:-1]
    return bool(
        count(bright) > max(2 * int(count(dark)), 0.08 * grey.size)
        # An implant is flat and bright too, but holds less of the border than the air does.
        and count(bright) - count(bright[inside]) > count(dark) - count(dark[inside])
    )


def _large_parts(cells: Array) -> Array:
    """Drop labels, tape and markers, but keep a second breast; fill small holes."""
    cells = cv2.morphologyEx(cells, cv2.MORPH_OPEN, DISC)
    outlines, _ = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        raise Refusal(NO_TISSUE)
    areas = [cv2.contourArea(outline) for outline in outlines]
    large = [line for line, area in zip(outlines, areas, strict=True) if area >= max(areas) / 5]
    return cv2.drawContours(np.zeros_like(cells), large, -1, (1,), cv2.FILLED)


def _without_skin(cells: Array) -> Array:
    """Erode the breast, except where it lies along its box: at the chest wall, or a crop's edge."""
    padded = cv2.copyMakeBorder(cells, 2, 2, 2, 2, cv2.BORDER_REPLICATE)
    for outside in padded[:2], padded[-2:], padded[:, :2], padded[:, -2:]:
        if np.count_nonzero(outside) < 0.3 * outside.size:
            outside[:] = 0
    return np.ascontiguousarray(cv2.erode(padded, DISC)[2:-2, 2:-2])


def quantile(values: Array, share: float) -> float:
    """Like `np.quantile` without interpolation, whose overhead would rival a whole stage."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])
