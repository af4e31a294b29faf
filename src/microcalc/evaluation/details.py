"""The calcifications within a detector's marks, and the area that the marks cover.

They are most of a record, so they are read only for the images and the marks that need them.
"""

from collections.abc import Generator, Iterable, Sequence
from itertools import groupby
from operator import itemgetter

import cv2
import numpy as np

from microcalc.evaluation.marks import NO_DETAIL, Detail, Marked, Results
from microcalc.evaluation.matching import calcification_rows
from microcalc.geometry import Spacing
from microcalc.records import Array, Calcification, Cluster
from microcalc.results import Record

_TRIANGLE = 3


def read_details(results: Results, images: Iterable[Marked]) -> Generator[Detail, None, None]:
    """The detail of every mark, for each of these images in turn."""
    if not results.complete:
        yield from (image.detail for image in images)
        return
    with Record.open(results.folder) as record:
        for image in images:
            has_any = len(image.marks) or record.run.all_calcifications
            findings = record.findings(image.name) if has_any else None
            yield _detail(findings.proposals, findings.unassigned) if findings else NO_DETAIL


def read_areas(
    results: Results, spacings: dict[Marked, Spacing | None], min_score: float
) -> dict[Marked, Array]:
    """For each of these images, the square millimetres of its marks from `min_score` up."""
    if not results.complete:
        return {
            image: _areas_mm2(image.detail, spacing)[image.marks[:, 2] >= min_score]
            for image, spacing in spacings.items()
        }
    named, areas = {image.name: image for image in spacings}, dict.fromkeys(spacings, np.empty(0))
    with Record.open(results.folder) as record:
        for name, own in groupby(record.clusters(min_score), itemgetter(0)):
            if image := named.get(name):
                areas[image] = _areas_mm2(_detail([mark for *_, mark in own]), spacings[image])
    return areas


def _detail(
    proposals: Sequence[Cluster], unassigned: Sequence[Calcification] | None = None
) -> Detail:
    specks = [*(speck for mark in proposals for speck in mark.calcifications), *(unassigned or ())]
    unmarked = np.reshape([(speck.x_px, speck.y_px, -1) for speck in unassigned or ()], (-1, 3))
    return Detail(
        np.vstack([calcification_rows(proposals), unmarked]),
        np.array([speck.score for speck in specks]),
        [speck.outline for speck in specks],
        np.array([mark.area_mm2 or 0.0 for mark in proposals]),
        has_scattered=unassigned is not None,
    )


def _areas_mm2(detail: Detail, spacing: Spacing | None) -> Array:
    """The hit rule goes by a mark's calcifications, so it covers at least their convex hull."""
    areas, owners = detail.areas_mm2.copy(), detail.calcifications[:, 2].astype(int)
    for mark in np.flatnonzero(np.bincount(owners[owners >= 0]) >= _TRIANGLE):
        hull = cv2.convexHull(detail.calcifications[owners == mark, :2].astype(np.float32))
        pixel_mm2 = spacing.x_mm * spacing.y_mm if spacing else np.nan
        areas[mark] = np.fmax(areas[mark] or np.nan, cv2.contourArea(hull) * pixel_mm2)
    return areas
