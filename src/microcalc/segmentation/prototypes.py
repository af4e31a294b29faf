"""What both methods share: checked points, and the search for each point's nearest prototype."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compiled import kernel
from ..errors import MicrocalcError

Floats = NDArray[np.floating[Any]]
Labels = NDArray[np.int32]

# This many points' features and distances stay in the first-level cache.
BLOCK = 512


def nearest(points: ArrayLike, prototypes: ArrayLike) -> Labels:
    """The index of each point's nearest prototype; of equally near ones, the first."""
    planes = as_planes(points)
    labels = np.empty(planes.shape[1], np.int32)
    assign(planes, as_prototypes(prototypes, planes), labels, np.empty(len(labels), planes.dtype))
    return labels


def as_planes(points: ArrayLike) -> Floats:
    """Points (n x d) as one contiguous row per feature, so that loops vectorise across points."""
    points = np.asarray(points)
    if points.ndim != 2 or points.shape[1] == 0 or points.dtype.kind not in "buif":
        raise MicrocalcError(
            f"points must be an n x d array of numbers, not {points.shape} of {points.dtype}"
        )
    planes = np.ascontiguousarray(points.T, np.promote_types(points.dtype, np.float32))
    if not np.isfinite(planes).all():
        raise MicrocalcError("the points hold NaN or infinity; remove or fill those rows")
    return planes


def as_prototypes(prototypes: ArrayLike, planes: Floats, count: int | None = None) -> Floats:
    """A checked copy, in the points' precision."""
    copy = np.array(prototypes, planes.dtype, order="C", ndmin=2)
    shape = (count or len(copy) or 1, len(planes))
    if copy.shape != shape or not np.isfinite(copy).all():
        raise MicrocalcError(f"prototypes must be finite and of shape {shape}; got {copy.shape}")
    return copy


@kernel
def assign(planes: Floats, prototypes: Floats, labels: Labels, distances: Floats) -> None:
    """Fill in each point's nearest prototype and its squared distance from it."""
    partial = np.empty(BLOCK, planes.dtype)
    for first in range(0, len(labels), BLOCK):
        label, least = labels[first : first + BLOCK], distances[first : first + BLOCK]
        for i in range(len(label)):
            label[i], least[i] = 0, np.inf
        for j in range(len(prototypes)):
            for i in range(len(label)):
                partial[i] = 0
            for feature in range(len(planes)):
                values, centre = planes[feature, first : first + BLOCK], prototypes[j, feature]
                for i in range(len(label)):
                    partial[i] += (values[i] - centre) * (values[i] - centre)
            for i in range(len(label)):
                label[i] = np.int32(j) if partial[i] < least[i] else label[i]
                least[i] = partial[i] if partial[i] < least[i] else least[i]
