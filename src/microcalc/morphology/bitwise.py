"""AND or OR under a moving footprint, in a few passes over the image instead of one per cell."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from .logic import Pixels


def sweep(operation: np.ufunc, pixels: Pixels, cells: NDArray[np.uint8], border: int) -> Pixels:
    """Combine the pixels under an odd-sided footprint; those outside the image are `border`."""
    rows, columns = pixels.shape
    above, left = cells.shape[0] // 2, cells.shape[1] // 2
    stride = columns + 2 * left
    # Flat arrays make every shift one contiguous pass. The spare row keeps the last one in bounds.
    padded = np.full((rows + 2 * above + 1, stride), border, pixels.dtype)
    padded[above : above + rows, left : left + columns] = pixels

    def under(row: int, column: int, height: int, width: int) -> Pixels:
        flat = padded.ravel()[row * stride + column :]
        flat = _run(operation, _run(operation, flat, width, 1), height, stride)
        return flat[: rows * stride].reshape(rows, stride)[:, :columns]

    return np.ascontiguousarray(reduce(operation, (under(*box) for box in _rectangles(cells))))


def _run(operation: np.ufunc, flat: Pixels, length: int, step: int) -> Pixels:
    """Combine `length` values `step` apart by doubling; overlaps do no harm to AND and OR."""
    covered = 1
    while covered < length:
        shift = min(covered, length - covered)
        flat = operation(flat[: -shift * step], flat[shift * step :])
        covered += shift
    return flat


def _rectangles(cells: NDArray[np.uint8]) -> Iterator[tuple[int, int, int, int]]:
    """Row, column, height and width of rectangles whose union is the footprint."""
    uncovered = cells.copy()
    while uncovered.any():
        row, column = map(int, np.argwhere(uncovered)[0])
        width = int(np.cumprod(cells[row, column:]).sum())
        height = int(np.cumprod(cells[row:, column : column + width].all(axis=1)).sum())
        uncovered[row : row + height, column : column + width] = 0
        yield row, column, height, width
