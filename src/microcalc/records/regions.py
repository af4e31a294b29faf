"""The regions of an image that a user wants measured."""

from typing import TypeAlias

import numpy as np

from microcalc.errors import MicrocalcError
from microcalc.geometry import is_on_image
from microcalc.polygons import Outline
from microcalc.records.images import Array
from microcalc.records.truth import Circle

Region: TypeAlias = Circle | Outline | Array
"""A circle, a polygon's corners as (x, y), or a mask in the image's shape."""


def check_on_image(region: Circle | Outline, shape: tuple[int, int]) -> None:
    """A region may reach over the image's edge, but its middle may not."""
    x_px, y_px = middle_of(region)
    if not is_on_image(x_px, y_px, shape):
        raise MicrocalcError(
            f"the region at ({x_px:g}, {y_px:g}) lies outside the image, which has {shape[1]} x "
            f"{shape[0]} pixels; give x and y in the image as stored"
        )


def middle_of(region: Circle | Outline) -> tuple[float, float]:
    if isinstance(region, Circle):
        return region.x_px, region.y_px
    x_px, y_px = ((np.min(region, axis=0) + np.max(region, axis=0)) / 2).tolist()
    return x_px, y_px
