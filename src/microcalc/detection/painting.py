"""Painting wires, clips and text out, since every network distrusts faint specks beside them."""

from dataclasses import replace

import cv2
import numpy as np

from microcalc.detection.features.windows import MAP_PX
from microcalc.detection.pixels.grids import NEIGHBOURS
from microcalc.detection.prepare import Tissue
from microcalc.records import Array

_OBJECT_HEIGHT = 12
"""In the top-hat, over the noise. Specks that are so bright need no help."""
_SHARE_OF_NEAR, _NEAR = 0.25, np.ones((31, 31), np.uint8)
"""A faint object goes down to this share of its height, or what is left would pass for specks."""
_BRUSH_PX = 2


def painted_out(tissue: Tissue, enhanced: Array, cells: Array) -> Tissue:
    """The tissue with what is bright in these `cells` of the maps filled in from around it."""
    height, width = tissue.pixels.shape
    inside = cells.repeat(MAP_PX, axis=0).repeat(MAP_PX, axis=1)[:height, :width] > 0
    least = _OBJECT_HEIGHT * cv2.resize(tissue.noise, (width, height))
    bright = enhanced > np.minimum(least, _SHARE_OF_NEAR * cv2.dilate(enhanced, _NEAR))
    mask = cv2.dilate((inside & bright).view(np.uint8), NEIGHBOURS)
    if not mask.any():
        return tissue
    pixels = cv2.inpaint(tissue.pixels, mask, _BRUSH_PX, cv2.INPAINT_NS)
    image = replace(tissue.image, pixels=_stored(tissue, pixels, mask))
    return replace(tissue, image=image, pixels=pixels)


def _stored(tissue: Tissue, painted: Array, mask: Array) -> Array:
    """The stored pixels, with the paint carried over from the working ones."""
    x, y, width, height = cv2.boundingRect(mask)
    box, corners = np.s_[y : y + height, x : x + width], np.array([(x, y), (x + width, y + height)])
    (left, top), (right, bottom) = np.rint(tissue.to_stored(corners - 0.5) + 0.5).astype(int)
    stored = tissue.image.pixels.copy()
    part = stored[top:bottom, left:right]
    paint = (cv2.resize(painted[box], part.shape[::-1]) - tissue.offset) / tissue.gain
    where = cv2.resize(mask[box], part.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
    part[where] = paint[where]
    return stored
