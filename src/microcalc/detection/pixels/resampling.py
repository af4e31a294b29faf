"""From one grid to another: area-weighted from the stored integers, and between cells."""

import numpy as np

from microcalc.compiled import kernel
from microcalc.records import Array

_WHITE = np.float32(2**16 - 1)


@kernel
def resample(
    pixels: Array,
    left: float,
    top: float,
    step_x: float,
    step_y: float,
    gain: float,
    offset: float,
    out: Array,
) -> None:
    """Fill `out` with the means of cells of `step_x` by `step_y` pixels, rescaled to 16 bits.

    `left` and `top` give the first cell's corner, counted from the corner of `pixels`. OpenCV's
    INTER_AREA takes the same means several times slower, and cannot start between pixels.
    """
    rows, row_weights = _taps(top, step_y, out.shape[0], pixels.shape[0])
    columns, column_weights = _taps(left, step_x, out.shape[1], pixels.shape[1])
    first = columns[0, 0]
    line = np.empty(columns[-1, -1] + np.uint32(1) - first, np.float32)
    means = np.empty(out.shape[1], np.float32)
    for y in range(out.shape[0]):
        line[:] = 0
        for tap in range(len(rows)):
            source, weight = pixels[rows[tap, y], first:], np.float32(gain * row_weights[tap, y])
            if weight > 0:
                for x in range(len(line)):
                    line[x] += weight * np.float32(source[x])
        means[:] = offset + 0.5
        for tap in range(len(columns)):
            at, weights = columns[tap], column_weights[tap]
            for x in range(len(means)):
                means[x] += weights[x] * line[at[x] - first]
        for x in range(len(means)):
            out[y, x] = np.int32(min(max(means[x], np.float32(0)), _WHITE))


@kernel
def _taps(start: float, step: float, cells: int, length: int) -> tuple[Array, Array]:
    """The pixels under each cell of one axis, and their shares. The edge pixel repeats outwards."""
    count = int(np.ceil(step)) + 1
    indices, weights = np.empty((count, cells), np.uint32), np.empty((count, cells), np.float32)
    for cell in range(cells):
        low = start + cell * step
        for tap in range(count):
            pixel = np.floor(low) + tap
            indices[tap, cell] = min(max(pixel, 0), length - 1)
            weights[tap, cell] = max(min(pixel + 1, low + step) - max(pixel, low), 0) / step
    return indices, weights


@kernel
def interpolate(grid: Array, xy: Array, height: int, width: int) -> Array:
    """Bilinear values at the pixels `xy`, from a grid of cells over an image of this size."""
    rows, columns, channels = grid.shape
    values = np.empty((len(xy), channels), np.float32)
    for i in range(len(xy)):
        x = min(max((xy[i, 0] + 0.5) * columns / width - 0.5, 0), columns - 1)
        y = min(max((xy[i, 1] + 0.5) * rows / height - 0.5, 0), rows - 1)
        left, top = int(x), int(y)
        right, bottom = min(left + 1, columns - 1), min(top + 1, rows - 1)
        for c in range(channels):
            above = grid[top, left, c] + (x - left) * (grid[top, right, c] - grid[top, left, c])
            below = grid[bottom, left, c] + (x - left) * (
                grid[bottom, right, c] - grid[bottom, left, c]
            )
            values[i, c] = above + (y - top) * (below - above)
    return values
