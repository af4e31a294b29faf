"""The one place that decides whether a mark finds a true cluster."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from microcalc.errors import MicrocalcError
from microcalc.geometry import as_spacing
from microcalc.records import Array, Circle


@dataclass(frozen=True)
class HitRule:
    """A mark must lie in the true `circle`, within a `distance` of its centre, or `either`."""

    name: Literal["either", "circle", "distance"] = "either"
    distance_mm: float = 5.0

    def __post_init__(self) -> None:
        if self.name not in ("either", "circle", "distance"):
            raise MicrocalcError(f"the hit rule is either, circle or distance, not {self.name!r}")
        if not 0 < self.distance_mm < math.inf:
            raise MicrocalcError(f"the hit distance must be above 0 mm, not {self.distance_mm:g}")

    def __str__(self) -> str:
        circle, distance = "inside its circle", f"within {self.distance_mm:g} mm of its centre"
        place = {"either": f"{circle} or {distance}", "circle": circle, "distance": distance}
        return f"a mark finds a true cluster when it lies {place[self.name]}"


DEFAULT_RULE = HitRule()


class Match(NamedTuple):
    """How one image's marks meet its true clusters."""

    cluster_scores: Array
    """Per true cluster, the best score among the marks that find it; -inf if none does."""
    hits: Array
    """Per mark, whether it finds a cluster. Further marks on a cluster are not false."""


def match(
    marks: ArrayLike,
    clusters: Sequence[Circle],
    spacing_mm: float | tuple[float, float] | None,
    rule: HitRule = DEFAULT_RULE,
) -> Match:
    """Match rows of (x_px, y_px, score) to the true clusters. One mark can find several."""
    x_px, y_px, scores = np.asarray(marks, float).reshape(-1, 3).T
    truth = np.array([(c.x_px, c.y_px, c.radius_px) for c in clusters], float).reshape(-1, 3)
    across_px, down_px = x_px - truth[:, :1], y_px - truth[:, 1:2]
    finds = np.zeros(across_px.shape, bool)
    if rule.name != "distance":
        finds |= np.hypot(across_px, down_px) <= truth[:, 2:]
    if rule.name != "circle" and len(truth):
        if spacing_mm is None:
            raise MicrocalcError("the hit rule needs a pixel size; add spacing_mm to the truth")
        y_mm, x_mm = as_spacing(spacing_mm)
        finds |= np.hypot(across_px, down_px * (y_mm / x_mm)) <= rule.distance_mm / x_mm
    best = np.where(finds, scores, -np.inf).max(1, initial=-np.inf)
    return Match(best, finds.sum(0) > 0)
