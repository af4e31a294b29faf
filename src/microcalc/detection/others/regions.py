"""What else the picture network saw: arteries, coarse calcifications and foreign objects."""

from collections.abc import Iterator, Sequence
from typing import get_args

import cv2
import numpy as np

from microcalc.detection.classify import Spots
from microcalc.detection.extent import polygon_around
from microcalc.detection.features.windows import MAP_PX
from microcalc.detection.maps import MAP_MM, Maps, cells_of
from microcalc.detection.pixels.grids import DISC
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.records import Array, Other, OtherKind

_KINDS: tuple[OtherKind, ...] = get_args(OtherKind)
# A finding needs a sure part, and then reaches as far as it is possible: across a vessel's gaps.
# These are the log-odds of 98 %, one half and 18 %.
_CERTAIN, _SURE, _POSSIBLE = 4.0, 0.0, -1.5
_METAL_HEIGHT = 20
"""Over the noise. Metal and text are as bright; a ligament or the skin seldom is."""
_LEAST_CELLS = {"artery": 5, "coarse": 1, "foreign": 3}
"""Each counts by its probability."""
_MOSTLY = 0.5
_OUTLINE_SLACK_CELLS = 0.7
_BY_A_CLUSTER, _BY_ANOTHER = 1, 2


def find_others(
    maps: Maps | None, spots: Spots, tissue: Tissue, clusters: Sequence[Array]
) -> tuple[Other, ...]:
    """The largest first. What lies mostly within a larger one, or a cluster, is part of that.

    Each of the `clusters` is given by its calcifications, in working pixels.
    """
    if maps is None:
        return ()
    claimed, others = _covered(clusters, maps.cluster.shape), []
    bright = np.zeros(maps.foreign.shape, bool)
    bright[cells_of(spots.xy[spots.heights[:, 0] > _METAL_HEIGHT])] = True
    for kind, cells, possible, sure in sorted(_regions(maps), key=lambda region: -len(region[3])):
        if kind == "foreign" and not bright[cells[:, 1], cells[:, 0]].any():
            continue
        taken = claimed[sure[:, 1], sure[:, 0]]
        # A clip in a cluster is worth knowing of, but a cast can look a little like one.
        if kind == "foreign" and maps.foreign[sure[:, 1], sure[:, 0]].max() > _CERTAIN:
            taken = taken == _BY_ANOTHER
        if np.count_nonzero(taken) < _MOSTLY * len(taken):
            others.append(_other(kind, cells, possible, sure, tissue))
            claimed[cells[:, 1], cells[:, 0]] = _BY_ANOTHER
    return tuple(others)


def _regions(maps: Maps) -> Iterator[tuple[OtherKind, Array, Array, Array]]:
    """Each one's kind, and the (x, y) of its cells: with a margin, without, and the sure ones."""
    highest = np.maximum(np.maximum(maps.artery, maps.coarse), maps.foreign)
    for kind in _KINDS:
        logits = getattr(maps, kind)
        sure = (logits > _SURE) & (logits == highest)
        if not sure.any():
            continue
        possible = logits > _POSSIBLE
        around = cv2.dilate(possible.view(np.uint8), DISC)
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(around)
        areas = np.bincount(labels[possible], 1 / (1 + np.exp(-logits[possible])))
        for label in np.intersect1d(labels[sure], np.flatnonzero(areas >= _LEAST_CELLS[kind])):
            left, top, width, height, _ = boxes[label]
            box = np.s_[top : top + height, left : left + width]
            own, corner = labels[box] == label, np.array([left, top])
            cells, possible_cells, sure_cells = (
                np.argwhere(own & each[box])[:, ::-1] + corner for each in (around, possible, sure)
            )
            yield kind, cells, possible_cells, sure_cells


def _covered(clusters: Sequence[Array], shape: tuple[int, ...]) -> Array:
    covered = np.zeros(shape, np.uint8)
    for xy in filter(len, clusters):
        corners = polygon_around(xy * WORKING_MM) // MAP_MM
        cv2.fillPoly(covered, [corners.astype(np.int32)], (_BY_A_CLUSTER,))
    return cv2.dilate(covered, DISC)


def _other(kind: OtherKind, cells: Array, possible: Array, sure: Array, tissue: Tissue) -> Other:
    def stored(xy: Array) -> Array:
        last = np.subtract(tissue.image.pixels.shape[::-1], 1)
        return np.clip(tissue.to_stored((xy + 0.5) * MAP_PX - 0.5), 0, last)

    corner = cells.min(axis=0)
    shape = np.zeros(np.ptp(cells, axis=0)[::-1] + 1, np.uint8)
    shape[tuple((cells - corner).T[::-1])] = 1
    (contour, *_), _ = cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = stored(cv2.approxPolyDP(contour, _OUTLINE_SLACK_CELLS, closed=True)[:, 0] + corner)
    x_px, y_px = stored(sure[np.square(sure - sure.mean(axis=0)).sum(axis=1).argmin()]).tolist()
    hull = cv2.convexHull(possible.astype(np.int32))[:, 0]
    size_mm = MAP_MM * max(float(np.linalg.norm(hull[:, None] - hull, axis=2).max()), 1)
    return Other(kind, x_px, y_px, size_mm, tuple(map(tuple, outline.tolist())))
