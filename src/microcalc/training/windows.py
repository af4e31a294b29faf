"""What the picture network learns from a scene: windows, and what lies where in them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from microcalc.detection import Trace
from microcalc.detection.features.windows import BLOCK_PX, BRIGHTEST, MAP_PX, ZOOM, picture
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.records import Array
from microcalc.simulation import Planted
from microcalc.training.scenes import Scene

WINDOW_PX = 15 * BLOCK_PX
LEVELS = 127 / BRIGHTEST
"""Windows are kept as bytes, with so many levels to one unit of a picture."""
PART_PX = MAP_PX // 2
BITS = {"cluster": 1, "strays": 1, "artery": 2, "coarse": 4, "foreign": 8}
UNKNOWN = 16
FRINGE = 255

_CORE_MM, _FRINGE_MM = 1.2, 5.0
_TELLING_SHARE, _TELLING_CELLS = 0.7, 80
_MOST_WINDOWS, _MOST_FALSE_MARKS, _FALSE_EVIDENCE = 10, 2, 0.0
_BRIGHT_HEIGHT = 14
"""Ligaments and skin of this height must be shown, or they would pass for wires."""
_JITTER_MM = 7.0
_OWN_HEIGHT, _OWN_REACH_MM = 8, 3.0
_CHANCES = {"cluster": 1.0, "artery": 1.0, "coarse": 0.7, "foreign": 0.7, "tissue": 0.5}


class Windows(NamedTuple):
    pictures: Array
    parts: Array
    """In cells of `PART_PX`, the `BITS` of what is there, and `UNKNOWN` beside what was before."""
    clusters: Array
    """In cells of `MAP_PX`, a number on each cluster, `FRINGE` around it, and 0 far from any."""


def picture_examples(trace: Trace, scene: Scene, rng: Generator) -> Windows:
    """Windows on what was planted, and on the tissue that is most like it."""
    tissue = scene.tissue
    size = np.maximum(tissue.pixels.shape, WINDOW_PX)[::-1]
    planted = [item for item in scene.planted if item.kind != "strays"]
    centres = [
        tissue.to_working(item.xy_px[rng.integers(len(item.xy_px))])
        for item in planted
        if rng.random() < _CHANCES[item.kind]
    ]
    proposals = trace.grouped
    false = _clear_of(planted, proposals.centres, tissue) & (proposals.evidence > _FALSE_EVIDENCE)
    bright = proposals.spots.xy[proposals.spots.heights[:, 0] > _BRIGHT_HEIGHT]
    centres = [
        *rng.permutation(proposals.centres[false])[:_MOST_FALSE_MARKS],
        *rng.permutation(bright[_clear_of(planted, bright, tissue)])[:1],
        *rng.permutation(centres),
    ][:_MOST_WINDOWS]
    places = np.reshape(centres, (-1, 2))
    places = places + rng.uniform(-1, 1, places.shape) * _JITTER_MM / WORKING_MM
    corners = np.clip(places - WINDOW_PX / 2, 0, size - WINDOW_PX).astype(int) // MAP_PX * MAP_PX

    parts, clusters = _parts(trace, scene.planted, size), _clusters(tissue, planted, size)
    windows = Windows(
        np.empty((len(corners), *[ZOOM * WINDOW_PX] * 2), np.int8),
        *(np.empty((len(corners), *[WINDOW_PX // px] * 2), np.uint8) for px in (PART_PX, MAP_PX)),
    )
    for i, corner in enumerate(corners):
        left, top = corner.tolist()
        windows.pictures[i] = np.rint(LEVELS * picture(tissue, left, top, WINDOW_PX, WINDOW_PX))
        windows.parts[i] = _cut(parts, corner, PART_PX)
        windows.clusters[i] = _telling(_cut(clusters, corner, MAP_PX), clusters)
    return windows


def _clear_of(planted: Sequence[Planted], xy: Array, tissue: Tissue) -> Array:
    discs = np.vstack([np.empty((0, 2)), *(item.xy_px[::2] for item in planted)])
    clear: Array = KDTree(tissue.to_working(discs)).query(xy)[0] * WORKING_MM > _FRINGE_MM
    return clear


def _parts(trace: Trace, planted: Sequence[Planted], size: Array) -> Array:
    tissue, spots = trace.tissue, trace.grouped.spots
    # A normal image may have arteries and coarse calcifications of its own.
    own = spots.xy[(spots.probabilities[:, 1] > 0.5) & (spots.heights[:, 0] > _OWN_HEIGHT)]
    own = own[_clear_of([item for item in planted if item.kind != "strays"], own, tissue)]
    parts = UNKNOWN * _discs(own, _OWN_REACH_MM, size, PART_PX)
    for item in planted:
        if item.kind in BITS:
            xy = tissue.to_working(item.xy_px)
            parts |= BITS[item.kind] * _discs(xy, item.radii_mm + 0.1, size, PART_PX)
    return parts


def _clusters(tissue: Tissue, planted: Sequence[Planted], size: Array) -> Array:
    places = [tissue.to_working(item.xy_px) for item in planted if item.kind == "cluster"]
    clusters = FRINGE * _discs(np.vstack([np.empty((0, 2)), *places]), _FRINGE_MM, size, MAP_PX)
    for number, xy in enumerate(places[: FRINGE - 1], 1):
        clusters[_discs(xy, _CORE_MM, size, MAP_PX) > 0] = number
    return clusters


def _telling(window: Array, whole: Array) -> Array:
    """A cluster of which the window shows too little need not be recognised."""
    shown, total = (np.bincount(cells.ravel(), minlength=FRINGE + 1) for cells in (window, whole))
    enough = shown >= np.minimum(_TELLING_SHARE * total, _TELLING_CELLS)
    return np.where(enough[window] | (window == 0), window, FRINGE)


def _discs(xy: Array, radii_mm: Array | float, size: Array, cell_px: int) -> Array:
    """A grid of cells over so many working pixels, which is 1 on these discs."""
    grid, bits = np.zeros(size[::-1] // cell_px + 1, np.uint8), 4
    discs = np.empty((len(xy), 3))
    discs[:, :2], discs[:, 2] = (xy + 0.5) / cell_px - 0.5, radii_mm / WORKING_MM / cell_px
    for x, y, radius in np.rint(discs * 2**bits).astype(int).tolist():
        cv2.circle(grid, (x, y), radius, (1,), cv2.FILLED, shift=bits)
    return grid


def _cut(grid: Array, corner: Array, cell_px: int) -> Array:
    (left, top), side = corner // cell_px, WINDOW_PX // cell_px
    return grid[top : top + side, left : left + side]
