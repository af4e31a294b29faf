"""AND or OR under a moving footprint, in a few passes over the image instead of one per cell."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .logic import Pixels

Cells = NDArray[np.uint8]


def sweep(operation: np.ufunc, pixels: Pixels, cells: Cells, border: int) -> Pixels:
    """Combine the pixels under an odd-sided footprint; those outside the image are `border`."""
    rows, columns = pixels.shape
    above, left = cells.shape[0] // 2, cells.shape[1] // 2
    stride = columns + 2 * left

    def under(row: int, column: int, height: int, width: int) -> Pixels:
        # A flat array makes every shift one contiguous pass; the spare row keeps it in bounds.
        padded = np.full((rows + 2 * above + 1, stride), border, pixels.dtype)
        padded[above : above + rows, left : left + columns] = pixels
        flat = padded.ravel()[row * stride + column :]
        _fold(operation, flat, width, 1)
        _fold(operation, flat, height, stride)
        return flat[: rows * stride].reshape(rows, stride)[:, :columns]

    first, *others = _rectangles(cells)
    result = under(*first)
    for rectangle in others:
        operation(result, under(*rectangle), out=result)
    return result


def _fold(operation: np.ufunc, flat: Pixels, length: int, step: int) -> None:
    """Combine `length` values `step` apart by doubling; overlaps do no harm to AND and OR."""
    covered = 1
    while covered < length:
        shift = min(covered, length - covered)
        head = flat[: -shift * step]
        operation(head, flat[shift * step :], out=head)
        covered += shift


def _rectangles(cells: Cells) -> Iterator[tuple[int, int, int, int]]:
    """Row, column, height and width of rectangles whose union is the footprint."""
    uncovered = cells.copy()
    while uncovered.any():
        row, column = map(int, np.argwhere(uncovered)[0])
        width = int(np.cumprod(cells[row, column:]).sum())
        height = int(np.cumprod(cells[row:, column : column + width].all(axis=1)).sum())
        uncovered[row : row + height, column : column + width] = 0
        yield row, column, height, width
