"""The one place that decides whether a mark finds a true cluster."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from microcalc.errors import MicrocalcError
from microcalc.geometry import as_spacing
from microcalc.records import Array, Circle, Cluster

RuleName = Literal["wide", "either", "circle", "distance"]

_WIDE_MARK_MM = 15.0
_WIDE_MARK_CALCIFICATIONS = 3


@dataclass(frozen=True)
class HitRule:
    """When a mark finds a true cluster.

    Attributes:
        name: The mark's centre must lie in the true `circle`, within a `distance` of the true
            centre, or `either`. `wide` is `either`, but lets the centre lie up to 15 mm further out
            if three of the mark's calcifications are within that reach.
        distance_mm: That distance.

    Example:
        HitRule("distance", distance_mm=10)
    """

    name: RuleName = "wide"
    distance_mm: float = 5.0

    def __post_init__(self) -> None:
        if self.name not in (names := get_args(RuleName)):
            raise MicrocalcError(f"the hit rule is one of {', '.join(names)}, not {self.name!r}")
        if not 0 < self.distance_mm < math.inf:
            raise MicrocalcError(f"the hit distance must be above 0 mm, not {self.distance_mm:g}")

    def __str__(self) -> str:
        circle, distance = "inside its circle", f"within {self.distance_mm:g} mm of its centre"
        place = {
            "wide": f"{circle} or {distance}, or up to {_WIDE_MARK_MM:g} mm beyond with "
            f"{_WIDE_MARK_CALCIFICATIONS} of its calcifications within that reach",
            "either": f"{circle} or {distance}",
            "circle": circle,
            "distance": distance,
        }
        return f"a mark finds a true cluster when it lies {place[self.name]}"


DEFAULT_RULE = HitRule()


class Match(NamedTuple):
    """How one image's marks meet its true clusters.

    Attributes:
        cluster_scores: Per true cluster, the best score among the marks that find it, or -inf.
        hits: Per mark, whether it finds a cluster. Further marks on a cluster are not false.

    Example:
        cluster_scores, hits = match([(104, 98, 0.9)], [Circle(100, 100, 20)], 0.2)
    """

    cluster_scores: Array
    hits: Array


def match(
    marks: ArrayLike,
    clusters: Sequence[Circle],
    spacing_mm: float | tuple[float, float] | None,
    rule: HitRule = DEFAULT_RULE,
    calcifications: ArrayLike = (),
) -> Match:
    """Match one image's marks to its true clusters. One mark can find several.

    Args:
        marks: A row of (x_px, y_px, score) for each mark.
        clusters: The truth.
        spacing_mm: The pixel size, or the pair (between rows, between columns). Only the rule
            `circle` does without.
        rule: When a mark finds a cluster.
        calcifications: A row of (x_px, y_px, its mark's row number) for each calcification. A mark
            without any is judged by its centre alone.

    Example:
        match([(104, 98, 0.9)], [Circle(100, 100, 20)], spacing_mm=0.2).cluster_scores
    """
    marks, singles = (np.asarray(rows, float).reshape(-1, 3) for rows in (marks, calcifications))
    if spacing_mm is None and rule.name != "circle" and len(clusters):
        raise MicrocalcError("the hit rule needs a pixel size; add spacing_mm to the truth")
    y_mm, x_mm = as_spacing(math.nan if spacing_mm is None else spacing_mm)

    def within(points: Array, true: Circle, beyond_px: float = 0) -> Array:
        across, down = points[:, 0] - true.x_px, points[:, 1] - true.y_px
        inside = np.hypot(across, down) <= true.radius_px + beyond_px
        near = np.hypot(across, down * (y_mm / x_mm)) <= rule.distance_mm / x_mm + beyond_px
        reached: Array = (inside & (rule.name != "distance")) | (near & (rule.name != "circle"))
        return reached

    finds = np.zeros((len(clusters), len(marks)), bool)
    for found, true in zip(finds, clusters, strict=True):
        found |= within(marks, true)
        if rule.name == "wide":
            owners, counts = np.unique(singles[within(singles, true), 2], return_counts=True)
            covers = np.isin(np.arange(len(marks)), owners[counts >= _WIDE_MARK_CALCIFICATIONS])
            found |= covers & within(marks, true, _WIDE_MARK_MM / x_mm)
    return Match(np.where(finds, marks[:, 2], -np.inf).max(1, initial=-np.inf), finds.sum(0) > 0)


def match_proposals(
    proposals: Sequence[Cluster],
    clusters: Sequence[Circle],
    spacing_mm: float | tuple[float, float],
    rule: HitRule = DEFAULT_RULE,
) -> Match:
    """`match` for what the detector returns.

    Args:
        proposals: One image's `findings.proposals`, or just its `findings.clusters`.
        clusters: The truth.
        spacing_mm: The pixel size, or the pair (between rows, between columns).
        rule: When a mark finds a cluster.

    Example:
        image = microcalc.read("scan.dcm")
        match_proposals(microcalc.detect(image).proposals, [Circle(100, 100, 20)], image.spacing)
    """
    marks = [(mark.x_px, mark.y_px, mark.score) for mark in proposals]
    return match(marks, clusters, spacing_mm, rule, calcification_rows(proposals))


def calcification_rows(proposals: Sequence[Cluster]) -> Array:
    """The proposals' calcifications, as `match` takes them."""
    rows = [(s.x_px, s.y_px, n) for n, mark in enumerate(proposals) for s in mark.calcifications]
    return np.array(rows, float).reshape(-1, 3)
