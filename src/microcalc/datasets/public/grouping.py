"""From single calcifications to the clusters that they form."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from microcalc.datasets.public.common import enclosing_circle
from microcalc.datasets.truth import FEWEST_IN_CLUSTER
from microcalc.geometry import Spacing
from microcalc.records import Circle, TrueCalcification

_LINK_MM = 5.0


def calcification_of(points_px: ArrayLike) -> TrueCalcification:
    """One or two points are a position, and more are an outline."""
    points = np.asarray(points_px, float)
    outline = tuple(map(tuple, points.round(2).tolist())) if len(points) > 2 else ()
    x_px, y_px = points.mean(axis=0).round(2).tolist()
    return TrueCalcification(x_px, y_px, outline=outline)


def with_groups(
    drawn: Sequence[Circle], calcifications: Sequence[TrueCalcification], spacing: Spacing
) -> tuple[Circle, ...]:
    """The drawn clusters, and then those among the calcifications that none of them holds."""
    from sklearn.cluster import DBSCAN

    places = np.reshape([(each.x_px, each.y_px) for each in calcifications], (-1, 2))
    for circle in drawn:
        places = places[np.hypot(*(places - (circle.x_px, circle.y_px)).T) > circle.radius_px]
    if len(places) < FEWEST_IN_CLUSTER:
        return tuple(drawn)
    chains = DBSCAN(eps=_LINK_MM, min_samples=1).fit_predict(places * spacing[::-1])
    large = np.flatnonzero(np.bincount(chains) >= FEWEST_IN_CLUSTER)
    return (*drawn, *(enclosing_circle(places[chains == chain]) for chain in large))
