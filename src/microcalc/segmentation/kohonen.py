"""Kohonen's self-organising map on a rectangular grid, trained one point at a time."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compiled import kernel
from ..errors import MicrocalcError
from .prototypes import Floats, as_planes, as_prototypes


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
    """The prototypes (rows * columns x d) of a map of `shape`, row by row.

    Each step shows the map one random point: by default 500 steps a unit, or one a point if that is
    more. The learning rate and the neighbourhood's width `sigma` (by default half the longer side,
    in grid cells) both fall to zero.
    """
    planes = as_planes(points)
    count = planes.shape[1]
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
        start = planes.T[rng.choice(count, rows * columns, replace=count < rows * columns)]
    units = as_prototypes(start, planes, rows * columns)
    order = rng.integers(count, size=steps)
    _organise(planes, order, units, columns, float(learning_rate), float(sigma))
    return units


@kernel
def _organise(
    planes: Floats,
    order: NDArray[np.int64],
    units: Floats,
    columns: int,
    learning_rate: float,
    sigma: float,
) -> None:
    rows = len(units) // columns
    bell = np.ones(max(rows, columns), units.dtype)
    for step, i in enumerate(order):
        left = 1 - step / len(order)
        if step % 16 == 0:
            width = sigma * left * left * left
            for cells in range(1, len(bell)):
                bell[cells] = (
                    math.exp(-cells * cells / (2 * width * width)) if cells < 5 * width else 0
                )
        winner, least = 0, np.inf
        for unit in range(len(units)):
            distance = np.float32(0)
            for feature in range(len(planes)):
                distance += (planes[feature, i] - units[unit, feature]) ** 2
            if distance < least:
                winner, least = unit, distance
        for row in range(rows):
            for column in range(columns):
                pull = (
                    np.float32(learning_rate * left)
                    * bell[abs(row - winner // columns)]
                    * bell[abs(column - winner % columns)]
                )
                unit = row * columns + column
                if pull > 0:
                    for feature in range(len(planes)):
                        units[unit, feature] += pull * (planes[feature, i] - units[unit, feature])
