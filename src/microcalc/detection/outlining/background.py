"""Windows on the stored pixels, as heights over the tissue in units of the local noise.

All windows lie side by side on one sheet, so that each step can treat them in one call.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.prepare import Tissue
from microcalc.records import Array

_BARRIER = -1e30
"""The height between windows, at which every walk stops. Smoothing spreads it over their rims."""

_GRAIN_MM = 0.045
"""The standard deviation of the smoothing: enough for grain, and well below the smallest speck."""
_CELL_PX, _MEDIAN_CELLS = 6, 5  # The median over 6 mm, which a lump of 2 mm hardly raises.
_USUAL_ROUGHNESS = (0.62, 1.8)
"""Grain and texture over the noise, in digital images."""
_LEAST_WIDTH_PX = 256


@dataclass(frozen=True)
class Sheet:
    """A sheet of windows. A place on it is an index into the flattened `heights`."""

    heights: Array
    starts: Array
    stops: Array
    """The (x, y) on the sheet at which each window starts, and that just past its end."""
    shifts: Array
    """What to add to an (x, y) in each window to get that in the image."""
    pixel_mm: tuple[float, float]
    """Across and down."""

    @property
    def width(self) -> int:
        return int(self.heights.shape[1])

    def window(self, number: int) -> Array:
        (left, top), (right, bottom) = self.starts[number], self.stops[number]
        return self.heights[top:bottom, left:right]

    def place_of(self, xy: Array) -> Array:
        places: Array = xy[:, 1] * self.width + xy[:, 0]
        return places

    def xy_of(self, places: Array) -> Array:
        y = places // self.width
        return np.array([places - y * self.width, y]).T

    def steps(self, across_px: int = 1, down_px: int = 1) -> Array:
        """From a place to itself, and then to the others within a box around it."""
        return self.place_of(_box(across_px, down_px))


@cache
def _box(across_px: int, down_px: int) -> Array:
    xy = np.mgrid[-across_px : across_px + 1, -down_px : down_px + 1].reshape(2, -1).T
    return np.roll(xy, -(len(xy) // 2), axis=0)


def noise_at(tissue: Tissue, xy: Array) -> Array:
    """At working pixels, in working grey levels; raised where grain or texture outdoes it."""
    roughness = np.exp(tissue.surroundings_at(xy)[:, :2]) / _USUAL_ROUGHNESS
    noise: Array = tissue.noise_at(xy) * roughness.max(axis=1, initial=1)
    return noise


def background_of(tissue: Tissue) -> Array:
    """The tissue's working grey level, on a coarse grid over its box."""
    cells = [max(side // _CELL_PX, 2) for side in tissue.pixels.shape[::-1]]
    levels = cv2.medianBlur(cv2.resize(tissue.pixels, cells), _MEDIAN_CELLS)
    return cv2.boxFilter(levels, cv2.CV_32F, (3, 3))


def lay_out(tissue: Tissue, background: Array, boxes: Array, noise: Array) -> Sheet:
    """A window for each of `boxes` and its `noise`.

    A box is the (x, y) in the image at which it starts, and that just past its end. It loses what
    lies beyond the image, or so near its edge that it cannot be smoothed.
    """
    y_mm, x_mm = tissue.image.spacing
    across, down = _smoothing(x_mm), _smoothing(y_mm)
    rim = np.array([len(across) // 2, len(down) // 2])
    starts = np.maximum(boxes[:, :2] - rim, 0)
    sizes = np.minimum(boxes[:, 2:] + rim, tissue.image.shape[::-1]) - starts
    corners, shape = _shelved(sizes.tolist())
    sheet = np.full(shape, _BARRIER, np.float32)
    levels = (background - tissue.offset) / tissue.gain
    windows, scratch = np.hstack([corners, starts, sizes]), np.empty((2, shape[1]), np.float32)
    cells = _cells_along(0, tissue, background), _cells_along(1, tissue, background)
    _fill(sheet, windows, tissue.gain / noise, tissue.image.pixels, levels, *cells, scratch)
    cv2.sepFilter2D(sheet, -1, across, down, sheet)
    return Sheet(sheet, corners + rim, corners + sizes - rim, starts - corners, (x_mm, y_mm))


def _cells_along(axis: int, tissue: Tissue, background: Array) -> Array:
    """Where each stored column (axis 0) or row (axis 1) lies on the background's grid."""
    cells, length = background.shape[1 - axis], tissue.image.shape[1 - axis]
    cell_px = tissue.pixels.shape[1 - axis] * tissue.step_px[axis] / cells
    first = tissue.corner_px[axis] + (cell_px - 1) / 2
    places: Array = ((np.arange(length) - first) / cell_px).clip(0, cells - 1.001)
    return places


def _smoothing(pixel_mm: float) -> Array:
    sigma_px = _GRAIN_MM / pixel_mm
    return cv2.getGaussianKernel(2 * round(2 * sigma_px) + 1, sigma_px, cv2.CV_32F)


def _shelved(sizes: list[list[int]]) -> tuple[Array, tuple[int, int]]:
    """Places for rectangles, a pixel apart in rows from the tallest down, and the sheet's shape."""
    sheet_width = max(_LEAST_WIDTH_PX, max(sizes)[0] + 2)
    corners, x, top, bottom = [(0, 0)] * len(sizes), sheet_width, 0, 1
    for number in sorted(range(len(sizes)), key=lambda number: -sizes[number][1]):
        width, height = sizes[number]
        if x + width >= sheet_width:
            x, top, bottom = 1, bottom, bottom + height + 1
        corners[number], x = (x, top), x + width + 1
    return np.array(corners), (bottom, sheet_width)


@kernel
def _fill(
    sheet: Array,
    windows: Array,
    gains: Array,
    pixels: Array,
    background: Array,
    column_cells: Array,
    row_cells: Array,
    scratch: Array,
) -> None:
    """Each window is the x and y on the sheet, those in the image, a width and a height."""
    above, below = scratch[0], scratch[1]
    for i in range(len(windows)):
        x, y, width, gain, cell = windows[i, 2], windows[i, 3], windows[i, 4], gains[i], -1
        for row in range(windows[i, 5]):
            if cell != int(row_cells[y + row]):
                cell = int(row_cells[y + row])
                for side in range(2):
                    for column in range(width):
                        left = int(column_cells[x + column])
                        low, high = background[cell + side, left], background[cell + side, left + 1]
                        scratch[side, column] = low + (column_cells[x + column] - left) * (
                            high - low
                        )
            source, heights = pixels[y + row, x:], sheet[windows[i, 1] + row, windows[i, 0] :]
            share = row_cells[y + row] - cell
            for column in range(width):
                level = above[column] + share * (below[column] - above[column])
                heights[column] = (source[column] - level) * gain
