"""k-means: Lloyd's iteration from a greedy k-means++ start."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..compiled import kernel
from ..errors import MicrocalcError
from .prototypes import Floats, Labels, as_points, as_prototypes, assign


def kmeans(
    points: ArrayLike,
    k: int,
    rng: np.random.Generator | int = 0,
    *,
    start: ArrayLike | None = None,
    tolerance: float = 1e-4,
    max_iterations: int = 300,
) -> Floats:
    """Find k prototypes at a local minimum of the points' summed squared distances from them.

    Args:
        points: An n x d array of finite numbers.
        k: How many prototypes to find, from 1 to n.
        rng: A generator or a seed, for the k-means++ start.
        start: The first prototypes (k x d), in place of that start.
        tolerance: Iteration ends when the prototypes' squared movements add up to no more than
            this times the mean variance of the features.
        max_iterations: It also ends after this many steps.

    Returns:
        The prototypes, k x d. One without points stays where it started.

    Example:
        kmeans([[0.0], [1.0], [10.0], [11.0]], 2, start=[[0], [5]])  # [[0.5], [10.5]]
    """
    points = as_points(points)
    if not 1 <= k <= len(points):
        raise MicrocalcError(f"k must be from 1 to the number of points, {len(points)}; got {k}")
    planes = points.T.copy()
    labels, distances = np.empty(len(points), np.int32), np.empty(len(points), points.dtype)
    if start is None:
        prototypes = np.empty((k, len(planes)), points.dtype)
        draws = np.random.default_rng(rng).random((k, 2 + int(math.log(k))))
        _seed(planes, prototypes, labels, distances, np.ones_like(distances), draws)
    else:
        prototypes = as_prototypes(start, points, k)
    _iterate(planes, prototypes, labels, distances, tolerance * _variance(planes), max_iterations)
    return prototypes


@kernel
def _seed(
    planes: Floats,
    prototypes: Floats,
    labels: Labels,
    distances: Floats,
    weights: Floats,
    draws: Floats,
) -> None:
    """Add the best of a few points at a time, drawn by squared distance from those chosen."""
    total = float(len(weights))
    for j in range(len(prototypes)):
        best, lowest = 0, np.inf
        for draw in draws[j]:
            drawn = _find(weights, draw * total)
            _place(planes, prototypes[j : j + 1], drawn, labels, distances)
            inertia = 0.0
            for i in range(len(weights)):
                inertia += min(distances[i], weights[i]) if j else distances[i]
            if inertia < lowest:
                best, lowest = drawn, inertia
        _place(planes, prototypes[j : j + 1], best, labels, distances)
        for i in range(len(weights)):
            weights[i] = min(distances[i], weights[i]) if j else distances[i]
        total = lowest


@kernel
def _place(
    planes: Floats, prototype: Floats, point: int, labels: Labels, distances: Floats
) -> None:
    for feature in range(len(planes)):
        prototype[0, feature] = planes[feature, point]
    assign(planes, prototype, labels, distances)


@kernel
def _find(weights: Floats, target: float) -> int:
    """Where the running sum of the weights passes the target."""
    i = 0
    while i < len(weights) - 1 and target >= weights[i]:
        target -= weights[i]
        i += 1
    return i


@kernel
def _variance(planes: Floats) -> float:
    """The mean over the features, without the large temporaries that NumPy would make."""
    squares = 0.0
    for plane in planes:
        total = 0.0
        for i in range(len(plane)):
            value = np.float64(plane[i]) - plane[0]
            total += value
            squares += value * value
        squares -= total * total / len(plane)
    return squares / planes.size


@kernel
def _iterate(
    planes: Floats,
    prototypes: Floats,
    labels: Labels,
    distances: Floats,
    tolerance: float,
    max_iterations: int,
) -> None:
    k, features = prototypes.shape
    # Few points change class, so running sums beat recounting. All points start in a spare class.
    previous = np.full(len(labels), k, np.int32)
    sums = np.zeros((k + 1, features + 1))  # The last column counts the points.
    for _ in range(max_iterations):
        assign(planes, prototypes, labels, distances)
        for i in range(len(labels)):
            new, old = labels[i], previous[i]
            if new != old:
                previous[i] = new
                sums[new, features] += 1
                sums[old, features] -= 1
                for feature in range(features):
                    sums[new, feature] += planes[feature, i]
                    sums[old, feature] -= planes[feature, i]
        movement = 0.0
        for j in range(k):
            if sums[j, features] > 0:
                for feature in range(features):
                    before = prototypes[j, feature]
                    prototypes[j, feature] = sums[j, feature] / sums[j, features]
                    moved = prototypes[j, feature] - before
                    movement += moved * moved
        if movement <= tolerance:
            break
