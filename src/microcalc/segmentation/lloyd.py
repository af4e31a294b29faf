"""k-means: Lloyd's iteration from a greedy k-means++ start."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..compiled import kernel
from ..errors import MicrocalcError
from .prototypes import Floats, Labels, as_planes, as_prototypes, assign


def kmeans(
    points: ArrayLike,
    k: int,
    rng: np.random.Generator | int = 0,
    *,
    start: ArrayLike | None = None,
    tolerance: float = 1e-4,
    max_iterations: int = 300,
) -> Floats:
    """The k prototypes (k x d) at a local minimum of the points' summed squared distances.

    Iteration ends when the prototypes' squared movements add up to no more than `tolerance` times
    the mean variance of the features. A prototype without points stays where it is.
    """
    planes = as_planes(points)
    if not 1 <= k <= planes.shape[1]:
        raise MicrocalcError(
            f"k must be from 1 to the number of points, {planes.shape[1]}; got {k}"
        )
    labels, distances = np.empty(planes.shape[1], np.int32), np.empty_like(planes[0])
    if start is None:
        prototypes = np.empty((k, len(planes)), planes.dtype)
        draws = np.random.default_rng(rng).random((k, 2 + int(math.log(k))))
        _seed(planes, prototypes, draws, labels, distances, np.full_like(distances, np.inf))
    else:
        prototypes = as_prototypes(start, planes, k)
    previous, sums = np.full_like(labels, k), np.zeros((k + 1, len(planes) + 1))
    _iterate(
        planes, prototypes, float(tolerance), max_iterations, labels, distances, previous, sums
    )
    return prototypes


@kernel
def _seed(
    planes: Floats,
    prototypes: Floats,
    draws: Floats,
    labels: Labels,
    distances: Floats,
    least: Floats,
) -> None:
    """Draw a few points in proportion to their squared distance from the prototypes so far, and keep the best."""
    total = 0.0
    for j in range(len(prototypes)):
        best, lowest = 0, np.inf
        for draw in draws[j]:
            i = int(draw * len(least))
            if j > 0:
                i, left = 0, draw * total - least[0]
                while left > 0 and i < len(least) - 1:
                    i += 1
                    left -= least[i]
            for feature in range(len(planes)):
                prototypes[j, feature] = planes[feature, i]
            assign(planes, prototypes[j : j + 1], labels, distances)
            inertia = 0.0
            for p in range(len(least)):
                inertia += distances[p] if distances[p] < least[p] else least[p]
            if inertia < lowest:
                best, lowest = i, inertia
        for feature in range(len(planes)):
            prototypes[j, feature] = planes[feature, best]
        assign(planes, prototypes[j : j + 1], labels, distances)
        for p in range(len(least)):
            least[p] = distances[p] if distances[p] < least[p] else least[p]
        total = lowest


@kernel
def _iterate(
    planes: Floats,
    prototypes: Floats,
    tolerance: float,
    max_iterations: int,
    labels: Labels,
    distances: Floats,
    previous: Labels,
    sums: Floats,
) -> None:
    features, count = planes.shape
    variance = 0.0
    for feature in range(features):
        total, squares = 0.0, 0.0
        for i in range(count):
            value = np.float64(planes[feature, i] - planes[feature, 0])
            total += value
            squares += value * value
        variance += (squares - total * total / count) / (count * features)
    for _ in range(max_iterations):
        assign(planes, prototypes, labels, distances)
        for i in range(count):
            new, old = labels[i], previous[i]
            if new != old:
                previous[i] = new
                sums[new, features] += 1
                sums[old, features] -= 1
                for feature in range(features):
                    sums[new, feature] += planes[feature, i]
                    sums[old, feature] -= planes[feature, i]
        movement = 0.0
        for j in range(len(prototypes)):
            if sums[j, features] > 0:
                for feature in range(features):
                    before = prototypes[j, feature]
                    prototypes[j, feature] = sums[j, feature] / sums[j, features]
                    movement += (prototypes[j, feature] - before) * (
                        prototypes[j, feature] - before
                    )
        if movement <= tolerance * variance:
            break
