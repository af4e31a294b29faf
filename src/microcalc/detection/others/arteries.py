"""Outline the calcified wall of each artery, and measure the vessel."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from microcalc.detection.maps import Maps, cells_of
from microcalc.detection.outlining.assignment import overlaps, pixels_within
from microcalc.detection.outlining.background import background_of, lay_out, noise_at
from microcalc.detection.prepare import Tissue
from microcalc.polygons import fill
from microcalc.records import Array, Calcification, Other

_LEAST_HEIGHT, _SURE_HEIGHT = 5.0, 8.0
"""Over the noise: that of every pixel of a calcified part, and that of its highest."""
_NEAR_MM, _SHARE_OF_NEAR = 0.5, 0.4
"""A pixel of a wall has this share of the greatest height within this distance."""
_DETAIL_MM, _LEAST_DETAIL = 0.3, 1.2
"""A part's pixels differ by so much noise from their mean within this distance; tissue less."""


def measure_arteries(others: Sequence[Other], tissue: Tissue) -> tuple[Other, ...]:
    """The same findings, with each artery's length, calcified parts and their area."""
    if not any(other.kind == "artery" for other in others):
        return tuple(others)
    background = background_of(tissue)
    return tuple(
        _measured(other, tissue, background) if other.kind == "artery" else other
        for other in others
    )


def of_arteries(
    singles: Sequence[Calcification], others: Sequence[Other], maps: Maps | None, tissue: Tissue
) -> Array:
    """Whether each shares a pixel with an artery's wall, or lies where that is surely a vessel."""
    vessels = [np.array(other.outline, np.float32) for other in others if other.kind == "artery"]
    if not vessels:
        return np.zeros(len(singles), bool)
    walls = pixels_within((part for each in others for part in each.calcified), tissue.image.shape)

    def is_on_a_vessel(xy: tuple[float, float]) -> bool:
        if maps is None or all(cv2.pointPolygonTest(each, xy, False) < 0 for each in vessels):
            return False
        cells = cells_of(tissue.to_working(np.array([xy])) + 0.5)
        return bool(maps.artery.take(np.ravel_multi_index(cells, maps.artery.shape, "clip")) > 0)

    return np.array(
        [
            is_on_a_vessel((each.x_px, each.y_px))
            or overlaps(each.outline, walls, tissue.image.shape)
            for each in singles
        ],
        bool,
    )


def _measured(artery: Other, tissue: Tissue, background: Array) -> Other:
    pixel_mm, polygon = np.array(tissue.image.spacing[::-1]), np.array(artery.outline)
    (rows, columns), inside = fill(artery.outline, tissue.image.shape)
    parts = []
    if inside.any():
        noise = np.median(noise_at(tissue, tissue.to_working(polygon)), keepdims=True)
        box = np.array([[columns.start, rows.start, columns.stop, rows.stop]])
        sheet = lay_out(tissue, background, box, noise)
        left, top = box[0, :2] - sheet.shifts[0]
        heights = sheet.heights[top:, left:][: len(inside), : inside.shape[1]]
        heights = heights.clip(-_SURE_HEIGHT)  # At the image's edge, the box takes in the barrier.
        parts = list(_calcified(heights, inside, pixel_mm, (columns.start, rows.start)))
    return replace(
        artery,
        length_mm=_length_mm(polygon * pixel_mm),
        area_mm2=float(sum(map(cv2.contourArea, parts)) * pixel_mm.prod()),
        calcified=tuple(tuple(map(tuple, part.tolist())) for part in parts),
    )


def _calcified(
    heights: Array, inside: Array, pixel_mm: Array, corner_px: tuple[int, int]
) -> Iterator[Array]:
    """The outlines of what comes near the height of the wall beside it. A wall has no one peak."""
    near, fine = (2 * np.rint(mm / pixel_mm).astype(int) + 1 for mm in (_NEAR_MM, _DETAIL_MM))
    least = np.maximum(_SHARE_OF_NEAR * cv2.dilate(heights, np.ones(near[::-1])), _LEAST_HEIGHT)
    detail = cv2.absdiff(heights, cv2.blur(heights, fine.tolist()))
    wall = (inside & (heights >= least)).view(np.uint8)
    on_wall = np.divmod(np.flatnonzero(wall.view(bool)), wall.shape[1])
    parts = cv2.connectedComponents(wall)[1][on_wall]
    is_sure = np.bincount(parts, heights[on_wall] >= _SURE_HEIGHT) > 0
    is_rough = np.bincount(parts, detail[on_wall] - _LEAST_DETAIL) >= 0
    wall[on_wall] = (is_sure & is_rough)[parts]
    # OpenCV's contours join the centres of pixels. With each pixel doubled, those give its corners.
    doubled = cv2.resize(wall, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    for contour in cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        corners = cv2.approxPolyDP((contour + 1) // 2, 0.01, closed=True)
        yield (corners[:, 0] + corner_px - 0.5).astype(np.float32)


def _length_mm(polygon_mm: Array) -> float:
    """That of the middle line of a band with round ends, of the polygon's perimeter and area."""
    corners = polygon_mm.astype(np.float32)
    half_perimeter = cv2.arcLength(corners, closed=True) / 2
    return math.sqrt(max(half_perimeter**2 - math.pi * cv2.contourArea(corners), 0))
