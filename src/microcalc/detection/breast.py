"""Where the breast is. No rule here uses a fixed grey level.

Tissue left out is a silent miss, so the mask drops only what is plainly something else.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from microcalc.compiled import kernel
from microcalc.errors import Refusal
from microcalc.records import Array, Mammogram

CELL_MM = 1.6
NO_TISSUE = "the image is blank or a drawing: it shows no tissue"

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_WIDER_THAN_TAPE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_WHOLE_VIEW_MM = 70
_DARK_BINS = 14


@dataclass(frozen=True)
class Breast:
    """A box of the stored image, and a coarse grid over that box which is 1 on tissue."""

    rows: slice
    columns: slice
    cells: Array
    darkest: float
    brightest: float


def find_breast(image: Mammogram) -> Breast:
    # Without its blank margin, an image gets the same grid however it was padded or mirrored.
    top, bottom, left, right = _inside_margin(image.pixels)
    if top >= bottom:
        raise Refusal(NO_TISSUE)
    content = image.pixels[top:bottom, left:right]
    grey = _thumbnail(content, image)
    roughness = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _NEIGHBOURS)
    threshold = _air_threshold(grey, roughness)
    if _is_negative(grey, roughness):
        raise Refusal("the image is a negative, with a bright background; pass --invert")

    cells = _large_parts((grey > threshold).view(np.uint8))
    x, y, width, height = cv2.boundingRect(cells)
    # Eroding within the box takes off the skin but spares the chest wall, which lies along it.
    cells = cv2.erode(cells[y : y + height, x : x + width], _NEIGHBOURS)
    cell_y, cell_x = np.divide(content.shape, grey.shape)
    rows = slice(top + round(y * cell_y), top + round((y + height) * cell_y))
    columns = slice(left + round(x * cell_x), left + round((x + width) * cell_x))
    return Breast(rows, columns, cells, float(grey.min()), float(grey.max()))


def breast_mask(image: Mammogram) -> Array:
    """True on the pixels in which clusters are sought."""
    breast = find_breast(image)
    mask = np.zeros(image.pixels.shape, bool)
    box = mask[breast.rows, breast.columns]
    box[:] = cv2.resize(breast.cells, box.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return mask


@kernel
def _inside_margin(pixels: Array) -> tuple[int, int, int, int]:
    """The box left after trimming the rows and columns that only repeat a corner's value."""
    height, width = pixels.shape
    blank = min(pixels[0, 0], pixels[0, -1], pixels[-1, 0], pixels[-1, -1])
    top, bottom, left, right = height, 0, width, 0
    for y in range(height):
        row = pixels[y]
        if _differs(row, blank, 0, left):
            left = 0
            while row[left] == blank:
                left += 1
        if _differs(row, blank, right, width):
            right = width
            while row[right - 1] == blank:
                right -= 1
    top, bottom = 0, height
    while top < bottom and not _differs(pixels[top], blank, 0, width):
        top += 1
    while top < bottom and not _differs(pixels[bottom - 1], blank, 0, width):
        bottom -= 1
    return top, bottom, left, right


@kernel
def _differs(row: Array, value: float, start: int, stop: int) -> bool:
    found = False
    for x in range(np.uint64(start), np.uint64(stop)):
        found |= row[x] != value
    return found


def _thumbnail(content: Array, image: Mammogram) -> Array:
    """The mean of a few samples in each cell."""
    height, width = (
        max(round(n * mm / CELL_MM), 1) for n, mm in zip(content.shape, image.spacing, strict=True)
    )
    samples = cv2.resize(content, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(samples.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)


def _air_threshold(grey: Array, roughness: Array) -> float:
    """The grey level above which a cell is not air. A crop may have none.

    Air is a crowd of cells at one dark level that is flat, and far flatter than what is brighter.
    """
    darkest = float(grey.min())
    shown = (roughness > 0) & (grey > darkest)
    if not shown.any():
        raise Refusal(NO_TISSUE)
    levels, roughness = grey[shown], roughness[shown]
    step = (quantile(levels, 0.9) - darkest) / 32
    bins = ((levels - darkest) / step).astype(np.intp)
    counts = np.bincount(bins, minlength=_DARK_BINS + 1)
    mode = int(np.argmax(counts[:_DARK_BINS] + counts[1 : _DARK_BINS + 1]))
    crowd, above = (bins >= mode) & (bins <= mode + 1), bins > mode + 3
    if np.count_nonzero(crowd) > 0.08 * len(levels):
        flat = min(0.8 * step, 0.3 * quantile(roughness[above], 0.5))
        if quantile(roughness[crowd], 0.5) < flat:
            return darkest + (mode + 2.5) * step
    padded = np.count_nonzero(grey == darkest) > 0.01 * grey.size + 1
    return darkest + 1.5 * step if padded else -np.inf


def _is_negative(grey: Array, roughness: Array) -> bool:
    """Whether the flat surround of a whole view is bright."""
    darkest, span = grey.min(), np.ptp(grey)
    flat = roughness < 0.015 * span
    bright, dark = flat & (grey > darkest + 0.75 * span), flat & (grey < darkest + 0.25 * span)
    inside = np.s_[1:-1, 1:-1]
    return bool(
        max(grey.shape) * CELL_MM > _WHOLE_VIEW_MM
        and bright.sum() > max(2 * dark.sum(), 0.08 * grey.size)
        # An implant is flat and bright too, but holds less of the border than the air does.
        and bright.sum() - bright[inside].sum() > dark.sum() - dark[inside].sum()
    )


def _large_parts(cells: Array) -> Array:
    """Drop labels, tape and markers, but keep a second breast or specimen; fill small holes."""
    cells = cv2.morphologyEx(cells, cv2.MORPH_OPEN, _WIDER_THAN_TAPE)
    outlines, _ = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        raise Refusal(NO_TISSUE)
    areas = [cv2.contourArea(outline) for outline in outlines]
    large = [line for line, area in zip(outlines, areas, strict=True) if area >= max(areas) / 5]
    return cv2.drawContours(np.zeros_like(cells), large, -1, (1,), cv2.FILLED)


def quantile(values: Array, share: float) -> float:
    """Like `np.quantile` without interpolation, whose overhead would rival a whole stage."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])
