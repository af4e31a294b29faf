"""Stage 9: turn marks, or a user's regions, into clusters in the stored image's pixels."""

from dataclasses import replace

import numpy as np

from microcalc.columns import MEASURE
from microcalc.detection.areas import Area
from microcalc.detection.extent import extent, polygon_around, spread
from microcalc.detection.members import Members, places_of
from microcalc.detection.merge import Marks
from microcalc.detection.prepare import Tissue
from microcalc.records import Array, Cluster


def describe(marks: Marks, members: list[Members], tissue: Tissue) -> tuple[Cluster, ...]:
    """A cluster for each mark."""
    return tuple(
        _cluster(centre, score, own, centre[None], tissue)
        for centre, score, own in zip(
            tissue.to_stored(marks.centres), marks.scores.tolist(), members, strict=True
        )
    )


def describe_region(area: Area, marks: Marks, members: Members, tissue: Tissue) -> Cluster:
    """It has the score of the best mark there. Without calcifications, it keeps its own place."""
    within = marks.owners[area.holds(tissue.to_stored(marks.parts))]
    score = float(marks.scores[within].max(initial=0))
    if members.counted:
        centre = places_of(members.counted).mean(axis=0)
        shown = centre[None]
    else:
        centre, shown = np.array(area.centre), area.hull
    return replace(_cluster(centre, score, members, shown, tissue), region=area.number)


def _cluster(
    centre: Array, score: float, members: Members, shown: Array, tissue: Tissue
) -> Cluster:
    """Its outline runs around its calcifications, and the points that are to be `shown`."""
    pixel_mm, counted = np.array(tissue.image.spacing[::-1]), members.counted
    weights = [weight for weight in members.weights if weight and counted]
    outlines_mm = [pixel_mm * each.outline for each in members.candidates[: len(weights)]]
    length_mm, width_mm, area_mm2 = spread(outlines_mm, weights)
    outline = polygon_around(np.concatenate([shown * pixel_mm, *outlines_mm[: len(counted)]]))
    x_px, y_px = centre.tolist()
    return Cluster(
        x_px,
        y_px,
        score=score,
        size_mm=length_mm,
        extent=extent(length_mm, width_mm, len(counted)),
        # As a table shows it, since a crop starts at its least x and y.
        outline=tuple(map(tuple, (outline / pixel_mm).round(MEASURE.decimals or 0).tolist())),
        calcifications=counted,
        area_mm2=area_mm2,
    )
