"""Real clusters, lifted out of their tissue so that they can be planted in other tissue."""

from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.random import Generator

from microcalc.detection.pixels.grids import DISC
from microcalc.records import Array
from microcalc.simulation.chance import turned
from microcalc.simulation.sketch import CANVAS_MM, Sketch

_PIXEL_MM = 0.1
_RADIUS_MM = 0.1
_BACKGROUND_MM, _FEATHER_MM = 0.3, 0.07


class Lifted(NamedTuple):
    """A cluster's calcifications without their tissue, in pixels of 0.1 mm."""

    heights: Array
    """Over the noise."""
    xy_px: Array

    @classmethod
    def out_of(cls, heights: Array, calcified: Array, xy_px: Array) -> Self:
        """What rises over the tissue beside it, at and around the `calcified` pixels."""
        taken = cv2.dilate(calcified.view(np.uint8), DISC).astype(np.float32)
        tissue = 1.001 - taken
        background = _blurred(heights * tissue, _BACKGROUND_MM) / _blurred(tissue, _BACKGROUND_MM)
        return cls(((heights - background) * _blurred(taken, _FEATHER_MM)).astype("f2"), xy_px)

    def sketch(self, rng: Generator) -> Sketch:
        """Turned, and mostly made smaller: it is blurred once already, and will be again."""
        mirror = np.diag([1, rng.choice([-1, 1])])
        to_mm = turned(rng, mirror) * _PIXEL_MM * rng.uniform(0.65, 1.1)
        middle = self.xy_px.mean(axis=0)
        sketch = Sketch((self.xy_px - middle) @ to_mm, _RADIUS_MM, sharp=True)
        warp = np.column_stack([to_mm.T / CANVAS_MM, sketch.to_canvas(-middle @ to_mm)])
        heights = self.heights.astype(np.float32) * np.float32(rng.lognormal(0.15, 0.3))
        size = sketch.canvas.shape[::-1]
        sketch.canvas = cv2.warpAffine(heights, warp, size, flags=cv2.INTER_CUBIC)
        return sketch


def _blurred(values: Array, sigma_mm: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma_mm / _PIXEL_MM)
