"""What each network learns from a scene. The detector's own stages make the patterns."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from microcalc.detection.classify import (
    CALCIFICATION,
    MIMIC,
    TISSUE,
    Spots,
    classify,
    spot_features,
)
from microcalc.detection.confirm import context_features
from microcalc.detection.enhance import enhance
from microcalc.detection.group import group
from microcalc.detection.prepare import Tissue
from microcalc.detection.refine import detail_features, refine, worth_a_look
from microcalc.detection.segment import Candidates, segment
from microcalc.evaluation import HitRule, match
from microcalc.models import Model, Stages
from microcalc.records import Array
from microcalc.training.scenes import Examples, Scene

UNSURE = -1

_TISSUE_KEPT = 0.4
_ON_A_LOBE_MM, _NEAR_A_LOBE_MM = 0.2, 0.7
_ON_A_CLUSTER_MM, _NEAR_A_CLUSTER_MM = 3.0, 6.0


def spot_examples(stages: Stages, scene: Scene, rng: Generator) -> Examples:
    xy = find_candidates(scene.tissue, stages).xy
    labels = spot_labels(xy, scene)
    labels[(labels == TISSUE) & (rng.random(len(xy)) > _TISSUE_KEPT)] = UNSURE
    known = labels != UNSURE
    return spot_features(xy[known], scene.tissue, stages.classification), labels[known]


def detail_examples(model: Model, scene: Scene, rng: Generator) -> Examples:
    spots = worth_a_look(_spots(scene.tissue, model))
    labels = spot_labels(spots.xy, scene)
    known = np.flatnonzero(labels != UNSURE)
    return detail_features(spots[known], scene.tissue), labels[known]


def context_examples(model: Model, scene: Scene, rng: Generator) -> Examples:
    tissue = scene.tissue
    proposals = group(refine(_spots(tissue, model), tissue, model.detail), model.stages.grouping)
    xy_px = tissue.to_stored(proposals.centres)
    if scene.case:
        labels = np.full(len(xy_px), UNSURE)
        marks, spacing_mm = np.column_stack([xy_px, proposals.evidence]), tissue.image.spacing.x_mm
        rule = HitRule(distance_mm=_ON_A_CLUSTER_MM)
        labels[match(marks, scene.case.rejected, spacing_mm, rule).hits] = 0
        labels[match(marks, scene.case.clusters, spacing_mm, rule).hits] = 1
    else:
        clusters = [planted for planted in scene.planted if planted.kind == "cluster"]
        labels = np.zeros(len(xy_px), int)
        for cluster in clusters:
            apart_px = np.linalg.norm(xy_px[:, None] - cluster.xy_px, axis=2).min(axis=1)
            apart_mm = apart_px * tissue.image.spacing.x_mm
            labels[apart_mm < _NEAR_A_CLUSTER_MM] = UNSURE
            # Only a cluster's strongest proposal has to be recognised; the others are its fringe.
            labels[np.flatnonzero(apart_mm < _ON_A_CLUSTER_MM)[:1]] = 1
    known = labels != UNSURE
    return context_features(proposals, tissue)[known], labels[known]


def spot_labels(xy: Array, scene: Scene) -> Array:
    """Each candidate's class by the nearest planted lobe; unsure just beside one."""
    labels = np.full(len(xy), TISSUE)
    if not scene.planted:
        return labels
    to_mm = scene.tissue.image.spacing[::-1]
    lobes = KDTree(np.vstack([planted.xy_px for planted in scene.planted]) * to_mm)
    sigmas_mm = np.concatenate([planted.sigmas_mm for planted in scene.planted])
    kinds = np.concatenate(
        [[MIMIC if p.kind == "mimic" else CALCIFICATION] * len(p.xy_px) for p in scene.planted]
    )
    apart_mm, lobe = lobes.query(scene.tissue.to_stored(xy) * to_mm)
    apart_mm -= sigmas_mm[lobe]
    labels[apart_mm < _NEAR_A_LOBE_MM] = UNSURE
    return np.where(apart_mm < _ON_A_LOBE_MM, kinds[lobe], labels)


def find_candidates(tissue: Tissue, stages: Stages) -> Candidates:
    return segment(enhance(tissue, stages.enhancement), tissue, stages.segmentation)


def _spots(tissue: Tissue, model: Model) -> Spots:
    candidates = find_candidates(tissue, model.stages)
    return classify(candidates, tissue, model.stages.classification, model.classifier)
