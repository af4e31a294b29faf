"""Which windows of a scene the picture network learns from."""

import zlib
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from microcalc.detection import Trace
from microcalc.detection.features.windows import BLOCK_PX, BRIGHTEST, MAP_PX, ZOOM, window
from microcalc.detection.maps import MAP_MM, Maps, cells_of, maps_of_all
from microcalc.detection.prepare import WORKING_MM
from microcalc.records import Array
from microcalc.training import labels
from microcalc.training.labels import ABSENT, PRESENT, SOMEWHERE, UNKNOWN, Discs
from microcalc.training.scenes import Scene

WINDOW_PX = 15 * BLOCK_PX
LEVELS = 127 / BRIGHTEST
"""Windows are kept as bytes, with so many levels to one unit of a picture."""

CELL_PIXELS = ZOOM * MAP_PX
"""The side of a map's cell, in the picture's pixels."""

_CHANCES = {"cluster": 1.0, "artery": 1.0, "coarse": 0.7, "foreign": 0.7, "tissue": 0.5}
_MOST_PLANTED = 8
_CELLS_A_FALSE_MARK, _MOST_FALSE_MARKS = 600, 4
_MOST_OF_A_REGION, _REGION_MM = 3, 15
_CROWD_MM, _APART_MM, _NEAR_MM = 2.0, 10.0, 6.0
_BRIGHT_HEIGHT = 14
"""Ligaments and skin of this height must be shown, or they would pass for wires."""
_BRIGHTEST_PIXELS, _VISIBLE = 12, 1.25
_OWN_HEIGHT, _OWN_MM = 9, 2.0


class Window(NamedTuple):
    """A square with one subject in its middle."""

    picture: Array
    maps: Array
    """The labels of each of the `MAPS`."""
    packed: bytes
    is_real: bool
    """Whether the subject is real, so that its label may be wrong."""

    @property
    def calcifications(self) -> Array:
        """The labels of the map of calcifications."""
        return np.frombuffer(zlib.decompress(self.packed), np.uint8).reshape(self.picture.shape)


class _Subject(NamedTuple):
    centre: Array
    is_real: bool
    discs: tuple[Discs, ...] = ()


def picture_examples(trace: Trace, scene: Scene, rng: Generator) -> list[Window]:
    """Windows on what was planted or labelled, and on the tissue that is most like a cluster.

    The trace's picture network chooses the places in real tissue. Without one, sharp peaks do.
    """
    tissue, network = scene.tissue, trace.model.picture
    maps = maps_of_all(tissue, network) if network else None
    if scene.case:
        subjects = [*_regions(trace, scene, maps)]
    else:
        subjects = [*islice(_planted(scene, rng), _MOST_PLANTED), *_tissue(trace, scene, maps, rng)]
    known, windows = labels.known_discs(scene, _own(trace, scene, maps)), []
    for centre, is_real, discs in subjects:
        corner = np.rint(centre - WINDOW_PX / 2 + rng.uniform(-2, 2, 2)).astype(int)
        picture = np.rint(LEVELS * window(tissue, corner, (WINDOW_PX, WINDOW_PX))).astype(np.int8)
        blank = UNKNOWN if scene.case else ABSENT
        coarse, fine = labels.drawn([*known, *discs], blank, corner, WINDOW_PX)
        # Nothing can be seen beyond the edge of the picture.
        is_blank = ~np.outer(picture.any(axis=1), picture.any(axis=0))
        fine[is_blank], coarse[:, is_blank[::CELL_PIXELS, ::CELL_PIXELS]] = UNKNOWN, UNKNOWN
        if is_real or not discs or _is_visible(picture[fine == PRESENT]):
            windows.append(Window(picture, coarse, zlib.compress(fine.data, 1), is_real))
    return windows


def _is_visible(calcified: Array) -> bool:
    """A rescan can wipe a faint cluster out, and it would then teach that plain tissue is one."""
    return bool(
        np.sort(calcified)[-_BRIGHTEST_PIXELS:].sum() > _BRIGHTEST_PIXELS * _VISIBLE * LEVELS
    )


def _planted(scene: Scene, rng: Generator) -> Iterator[_Subject]:
    for item in scene.planted:
        xy = scene.tissue.to_working(item.xy_px[scene.tissue.holds(item.xy_px)])
        if rng.random() >= _CHANCES.get(item.kind, 0) or not len(xy):
            continue
        if item.kind != "cluster":
            yield _Subject(rng.choice(xy), False)
        elif len(xy) > len(item.xy_px) / 2:
            tries = rng.choice(xy, 8)
            crowds = KDTree(xy).query_ball_point(tries, _NEAR_MM / WORKING_MM, return_length=True)
            discs = labels.cluster_discs(item, scene.tissue)
            yield _Subject(tries[crowds.argmax()], False, (discs,))


def _tissue(trace: Trace, scene: Scene, maps: Maps | None, rng: Generator) -> Iterator[_Subject]:
    """What is most like a cluster and is none, planted mimics included; and something bright."""
    clusters = [item for item in scene.planted if item.kind == "cluster"]
    places = _best_places(trace, maps, "cluster")
    places = places[scene.is_clear_of(clusters, places)]
    wanted = np.count_nonzero(scene.tissue.cells) / _CELLS_A_FALSE_MARK + rng.random()
    count = int(np.clip(wanted, not scene.planted, _MOST_FALSE_MARKS))
    bright = trace.candidates.xy[trace.candidates.heights[:, 0] > _BRIGHT_HEIGHT]
    bright = rng.permutation(bright[scene.is_clear_of(scene.planted, bright)])[:1]
    chosen = np.vstack([rng.permutation(places[: 2 * count - 1])[:count], bright])
    return map(_Subject, chosen, scene.is_clear_of(scene.planted, chosen).tolist())


def _regions(trace: Trace, scene: Scene, maps: Maps | None) -> Iterator[_Subject]:
    """A large region's windows lie where it is most like what it holds."""
    assert scene.case
    for name, circle in labels.regions(scene.case):
        discs = labels.circle_discs(name or "cluster", SOMEWHERE, circle, scene.tissue)
        places = _best_places(trace, maps, discs.map)
        places = places[np.hypot(*(places - discs.xy).T) * WORKING_MM <= discs.radii_mm]
        count = int(np.clip(2 * discs.radii_mm / _REGION_MM, 1, _MOST_OF_A_REGION))
        if len(places) == 0 and scene.tissue.holds(scene.tissue.to_stored(discs.xy)).all():
            places = discs.xy
        # Only the best place of a cluster is likely to hold it; an artery runs on.
        for place in places[: 1 if name == "cluster" else count]:
            yield _Subject(place, True, (discs,) if name else ())


def _best_places(trace: Trace, maps: Maps | None, name: str) -> Array:
    """The peaks of one map, best first, in working pixels."""
    if maps:
        odds = np.exp(np.minimum(getattr(maps, name), 30))
    else:
        odds = np.zeros(np.array(trace.tissue.pixels.shape) // MAP_PX + 1, np.float32)
        height, _, bulk, _ = trace.candidates.heights.T
        np.add.at(odds, cells_of(trace.candidates.xy), np.clip(height - bulk - 2.5, 0.01, 5))
    odds = cv2.GaussianBlur(odds, (0, 0), _CROWD_MM / MAP_MM, borderType=cv2.BORDER_CONSTANT)
    near = np.ones((round(_APART_MM / MAP_MM) | 1,) * 2, np.uint8)
    y, x = np.nonzero((odds == cv2.dilate(odds, near)) & (odds > 0))
    places: Array = (np.column_stack([x, y])[np.argsort(-odds[y, x])] + 0.5) * MAP_PX - 0.5
    return places[trace.tissue.holds(trace.tissue.to_stored(places))]


def _own(trace: Trace, scene: Scene, maps: Maps | None) -> list[Discs]:
    """Where the tissue may have an artery or something coarse of its own."""
    planted, discs = [item for item in scene.planted if item.kind != "strays"], []
    for name in "artery", "coarse":
        if maps:
            xy = (np.argwhere(getattr(maps, name) > 0)[:, ::-1] + 0.5) * MAP_PX - 0.5
        else:
            xy = trace.candidates.xy[trace.candidates.heights[:, 0] > _OWN_HEIGHT]
        discs.append(Discs(name, UNKNOWN, xy[scene.is_clear_of(planted, xy)], _OWN_MM))
    return discs
