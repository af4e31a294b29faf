"""How far a cluster's calcifications spread, and the polygon around them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from microcalc.records import Array, Extent

_CLEARANCE_MM = 1.5
_LINE_COUNT, _LINE_MM, _LINE_WIDTH_SHARE = 4, 5.0, 0.3
_REGIONAL_MM, _DIFFUSE_MM = 20.0, 50.0

# An outline is the tightest polygon with these sides' directions that clears every point.
_SIDES = 16
_ANGLES = np.arange(_SIDES) * 2 * np.pi / _SIDES
_NORMALS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_NEXT = (np.arange(_SIDES) + 1) % _SIDES
_CORNER_FROM_SIDES = np.linalg.inv(np.stack([_NORMALS, _NORMALS[_NEXT]], axis=1))


class Spread(NamedTuple):
    """The greatest and least width of a convex hull, and its area."""

    length_mm: float = 0.0
    width_mm: float = 0.0
    area_mm2: float | None = None


def spread(outlines_mm: Sequence[Array], weights: Sequence[float]) -> Spread:
    """Each outline, the surest first, adds what it adds to the hull only by its share of weight."""
    if not weights:
        return Spread()
    hull: Array = np.empty((0, 2), np.float32)
    start, sums = 0, np.zeros(3)
    for stop, (weight, following) in enumerate(zip(weights, [*weights[1:], 0], strict=True), 1):
        if weight > following:
            hull = cv2.convexHull(np.vstack([hull, *outlines_mm[start:stop]], dtype=np.float32))[
                :, 0
            ]
            reach, start = (hull @ _NORMALS.T).max(axis=0), stop
            widths = (reach[: _SIDES // 2] + reach[_SIDES // 2 :]).tolist()
            sums += np.multiply(
                weight - following, (max(widths), min(widths), cv2.contourArea(hull))
            )
    return Spread(*(sums / weights[0]).tolist())


def extent(length_mm: float, width_mm: float, count: int) -> Extent:
    """A word for the geometry alone. It is not a BI-RADS assessment."""
    is_long = count >= _LINE_COUNT and length_mm >= _LINE_MM
    if is_long and width_mm < _LINE_WIDTH_SHARE * length_mm:
        return "linear"
    if length_mm > _REGIONAL_MM:
        return "diffuse" if length_mm > _DIFFUSE_MM else "regional"
    return "grouped"


def polygon_around(points_mm: Array) -> Array:
    """The corners at which each side, clear of all points, meets the next."""
    reach = (points_mm @ _NORMALS.T).max(axis=0)[:, None] + _CLEARANCE_MM
    corners: Array = reach * _CORNER_FROM_SIDES[..., 0] + reach[_NEXT] * _CORNER_FROM_SIDES[..., 1]
    return corners
