"""Kohonen's self-organising map on a rectangular grid, trained one point at a time."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compiled import kernel
from ..errors import MicrocalcError
from .prototypes import Floats, as_points, as_prototypes

Indices = NDArray[np.int64]

# The learning rate and sigma fall in this many steps.
_STAGES = 100


def som(
    points: ArrayLike,
    shape: tuple[int, int],
    rng: np.random.Generator | int = 0,
    *,
    start: ArrayLike | None = None,
    steps: int | None = None,
    learning_rate: float = 0.5,
    sigma: float | None = None,
) -> Floats:
    """Train a self-organising map, whose neighbouring units come to hold similar prototypes.

    Args:
        points: An n x d array of finite numbers.
        shape: The rows and columns of the grid.
        rng: A generator or a seed, for the start and the order of the points.
        start: The first prototypes; by default points drawn at random.
        steps: How many random points to show the map. By default 500 for each unit, or one for
            each point if that is more.
        learning_rate: The share of its distance by which the winner moves at first; up to 1.
        sigma: The neighbourhood's first width in grid cells; by default half the longer side.
            It falls to zero, as the learning rate does.

    Returns:
        The prototypes, (rows * columns) x d, row by row.

    Example:
        points = np.random.default_rng(0).random((1000, 3))
        grid = som(points, (4, 5)).reshape(4, 5, 3)
    """
    points = np.require(as_points(points), requirements=["C", "W"])
    count = len(points)
    if np.shape(shape) != (2,) or min(shape) < 1:
        raise MicrocalcError(f"shape must be (rows, columns), each at least 1; got {shape}")
    rows, columns = shape
    steps = max(500 * rows * columns, count) if steps is None else steps
    sigma = max(shape) / 2 if sigma is None else sigma
    if not (count > 0 and steps >= 0 and sigma >= 0 and 0 < learning_rate <= 1):
        raise MicrocalcError(
            "a map needs at least one point, steps >= 0, sigma >= 0 and 0 < learning_rate <= 1"
        )
    rng = np.random.default_rng(rng)
    if start is None:
        start = points[rng.choice(count, rows * columns, replace=count < rows * columns)]
    units = as_prototypes(start, points, rows * columns).T.copy()
    order = rng.integers(count, size=steps)
    grid = np.indices(shape).reshape(2, -1)
    _organise(points, order, units, grid, float(learning_rate), float(sigma))
    return units.T.copy()


@kernel
def _organise(
    points: Floats, order: Indices, units: Floats, grid: Indices, learning_rate: float, sigma: float
) -> None:
    """`units` has a row for each feature, so that the inner loops vectorise across units."""
    features, count = units.shape
    # A Gaussian on a grid is the product of one along the rows and one along the columns.
    by_row = np.empty((grid[0, -1] + 1, count), units.dtype)
    by_column = np.empty((grid[1, -1] + 1, count), units.dtype)
    distances = np.zeros(count, np.float32)
    bits = distances.view(np.int32)
    stage = len(order) // _STAGES + 1
    for first in range(0, len(order), stage):
        left = 1 - first / len(order)
        _fill_bells(by_row, grid[0], learning_rate * left, sigma * left**3)
        _fill_bells(by_column, grid[1], 1.0, sigma * left**3)
        for i in order[first : first + stage]:
            for feature in range(features):
                value = points[i, feature]
                for unit in range(count):
                    distances[unit] += (value - units[feature, unit]) ** 2
            # Positive floats sort as their bits do, and an integer minimum needs no branches.
            least = np.int64(2**63 - 1)
            for unit in range(count):
                least, bits[unit] = min(least, np.int64(bits[unit]) << 32 | unit), 0
            winner = least & 0xFFFFFFFF
            row, column = grid[0, winner], grid[1, winner]
            for feature in range(features):
                value = points[i, feature]
                for unit in range(count):
                    pull = by_row[row, unit] * by_column[column, unit]
                    units[feature, unit] += pull * (value - units[feature, unit])


@kernel
def _fill_bells(bells: Floats, places: Indices, height: float, sigma: float) -> None:
    """For each place of the winner along one axis, the Gaussian's value at every unit."""
    bell = np.empty(len(bells))
    bell[0] = height
    for cells in range(1, len(bell)):
        # The far tail would be subnormal numbers, which are slow.
        bell[cells] = height * math.exp(-((cells / sigma) ** 2) / 2) if cells < 6 * sigma else 0
    for winner in range(len(bells)):
        for unit in range(len(places)):
            bells[winner, unit] = bell[abs(places[unit] - winner)]
