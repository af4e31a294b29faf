"""Outline the calcified wall of each artery, and measure the vessel."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from microcalc.detection.prepare import Tissue
from microcalc.detection.terrain import Terrain, noise_at, window_on
from microcalc.polygons import fill
from microcalc.records import Array, Other

_NEAR_MM = 0.5
_LEAST_HEIGHT, _SURE_HEIGHT = 5.0, 10.0
"""Over the noise: that of every pixel of a calcified part, and that of its highest."""


def measure_arteries(others: Sequence[Other], tissue: Tissue) -> tuple[Other, ...]:
    """The same findings, with each artery's length, calcified parts and their area."""
    if not any(other.kind == "artery" for other in others):
        return tuple(others)
    terrain = Terrain.of(tissue)
    return tuple(
        _measured(other, tissue, terrain) if other.kind == "artery" else other for other in others
    )


def _measured(artery: Other, tissue: Tissue, terrain: Terrain) -> Other:
    pixel_mm, polygon = np.array(tissue.image.spacing[::-1]), np.array(artery.outline)
    (rows, columns), inside = fill(artery.outline, tissue.image.shape)
    parts = []
    if inside.any():
        noise = float(np.median(noise_at(tissue, tissue.to_working(polygon))))
        window = window_on(
            terrain, columns.start, rows.start, columns.stop - 1, rows.stop - 1, noise
        )
        heights = window.heights.reshape(window.rows, window.width)[1:-1, 1:-1]
        parts = list(_calcified(heights * inside, pixel_mm, (columns.start, rows.start)))
    return replace(
        artery,
        length_mm=_length_mm(polygon * pixel_mm),
        area_mm2=float(sum(map(cv2.contourArea, parts)) * pixel_mm.prod()),
        calcified=tuple(tuple(map(tuple, part.tolist())) for part in parts),
    )


def _calcified(heights: Array, pixel_mm: Array, corner_px: tuple[int, int]) -> Iterator[Array]:
    """The outlines of what reaches half the height of the wall near it. A wall has no one peak."""
    near = np.ones(2 * np.rint(_NEAR_MM / pixel_mm[::-1]).astype(int) + 1)
    wall = ((heights >= _LEAST_HEIGHT) & (2 * heights >= cv2.dilate(heights, near))).view(np.uint8)
    # OpenCV's contours join the centres of pixels. With each pixel doubled, those give its corners.
    doubled = cv2.resize(wall, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    for contour in cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        left, top, width, height = (side // 2 for side in cv2.boundingRect(contour))
        if heights[top : top + height, left : left + width].max() >= _SURE_HEIGHT:
            corners = cv2.approxPolyDP((contour + 1) // 2, 0.01, closed=True)
            yield (corners[:, 0] + corner_px - 0.5).astype(np.float32)


def _length_mm(polygon_mm: Array) -> float:
    """That of the middle line of a band with round ends, of the polygon's perimeter and area."""
    corners = polygon_mm.astype(np.float32)
    half_perimeter = cv2.arcLength(corners, closed=True) / 2
    return math.sqrt(max(half_perimeter**2 - math.pi * cv2.contourArea(corners), 0))
