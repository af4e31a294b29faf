"""A user's region of any form, as pixels."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from microcalc import polygons
from microcalc.errors import MicrocalcError
from microcalc.polygons import Outline
from microcalc.records import Array, Circle
from microcalc.records.regions import Region, check_on_image, middle_of


@dataclass(frozen=True)
class Area:
    """The pixels of a region, within its box."""

    number: int
    """Its place among the image's regions, from 1."""
    centre: tuple[float, float]
    corner: tuple[int, int]
    """The (x, y) at which the box starts."""
    inside: Array

    @classmethod
    def of(cls, number: int, region: Region, shape: tuple[int, int]) -> Self:
        """Raises `MicrocalcError` for one that is malformed or outside the image."""
        try:
            if isinstance(region, np.ndarray) and (
                region.shape[1:] != (2,) or region.dtype == bool
            ):
                return cls(number, *_masked(region, shape))
            return cls(number, *_drawn(_checked(region), shape))
        except MicrocalcError as error:
            raise MicrocalcError(f"region {number}: {error}") from None

    @property
    def hull(self) -> Array:
        """The (x, y) of the pixels at the corners of its convex hull."""
        edges, _ = cv2.findContours(
            self.inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        return np.add(cv2.convexHull(np.concatenate(edges))[:, 0], self.corner)

    def holds(self, xy: Array) -> Array:
        """Whether each (x, y) lies on one of its pixels."""
        x, y = (np.rint(xy).astype(np.intp) - self.corner).T
        height, width = self.inside.shape
        held: Array = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        held[held] = self.inside[y[held], x[held]]
        return held

    def is_near(self, xy: Array, reach_px: Array) -> Array:
        """Whether each (x, y) is within this reach of its box, across and down."""
        first, stop = np.array(self.corner), np.add(self.corner, self.inside.shape[::-1])
        near: Array = ((xy >= first - reach_px) & (xy < stop + reach_px)).all(axis=1)
        return near


_Placed = tuple[tuple[float, float], tuple[int, int], Array]


def _masked(mask: Array, shape: tuple[int, int]) -> _Placed:
    if mask.shape != shape:
        raise MicrocalcError(f"a mask must have the image's shape, {shape}, not {mask.shape}")
    inside = np.ascontiguousarray(mask != 0)
    left, top, width, height = cv2.boundingRect(inside.view(np.uint8))
    if not width:
        raise MicrocalcError("the mask is empty; set the region's pixels to True")
    centre = left + (width - 1) / 2, top + (height - 1) / 2
    return centre, (left, top), inside[top : top + height, left : left + width].copy()


def _checked(region: Region) -> Circle | Outline:
    if isinstance(region, Circle):
        if not 0 <= region.radius_px < np.inf:
            raise MicrocalcError(f"radius_px must be 0 or more, not {region.radius_px}")
        return region
    try:
        corners = tuple((float(x), float(y)) for x, y in region)
    except (TypeError, ValueError):
        corners = ()
    if len(corners) < 3:
        raise MicrocalcError(
            "give a Circle, three or more corners as (x, y), or a mask as an array"
        )
    return corners


def _drawn(region: Circle | Outline, shape: tuple[int, int]) -> _Placed:
    check_on_image(region, shape)
    centre = middle_of(region)
    (rows, columns), inside = (
        _disc(region, shape) if isinstance(region, Circle) else polygons.fill(region, shape)
    )
    if not inside.any():
        return centre, (round(centre[0]), round(centre[1])), np.ones((1, 1), bool)
    return centre, (columns.start, rows.start), inside


def _disc(circle: Circle, shape: tuple[int, int]) -> tuple[polygons.Box, Array]:
    x, y, radius = circle.x_px, circle.y_px, circle.radius_px
    box = polygons.box_of(((x - radius, y - radius), (x + radius + 1, y + radius + 1)), shape)
    rows, columns = np.ogrid[box]
    return box, (columns - x) ** 2 <= radius**2 - (rows - y) ** 2
