"""What both methods share: checked points, and the search for each point's nearest prototype."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compiled import kernel
from ..errors import MicrocalcError

Floats = NDArray[np.floating[Any]]
Labels = NDArray[np.int32]

# This many points' features and distances stay in the first-level cache.
_BLOCK = 1024


def nearest(points: ArrayLike, prototypes: ArrayLike) -> Labels:
    """The index of each point's nearest prototype; of equally near ones, the first.

    Args:
        points: An n x d array of finite numbers.
        prototypes: A k x d array, such as `kmeans` and `som` return.

    Example:
        nearest([[0.0], [9.0], [2.0]], [[1.0], [10.0]])  # [0, 1, 0]
    """
    points = as_points(points)
    labels, distances = np.empty(len(points), np.int32), np.empty(len(points), points.dtype)
    assign(points.T.copy(), as_prototypes(prototypes, points), labels, distances)
    return labels


def as_points(points: ArrayLike) -> Floats:
    """The checked points, in single precision unless their type needs double."""
    points = np.asarray(points)
    if points.ndim != 2 or points.shape[1] == 0 or points.dtype.kind not in "buif":
        raise MicrocalcError(
            f"points must be an n x d array of numbers, not {points.shape} of {points.dtype}"
        )
    if not np.isfinite(points).all():
        raise MicrocalcError("the points hold NaN or infinity; remove or fill those rows")
    return points.astype(np.promote_types(points.dtype, np.float32), copy=False)


def as_prototypes(prototypes: ArrayLike, points: Floats, count: int | None = None) -> Floats:
    """A checked copy, in the points' precision."""
    copy = np.array(prototypes, points.dtype, order="C", ndmin=2)
    shape = (count or len(copy) or 1, points.shape[1])
    if copy.shape != shape or not np.isfinite(copy).all():
        raise MicrocalcError(f"prototypes must be finite and of shape {shape}; got {copy.shape}")
    return copy


@kernel
def assign(planes: Floats, prototypes: Floats, labels: Labels, distances: Floats) -> None:
    """Fill in each point's nearest prototype and its squared distance from it.

    `planes` holds a row for each feature, so that the inner loops vectorise across points.
    """
    partial = np.empty(_BLOCK, planes.dtype)
    for first in range(0, len(labels), _BLOCK):
        label, least = labels[first : first + _BLOCK], distances[first : first + _BLOCK]
        for i in range(len(label)):
            label[i], least[i], partial[i] = 0, np.inf, 0
        for j in range(len(prototypes)):
            for feature in range(len(planes) - 1):
                values, centre = planes[feature, first:], prototypes[j, feature]
                for i in range(len(label)):
                    partial[i] += (values[i] - centre) * (values[i] - centre)
            # The last feature shares its pass with the comparison.
            values, centre = planes[-1, first:], prototypes[j, -1]
            for i in range(len(label)):
                distance = partial[i] + (values[i] - centre) * (values[i] - centre)
                label[i] = np.int32(j) if distance < least[i] else label[i]
                least[i], partial[i] = min(least[i], distance), 0
