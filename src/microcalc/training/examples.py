"""What each perceptron learns from a scene. The detector's own stages make the patterns."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from microcalc.detection import Trace
from microcalc.detection.classify import CALCIFICATION, MIMIC, TISSUE, Spots
from microcalc.detection.confirm import context_features
from microcalc.detection.refine import detail_features, worth_a_look
from microcalc.detection.segment import Candidates
from microcalc.evaluation import HitRule, match
from microcalc.records import Array, Case, Circle, Remark
from microcalc.training.scenes import Scene

Examples = tuple[Array, Array]
"""Patterns and their classes."""

UNSURE = -1

_TISSUE_KEPT, _MIMICS_KEPT = 0.4, 0.4
_ON_A_DISC_MM, _NEAR_A_DISC_MM = 0.2, 0.7
_WIDEST_DISC_MM, _LISTED_RADIUS_MM = 5.0, 0.1
_ON_A_CLUSTER_MM, _NEAR_A_CLUSTER_MM = 3.0, 6.0
_REJECTED_AS = {"artery": MIMIC, "coarse": MIMIC, "artefact": MIMIC, "nothing": TISSUE}
_MIMIC_HEIGHT = 0.5
"""A mark's circle holds tissue too. Its mimics have at least this share of its highest spot."""
_CLASSES = {"cluster": CALCIFICATION, "strays": CALCIFICATION}


def spot_examples(trace: Trace, scene: Scene, rng: Generator) -> Examples:
    labels = labels_of(trace.candidates, scene)
    kept = np.array([_TISSUE_KEPT, 1, _MIMICS_KEPT])[labels]
    known = (labels != UNSURE) & (rng.random(len(labels)) < kept)
    return trace.features[known], labels[known]


def detail_examples(trace: Trace, scene: Scene, rng: Generator) -> Examples:
    spots = worth_a_look(trace.classified)
    labels = labels_of(spots, scene)
    known = (labels != UNSURE) & scene.tissue.has_detail
    return detail_features(spots, scene.tissue)[known], labels[known]


def context_examples(trace: Trace, scene: Scene, rng: Generator) -> Examples:
    proposals = trace.grouped
    labels = proposal_labels(proposals.centres, proposals.evidence, scene)
    known = labels != UNSURE
    return context_features(proposals, scene.tissue)[known], labels[known]


def proposal_labels(centres: Array, evidence: Array, scene: Scene) -> Array:
    """Of proposals in order of merit. Only a cluster's first must be recognised, not its fringe."""
    xy_px, spacing_mm = scene.tissue.to_stored(centres), scene.tissue.image.spacing.x_mm
    if scene.case:
        labels = np.full(len(xy_px), UNSURE)
        marks, rule = np.column_stack([xy_px, evidence]), HitRule(distance_mm=_ON_A_CLUSTER_MM)
        labels[match(marks, scene.case.rejected, spacing_mm, rule).hits] = 0
        for circle in scene.case.clusters:
            hits = np.flatnonzero(match(marks, [circle], spacing_mm, rule).hits)
            labels[hits], labels[hits[:1]] = np.where(labels[hits] == 1, 1, UNSURE), 1
        return labels
    labels = np.zeros(len(xy_px), int)
    for cluster in (planted for planted in scene.planted if planted.kind == "cluster"):
        apart_mm = KDTree(cluster.xy_px).query(xy_px)[0] * spacing_mm
        labels[(apart_mm < _NEAR_A_CLUSTER_MM) & (labels == 0)] = UNSURE
        labels[np.flatnonzero(apart_mm < _ON_A_CLUSTER_MM)[:1]] = 1
    return labels


def labels_of(spots: Candidates | Spots, scene: Scene) -> Array:
    """Each spot's class, by a table's reasons and calcifications, or else by what was planted."""
    if scene.case:
        xy_px = scene.tissue.to_stored(spots.xy)
        labels = _reviewed_labels(xy_px, spots.heights[:, 0], scene.case)
        if listed := [(each.x_px, each.y_px) for each in scene.case.calcifications]:
            apart_mm = KDTree(listed).query(xy_px)[0] * scene.tissue.image.spacing.x_mm
            labels[apart_mm < _ON_A_DISC_MM + _LISTED_RADIUS_MM] = CALCIFICATION
        return labels
    return spot_labels(spots.xy, scene)


def _reasoned_rejections(case: Case) -> list[tuple[Circle, int]]:
    """The marks that were rejected with a reason, each with the class that its reason names."""
    reasons = ((circle, case.remarks.get(circle, Remark()).reason) for circle in case.rejected)
    return [(circle, _REJECTED_AS[reason]) for circle, reason in reasons if reason]


def _reviewed_labels(xy_px: Array, heights: Array, case: Case) -> Array:
    """Sure only inside a mark rejected with a reason, and outside every cluster."""

    def inside(circle: Circle) -> Array:
        within: Array = np.hypot(*(xy_px - (circle.x_px, circle.y_px)).T) <= circle.radius_px
        return within

    labels = np.full(len(xy_px), UNSURE)
    for circle, label in _reasoned_rejections(case):
        own = inside(circle)
        if label == MIMIC:
            own &= heights >= _MIMIC_HEIGHT * heights[own].max(initial=0)
        labels[own] = np.maximum(labels[own], label)  # Where marks overlap, a mimic stays one.
    for circle in case.clusters:
        labels[inside(circle)] = UNSURE
    return labels


def spot_labels(xy: Array, scene: Scene) -> Array:
    """Each candidate's class by the planted discs; unsure just beside one, or on two kinds."""
    to_mm = scene.tissue.image.spacing[::-1]
    xy_mm, gaps_mm = scene.tissue.to_stored(xy) * to_mm, np.full((MIMIC + 1, len(xy)), np.inf)
    for label in CALCIFICATION, MIMIC:
        items = [
            p for p in scene.planted if p.kind != "tissue" and _CLASSES.get(p.kind, MIMIC) == label
        ]
        if items:
            discs = KDTree(np.vstack([item.xy_px for item in items]) * to_mm)
            apart_mm, disc = discs.query(xy_mm, distance_upper_bound=_WIDEST_DISC_MM)
            gaps_mm[label] = apart_mm - np.hstack([*(item.radii_mm for item in items), 0])[disc]
    on = gaps_mm < _ON_A_DISC_MM
    clear = np.where(gaps_mm.min(axis=0) < _NEAR_A_DISC_MM, UNSURE, TISSUE)
    return np.where(on.sum(axis=0) == 1, on.argmax(axis=0), clear)
