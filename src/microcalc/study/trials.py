"""One variant of the method on one draw of the regions, cross-validated by patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from microcalc.ammlp import Perceptron, train_by_epoch
from microcalc.detection.classify import (
    CALCIFICATION,
    MIMIC,
    Spots,
    odds_against_tissue,
    spot_features,
)
from microcalc.detection.enhance import enhance
from microcalc.detection.group import group
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.detection.segment import Candidates, segment
from microcalc.errors import MicrocalcError
from microcalc.evaluation import Roc
from microcalc.models import Stages
from microcalc.records import Array
from microcalc.study.config import Variant
from microcalc.study.regions import Region
from microcalc.training.examples import UNSURE, spot_labels

_REACHED_WITHIN_MM = 0.4


class Measures(NamedTuple):
    accuracy: float
    sensitivity: float
    specificity: float
    auc: float


@dataclass(frozen=True)
class Material:
    """What the stages before the network make of the regions. Learners share it."""

    regions: Sequence[Region]
    candidates: Sequence[Candidates]
    features: Sequence[Array]
    """Of each region's candidates."""
    patterns: Array
    """The features of the candidates in the seeded regions, with their `labels` and `folds`."""
    labels: Array
    folds: Array
    reached: float
    """The share of the planted lobes with a candidate on them."""


@dataclass(frozen=True)
class Trial:
    """Every score and figure comes from a network that has seen nothing of the patient."""

    region: Measures
    spot: Measures
    scores: Array
    flagged: Array
    curve: Array
    """The AUC of the spots after each epoch."""
    networks: Sequence[Perceptron]
    """One for each fold."""
    candidates_per_region: float
    reached: float
    training_spots: float
    """Per fold; fewer than the variant asks for if there are no more."""


def gather(regions: Sequence[Region], stages: Stages) -> Material:
    def look(tissue: Tissue) -> tuple[Candidates, Array]:
        candidates = segment(enhance(tissue, stages.enhancement), tissue, stages.segmentation)
        return candidates, spot_features(candidates.xy, tissue, stages.classification)

    parts = []
    for region in regions:
        if scene := region.seeded:
            found, features = look(scene.tissue)
            labels = spot_labels(found.xy, scene)
            known = labels != UNSURE
            lobes = np.vstack([p.xy_px for p in scene.planted if p.kind == "cluster"] or [[]])
            gaps_mm = KDTree(found.xy).query(lobes.reshape(-1, 2))[0] * WORKING_MM
            folds = np.full(known.sum(), region.place.fold)
            parts.append((features[known], labels[known], folds, gaps_mm))
    patterns, labels, folds, gaps_mm = map(np.concatenate, zip(*parts, strict=True))
    candidates, real = zip(*(look(region.tissue) for region in regions), strict=True)
    reached = float(np.mean(gaps_mm <= _REACHED_WITHIN_MM))
    return Material(regions, candidates, real, patterns, labels, folds, reached)


def run_trial(material: Material, variant: Variant, seed: int) -> Trial:
    """Raises `MicrocalcError` if there is nothing to learn from, or training diverges."""
    folds = np.array([region.place.fold for region in material.regions])
    positive = np.array([region.cluster is not None for region in material.regions])
    calcified = material.labels == CALCIFICATION
    scores, flagged = np.empty(len(folds)), np.empty(len(folds), bool)
    called = np.empty(len(calcified), bool)
    networks, curves, areas, sizes = [], [], [], []
    for fold in range(folds.max() + 1):
        tested, held_out = folds == fold, material.folds == fold
        if len(set(calcified[held_out])) < 2:
            raise MicrocalcError("a fold's candidates lack planted spots, or lack tissue")
        # Learners get the same spots, first weights and order, so their differences are paired.
        rng = np.random.default_rng([seed, fold, 1])
        start = Perceptron.random(
            (material.patterns.shape[1], *variant.learner.hidden, MIMIC + 1), rng.spawn(1)[0]
        )
        chosen = rng.permutation(np.flatnonzero(~held_out))[: variant.training_spots]
        lesson = material.patterns[chosen], material.labels[chosen]
        curve, exam = [], material.patterns[held_out]
        for network in train_by_epoch(*lesson, variant.learner, rng, start):
            probabilities = network.probabilities(exam)[:, CALCIFICATION]
            curve.append(_roc(probabilities, calcified[held_out]).area())
        called[held_out] = probabilities >= 0.5

        everyone = _region_scores(material, network, variant.stages)
        scores[tested] = everyone[tested]
        flagged[tested] = everyone[tested] >= best_threshold(everyone[~tested], positive[~tested])
        # Each fold's network scores on its own scale, so the areas are averaged, not pooled.
        areas.append(_roc(everyone[tested], positive[tested]).area())
        networks.append(network)
        curves.append(curve)
        sizes.append(len(chosen))
    mean_curve = np.mean(curves, axis=0)
    return Trial(
        measure(flagged, positive, float(np.mean(areas))),
        measure(called, calcified, float(mean_curve[-1])),
        scores,
        flagged,
        mean_curve,
        networks,
        float(np.mean([len(candidates.xy) for candidates in material.candidates])),
        material.reached,
        float(np.mean(sizes)),
    )


def measure(called: Array, positive: Array, auc: float) -> Measures:
    right = called == positive
    return Measures(
        *(float(part.mean()) for part in (right, right[positive], right[~positive])), auc
    )


def best_threshold(scores: Array, positive: Array) -> float:
    """Midway between the two scores where sensitivity plus specificity is greatest."""
    levels, false, true = _roc(scores, positive).curve()
    best = int(np.argmax(true - false))
    return float(levels[best : best + 2].mean())


def _region_scores(material: Material, network: Perceptron, stages: Stages) -> Array:
    """The greatest sum of the spots' probabilities under the grouping stage's Gaussian."""
    scores = []
    for candidates, features in zip(material.candidates, material.features, strict=True):
        spots = Spots(
            candidates.xy, candidates.heights, odds_against_tissue(network.logits(features))
        )
        scores.append(np.exp(group(spots, stages.grouping).evidence).max(initial=0))
    return np.array(scores)


def _roc(scores: Array, positive: Array) -> Roc:
    return Roc(scores, positive, patients=[0] * len(scores))
