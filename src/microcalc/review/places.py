"""Which of an image's findings lie at a place."""

from collections.abc import Iterable

import cv2
import numpy as np

from microcalc.geometry import Spacing
from microcalc.polygons import Outline
from microcalc.records import Circle, Cluster, Other
from microcalc.review.decisions import SAME_PLACE_MM, distance_mm

_BESIDE_MM = 1.0
"""How far outside the outline of an artery or an object a place may lie, and still be on it."""


def proposal_at(
    place: Circle | Cluster, proposals: Iterable[Cluster], spacing: Spacing
) -> Cluster | None:
    """The one centred there, or else the best that holds the place or would count as hitting it."""
    apart = [(distance_mm(place, each, spacing), each) for each in proposals]
    near = [(mm, each) for mm, each in apart if mm <= SAME_PLACE_MM or within(place, each.outline)]
    return max(near, key=lambda pair: (pair[0] == 0, pair[1].score))[1] if near else None


def other_at(place: Circle, others: Iterable[Other], spacing: Spacing) -> Other | None:
    margin_px = _BESIDE_MM / spacing.x_mm
    return next((each for each in others if within(place, each.outline, margin_px)), None)


def within(place: Circle | Cluster, outline: Outline, margin_px: float = 0) -> bool:
    if not outline:
        return False
    centre = float(place.x_px), float(place.y_px)
    return cv2.pointPolygonTest(np.array(outline, np.float32), centre, True) >= -margin_px
