"""What the picture network should see in each cell of a scene, as far as that is known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from microcalc.detection.features.windows import MAP_PX, ZOOM
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.models.picture import MAPS
from microcalc.records import Array, Case, Circle, Remark
from microcalc.simulation import Planted
from microcalc.training.scenes import Scene

ABSENT, PRESENT, SOMEWHERE, UNKNOWN = range(4)
"""`SOMEWHERE` says that the thing lies in some of those cells, but not in which."""

CALCIFICATIONS = "calcifications"
_MAP_OF_REASON = {"artery": "artery", "coarse": "coarse", "artefact": "foreign"}
_CORE_MM, _FRINGE_MM = 1.2, 5.0
_OTHER_RIM_MM = 0.3
_LEAST_RADIUS_MM, _RIM_MM = 0.1, 0.2


class Discs(NamedTuple):
    """A label for some discs of one of the `MAPS`, or of that of `CALCIFICATIONS`."""

    map: str
    label: int
    xy: Array
    """In working pixels."""
    radii_mm: Array | float


def known_discs(scene: Scene, own: Sequence[Discs]) -> list[Discs]:
    """The labels of a scene, each over those before it.

    Args:
        own: Where the tissue may have an artery or something coarse that nobody has labelled.
    """
    if scene.case:
        return [*_real(scene.case, scene.tissue), *own]
    discs = [each for item in scene.planted for each in _planted(item, scene.tissue)]
    return [*own, *sorted(discs, key=lambda each: each.label == PRESENT)]


def regions(case: Case) -> Iterator[tuple[str | None, Circle]]:
    """Each labelled circle, with the map of what lies somewhere in it."""
    for circle in case.rejected:
        yield _MAP_OF_REASON.get(case.remarks.get(circle, Remark()).reason), circle
    for circle in case.clusters:
        yield "cluster", circle


def circle_discs(name: str, label: int, circle: Circle, tissue: Tissue) -> Discs:
    xy = tissue.to_working(np.array([[circle.x_px, circle.y_px]]))
    return Discs(name, label, xy, max(circle.radius_px * tissue.image.spacing.x_mm, _CORE_MM))


def cluster_discs(cluster: Planted, tissue: Tissue) -> Discs:
    return Discs("cluster", SOMEWHERE, tissue.to_working(cluster.xy_px), _CORE_MM)


def drawn(discs: Sequence[Discs], blank: int, corner: Array, side_px: int) -> tuple[Array, Array]:
    """A window's labels: those of the `MAPS`, and the finer ones of single calcifications."""
    maps = np.full((len(MAPS), side_px // MAP_PX, side_px // MAP_PX), blank, np.uint8)
    fine = np.full((ZOOM * side_px, ZOOM * side_px), blank, np.uint8)
    grids, bits = {**dict(zip(MAPS, maps, strict=True)), CALCIFICATIONS: fine}, 4
    for name, label, xy, radii_mm in discs:
        rows = np.empty((len(xy), 3))
        rows[:, :2], rows[:, 2] = xy - corner + 0.5, radii_mm / WORKING_MM
        rows = rows[np.abs(rows[:, :2] - side_px / 2).max(axis=1) < side_px / 2 + rows[:, 2]]
        cells = rows * len(grids[name]) / side_px - (0.5, 0.5, 0)
        for x, y, radius in np.rint(cells * 2**bits).astype(int).tolist():
            cv2.circle(grids[name], (x, y), radius, (label,), cv2.FILLED, shift=bits)
    return maps, fine


def _planted(item: Planted, tissue: Tissue) -> Iterator[Discs]:
    xy = tissue.to_working(item.xy_px)
    if item.kind == "cluster":
        yield Discs("cluster", UNKNOWN, xy, _FRINGE_MM)
    if item.kind in ("cluster", "strays"):
        yield from _calcifications(xy, item.radii_mm)
    elif item.kind != "tissue":
        yield Discs(item.kind, PRESENT, xy, item.radii_mm + _OTHER_RIM_MM)


def _real(case: Case, tissue: Tissue) -> Iterator[Discs]:
    for name, circle in regions(case):
        is_explained = name or case.remarks.get(circle, Remark()).reason
        for each in (*MAPS, CALCIFICATIONS) if is_explained else ["cluster"]:
            is_there = each == name or (each, name) == (CALCIFICATIONS, "cluster")
            yield circle_discs(each, UNKNOWN if is_there else ABSENT, circle, tissue)
    xy_px = np.reshape([(each.x_px, each.y_px) for each in case.calcifications], (-1, 2))
    yield from _calcifications(tissue.to_working(xy_px), np.zeros(len(xy_px)))


def _calcifications(xy: Array, radii_mm: Array) -> Iterator[Discs]:
    radii_mm = np.maximum(radii_mm, _LEAST_RADIUS_MM)
    yield Discs(CALCIFICATIONS, UNKNOWN, xy, radii_mm + _RIM_MM)
    yield Discs(CALCIFICATIONS, PRESENT, xy, radii_mm)
