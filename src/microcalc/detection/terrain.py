"""The stored pixels as heights over the tissue around them, in units of the local noise."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from microcalc.compiled import kernel, subkernel
from microcalc.detection.prepare import Tissue
from microcalc.records import Array

FRAME = -1e30
"""The height of a window's outermost pixels, at which every walk over it stops."""

_GRAIN_MM = 0.045
"""The standard deviation of the smoothing: enough for grain, and well below the smallest speck."""
_CELL_PX, _MEDIAN_CELLS = 4, 5  # The median over 4 mm, which a lump of 2 mm hardly raises.

RINGS_MM = 0.25 * np.sqrt(2) ** np.arange(6)
_HALF_RING = np.exp(1j * np.pi * np.arange(8) / 8)
_ABOVE_RING = 1.5
_CLEAR_DROP = 0.65
"""Of the drop to the widest ring. A ring that half lies on a flat lump has half of it."""
_USUAL_ROUGHNESS = (0.62, 1.8)
"""Grain and texture over the noise, in digital images."""


class Terrain(NamedTuple):
    """What any window on one image is made from."""

    pixels: Array
    background: Array
    """The tissue's stored grey level, on a coarse grid."""
    column_cells: Array
    row_cells: Array
    """Where each stored column and row lies on that grid."""
    across: Array
    down: Array
    """The weights of the smoothing."""
    rings: Array
    """For each of the radii, the steps in x and y to the points of half a ring."""
    x_mm: float
    y_mm: float

    @classmethod
    def of(cls, tissue: Tissue) -> Self:
        pixels, (y_mm, x_mm) = tissue.image.pixels, tissue.image.spacing
        size = np.array(tissue.pixels.shape[::-1])
        cells = np.maximum(size // _CELL_PX, 2)
        levels = cv2.medianBlur(cv2.resize(tissue.pixels, cells.tolist()), _MEDIAN_CELLS)
        background = (cv2.blur(levels.astype(np.float32), (3, 3)) - tissue.offset) / tissue.gain
        axes = pixels.shape[::-1], tissue.corner_px, size / cells * tissue.step_px, cells
        columns, rows = (
            ((np.arange(length) + 0.5 - corner_px) / cell_px - 0.5).clip(0, count - 1.001)
            for length, corner_px, cell_px, count in zip(*axes, strict=True)
        )
        rings_mm = np.outer(RINGS_MM, _HALF_RING)
        rings = np.rint(np.dstack([rings_mm.real / x_mm, rings_mm.imag / y_mm])).astype(np.int64)
        across, down = _weights(x_mm), _weights(y_mm)
        return cls(pixels, background, columns, rows, across, down, rings, x_mm, y_mm)


class Window(NamedTuple):
    """Heights, row after row, within a `FRAME`. A pixel of a window is an index into them."""

    heights: Array
    rows: int
    width: int
    left: int
    top: int
    """Where in the image the frame's first pixel lies."""
    rings: Array
    x_mm: float
    y_mm: float


def noise_at(tissue: Tissue, xy: Array) -> Array:
    """At working pixels, in stored grey levels; raised where grain or texture outdoes it."""
    roughness = np.exp(tissue.surroundings_at(xy)[:, :2]) / _USUAL_ROUGHNESS
    noise: Array = tissue.noise_at(xy) * roughness.max(axis=1, initial=1) / tissue.gain
    return noise


def _weights(pixel_mm: float) -> Array:
    sigma_px = _GRAIN_MM / pixel_mm
    return cv2.getGaussianKernel(2 * round(2 * sigma_px) + 1, sigma_px, cv2.CV_32F).ravel()


@kernel
def window_on(
    terrain: Terrain, left: int, top: int, right: int, bottom: int, noise: float
) -> Window:
    """The pixels from (`left`, `top`) to (`right`, `bottom`), both included."""
    rows, width = bottom - top + 3, right - left + 3
    heights = np.empty(rows * width, np.float32)
    scratch = np.empty(3 * width + len(terrain.across), np.float32)
    _fill(terrain, left, top, width - 2, noise, heights, scratch)
    return Window(
        heights, rows, width, left - 1, top - 1, terrain.rings, terrain.x_mm, terrain.y_mm
    )


@subkernel
def _fill(
    terrain: Terrain, left: int, top: int, width: int, noise: float, heights: Array, scratch: Array
) -> None:
    pixels, across, down = terrain.pixels, terrain.across, terrain.down
    above, below, line = scratch[:width], scratch[width : 2 * width], scratch[2 * width :]
    # The smoothing reaches past the window. Past the image, its edge is repeated.
    start, length = left - len(across) // 2, width + len(across) - 1
    first, stop = max(-start, 0), min(length, pixels.shape[1] - start)
    inner, cell = line[first:stop], -1
    _set(heights, FRAME)
    for row in range(1, len(heights) // (width + 2) - 1):
        y = top + row - 1
        _set(inner, 0.0)
        for tap in range(len(down)):
            source = min(max(y + tap - len(down) // 2, 0), len(pixels) - 1)
            _add(inner, down[tap] / noise, pixels[source, start + first :])
        _set(line[:first], float(inner[0]))
        _set(line[stop:length], float(inner[-1]))
        if cell != int(terrain.row_cells[y]):
            cell = int(terrain.row_cells[y])
            _stretch(terrain.background[cell], terrain.column_cells[left:], above)
            _stretch(terrain.background[cell + 1], terrain.column_cells[left:], below)
        out, share = heights[row * (width + 2) + 1 :][:width], terrain.row_cells[y] - cell
        _set(out, 0.0)
        _add(out, (share - 1) / noise, above)
        _add(out, -share / noise, below)
        for tap in range(len(across)):
            _add(out, np.float64(across[tap]), line[tap:])


@subkernel
def _set(values: Array, value: float) -> None:
    for x in range(len(values)):
        values[x] = value


@subkernel
def _add(total: Array, weight: float, values: Array) -> None:
    for x in range(len(total)):
        total[x] += np.float32(weight) * np.float32(values[x])


@subkernel
def _stretch(values: Array, places: Array, out: Array) -> None:
    for x in range(len(out)):
        cell = int(places[x])
        out[x] = values[cell] + (places[x] - cell) * (values[cell + 1] - values[cell])


@subkernel
def rise_of(window: Window, peak: int) -> tuple[float, int]:
    """A peak's height over the nearest ring that is clear of it, and which ring that is."""
    widest = _drop(window, peak, len(RINGS_MM) - 1)
    at_half_radius = before = -math.inf
    for ring in range(len(RINGS_MM) - 1):
        drop = _drop(window, peak, ring)
        if 2 * at_half_radius >= drop and drop >= _CLEAR_DROP * widest:
            return max(drop, 0.0), ring
        at_half_radius, before = before, drop
    return max(widest, 0.0), len(RINGS_MM) - 1


@subkernel
def _drop(window: Window, pixel: int, ring: int) -> float:
    """From a pixel down to a ring around it, without the specks that lie on the ring."""
    x, y, steps = pixel % window.width, pixel // window.width, window.rings[ring]
    mean = math.inf
    for _ in range(2):
        total, count = 0.0, 0
        for i in range(len(steps)):
            # Opposite points go together, so that a slope or an edge cancels.
            dx, dy = steps[i, 0], steps[i, 1]
            height = (_height(window, x + dx, y + dy) + _height(window, x - dx, y - dy)) / 2
            is_tissue = height <= mean + _ABOVE_RING
            total, count = total + is_tissue * height, count + is_tissue
        mean = total / count
    return float(window.heights[pixel] - mean)


@subkernel
def open_share(window: Window, pixel: int, ring: int, level: float) -> float:
    """The share of a ring around a pixel that lies below `level`."""
    x, y, steps, count = pixel % window.width, pixel // window.width, window.rings[ring], 0
    for i in range(len(steps)):
        count += _height(window, x + steps[i, 0], y + steps[i, 1]) < level
        count += _height(window, x - steps[i, 0], y - steps[i, 1]) < level
    return count / (2 * len(steps))


@subkernel
def _height(window: Window, x: int, y: int) -> float:
    """That of the nearest pixel within the frame."""
    row, column = min(max(y, 1), window.rows - 2), min(max(x, 1), window.width - 2)
    return np.float64(window.heights[row * window.width + column])


@subkernel
def square_mm2(window: Window, across_px: float, down_px: float) -> float:
    across_mm, down_mm = across_px * window.x_mm, down_px * window.y_mm
    return across_mm * across_mm + down_mm * down_mm
