"""The canvas on which one finding is drawn, finer than any scanner's pixels."""

import math
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from microcalc.compiled import kernel
from microcalc.records import Array
from microcalc.simulation.lobes import LONG, REFERENCE_BLUR_MM, draw

CANVAS_MM = 0.05

_MARGIN_MM = 0.6
_CANVAS_BLUR_MM = 0.03
"""What drawing on the canvas, and sampling from it, blur by themselves."""


class Sketch:
    """A drawing, and the discs that say where it is: `xy_mm`, around (0, 0), and `radii_mm`.

    Its values are heights over the local noise or, if it is `opaque`, the share of the way to
    white. What is `sharp` is added after the X-rays have passed, so no optics blur it.
    """

    def __init__(
        self, xy_mm: Array, radii_mm: ArrayLike, *, opaque: bool = False, sharp: bool = False
    ) -> None:
        self.xy_mm, self.radii_mm = xy_mm, np.broadcast_to(radii_mm, len(xy_mm))
        self.opaque, self.sharp = opaque, sharp
        margin_mm = _MARGIN_MM + 1.5 * self.radii_mm.max()
        self.origin_mm = xy_mm.min(axis=0) - margin_mm
        width, height = self.to_canvas(xy_mm.max(axis=0) + margin_mm).astype(int)
        self.canvas: Array = np.zeros((height, width), np.float32)

    def to_canvas(self, xy_mm: Array) -> Array:
        xy: Array = (xy_mm - self.origin_mm) / CANVAS_MM
        return xy

    def with_lobes(self, lobes: Array) -> Self:
        moved = np.hstack([lobes[:, :LONG] - self.origin_mm, lobes[:, LONG:]])
        draw(self.canvas, moved, CANVAS_MM, CANVAS_MM, 0.7 * _CANVAS_BLUR_MM)
        return self

    def with_beads(self, heights: ArrayLike = 1.0, roundness: float = 1.0) -> Self:
        """Fill the discs, fused into one body: flat at a `roundness` of 0, and balls at 1."""
        beads = np.ones((len(self.xy_mm), 4))
        beads[:, :2], beads[:, 2] = self.to_canvas(self.xy_mm), self.radii_mm / CANVAS_MM
        beads[:, 3] = heights
        _fuse(self.canvas, beads, float(roundness))
        return self

    def with_grains(self, xy_mm: Array, masses: Array) -> Self:
        _sprinkle(self.canvas, xy_mm, self.origin_mm, masses.astype(float))
        return self

    def at_contrast(self, height: float, rank: float = 0.5) -> Self:
        """Scaled so that, under the reference blur, a share `rank` of its discs are lower."""
        x, y = (self.to_canvas(self.xy_mm) + 0.5).astype(int).T
        shown = np.sort(self._blurred(REFERENCE_BLUR_MM)[y, x])
        self.canvas *= height / max(shown[int(rank * len(shown))], 0.2 * shown[-1], 1e-9)
        return self

    def imaged(
        self, site_mm: Array, spacing_mm: Array, blur_mm: float, shape: tuple[int, ...]
    ) -> tuple[tuple[slice, slice], Array]:
        """The part of an image that it covers when set at `site_mm`, and its values there."""
        corner_mm = site_mm + self.origin_mm
        ends_mm = corner_mm + np.outer([0, CANVAS_MM], self.canvas.shape[::-1])
        start, stop = np.clip(np.ceil(ends_mm / spacing_mm), 0, shape[::-1]).astype(int)
        part = slice(start[1], stop[1]), slice(start[0], stop[0])
        if (start == stop).any():
            return part, np.zeros((stop - start)[::-1], np.float32)
        to_canvas = np.column_stack([np.diag(spacing_mm), start * spacing_mm - corner_mm])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = tuple(stop - start)
        return part, cv2.warpAffine(
            self._blurred(blur_mm), to_canvas / CANVAS_MM, size, flags=flags
        )

    def _blurred(self, blur_mm: float) -> Array:
        sigma = math.sqrt(max(blur_mm**2 - _CANVAS_BLUR_MM**2, 1e-5)) / CANVAS_MM
        return cv2.GaussianBlur(self.canvas, (2 * math.ceil(2.7 * sigma) + 1,) * 2, sigma)


@kernel
def _fuse(canvas: Array, beads: Array, roundness: float) -> None:
    one, rounded = np.float32(1), np.float32(roundness)
    for x, y, radius, height in beads:
        reach, left = np.float32(radius + 0.5), math.ceil(x - radius - 0.5)
        for row in range(math.ceil(y - reach), int(y + reach) + 1):
            line, start, dy = canvas[row, left:], np.float32(left - x), np.float32(row - y)
            for i in range(int(x + reach) + 1 - left):
                dx = start + np.float32(i)
                inside = max(one - (dx * dx + dy * dy) / (reach * reach), np.float32(0))
                # The last factor fades the outermost pixel, which the disc covers only in part.
                value = (one - rounded + rounded * np.sqrt(inside)) * min(inside * reach / 2, one)
                line[i] = max(line[i], np.float32(height) * value)


@kernel
def _sprinkle(canvas: Array, xy_mm: Array, origin_mm: Array, masses: Array) -> None:
    left_mm, top_mm = origin_mm
    for i in range(len(masses)):
        x, y = round((xy_mm[i, 0] - left_mm) / CANVAS_MM), round((xy_mm[i, 1] - top_mm) / CANVAS_MM)
        if 0 <= y < canvas.shape[0] and 0 <= x < canvas.shape[1]:
            canvas[y, x] += masses[i]
