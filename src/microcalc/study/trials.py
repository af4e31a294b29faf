"""One variant of the method on one draw of the regions, cross-validated by patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from microcalc.ammlp import Perceptron, train_by_epoch
from microcalc.detection import Trace
from microcalc.detection.classify import CALCIFICATION, MIMIC
from microcalc.detection.prepare import WORKING_MM
from microcalc.errors import MicrocalcError
from microcalc.evaluation import Roc
from microcalc.models import Model, Stages
from microcalc.records import Array
from microcalc.study.config import Variant
from microcalc.study.regions import Region
from microcalc.training.examples import UNSURE, spot_labels

_REACHED_WITHIN_MM = 0.4
_WATCHED_SPOTS = 2000


class Measures(NamedTuple):
    accuracy: float
    sensitivity: float
    specificity: float
    auc: float


class CandidateQuality(NamedTuple):
    """How good the candidates are, before any network sees them."""

    candidates: float
    """Per region."""
    reached: float
    """The share of the planted lobes with a candidate on them."""
    top_hat_auc: float
    """How well a candidate's height in the top-hat alone tells planted spots from tissue."""


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """What the stages before the network make of the regions. Learners share it."""

    regions: Sequence[Region]
    traces: Sequence[Trace]
    """One for each region."""
    patterns: Array
    """The features of the candidates in the seeded regions, with their `labels` and `folds`."""
    labels: Array
    folds: Array
    quality: CandidateQuality


@dataclass(frozen=True, kw_only=True)
class Trial:
    """Every score and figure comes from a network that has seen nothing of the patient."""

    region: Measures
    spot: Measures
    scores: Array
    called: Array
    """Whether each region was called positive."""
    curve: Array
    """The AUC of a sample of the spots after each epoch."""
    networks: Sequence[Perceptron]
    """One for each fold."""
    quality: CandidateQuality
    training_spots: float
    """Per fold; fewer than the variant asks for if there are no more."""


def prepare_regions(regions: Sequence[Region], stages: Stages) -> Prepared:
    model = Model(stages)
    parts = []
    for region in regions:
        if scene := region.seeded:
            trace = Trace(scene.tissue, model)
            found, features = trace.candidates, trace.features
            labels = spot_labels(found.xy, scene)
            known = labels != UNSURE
            lobes = [xy for p in scene.planted if p.kind == "cluster" for xy in p.xy_px]
            gaps_mm = KDTree(found.xy).query(np.reshape(lobes, (-1, 2)))[0] * WORKING_MM
            folds = np.full(known.sum(), region.place.fold)
            parts.append((features[known], labels[known], folds, found.heights[known, 0], gaps_mm))
    patterns, labels, folds, heights, gaps_mm = map(np.concatenate, zip(*parts, strict=True))
    traces = [Trace(region.tissue, model) for region in regions]
    quality = CandidateQuality(
        candidates=float(np.mean([len(trace.features) for trace in traces])),
        reached=float(np.mean(gaps_mm <= _REACHED_WITHIN_MM)),
        top_hat_auc=_roc(heights, labels == CALCIFICATION).area(),
    )
    return Prepared(
        regions=regions,
        traces=traces,
        patterns=patterns,
        labels=labels,
        folds=folds,
        quality=quality,
    )


def run_trial(prepared: Prepared, variant: Variant, seed: int) -> Trial:
    """Raises `MicrocalcError` if there is nothing to learn from, or training diverges."""
    folds = np.array([region.place.fold for region in prepared.regions])
    positive = np.array([region.cluster is not None for region in prepared.regions])
    calcified = prepared.labels == CALCIFICATION
    scores, called = np.empty(len(folds)), np.empty(len(folds), bool)
    probabilities = np.empty(len(calcified))
    learnt = [_learn(prepared, variant, seed, fold) for fold in range(folds.max() + 1)]
    networks, curves, sizes = zip(*learnt, strict=True)
    for fold, network in enumerate(networks):
        tested, held_out = folds == fold, prepared.folds == fold
        probabilities[held_out] = _probabilities(network, prepared.patterns[held_out])
        everyone = _region_scores(prepared, network)
        scores[tested] = everyone[tested]
        called[tested] = everyone[tested] >= best_threshold(everyone[~tested], positive[~tested])
    return Trial(
        region=measure(scores, called, positive, folds),
        spot=measure(probabilities, probabilities >= 0.5, calcified, prepared.folds),
        scores=scores,
        called=called,
        curve=np.mean(curves, axis=0),
        networks=networks,
        quality=prepared.quality,
        training_spots=float(np.mean(sizes)),
    )


def _learn(
    prepared: Prepared, variant: Variant, seed: int, fold: int
) -> tuple[Perceptron, list[float], int]:
    """A network trained on the other folds, its learning curve, and how many spots it had."""
    patterns, labels, held_out = prepared.patterns, prepared.labels, prepared.folds == fold
    if len(np.unique(labels[held_out] == CALCIFICATION)) < 2:
        raise MicrocalcError("a fold's candidates hold no planted spot, or nothing else")
    # Learners get the same spots, first weights and order, so their differences are paired.
    sampling, learning = np.random.default_rng([seed, fold, 1]).spawn(2)
    chosen = sample(labels, ~held_out, variant.training_spots, sampling)
    watched = sample(labels, held_out, _WATCHED_SPOTS, sampling)
    start = Perceptron.random((patterns.shape[1], *variant.learner.hidden, MIMIC + 1), learning)
    networks = [*train_by_epoch(patterns[chosen], labels[chosen], variant.learner, learning, start)]
    tested, calcified = patterns[watched], labels[watched] == CALCIFICATION
    curve = [_roc(_probabilities(network, tested), calcified).area() for network in networks]
    return networks[-1], curve, len(chosen)


def sample(labels: Array, among: Array, count: int, rng: Generator) -> Array:
    """Indices in which each class keeps its share, and is present however rare."""
    order = rng.permutation(np.flatnonzero(among))
    turns = np.empty(len(order))
    for label in np.unique(labels):
        members = labels[order] == label
        turns[members] = np.linspace(0, 1, members.sum(), endpoint=False)
    return order[np.argsort(turns, kind="stable")[:count]]


def measure(scores: Array, called: Array, positive: Array, folds: Array) -> Measures:
    # Each fold's network scores on its own scale, so the areas are averaged, not pooled.
    areas = [_roc(scores[folds == f], positive[folds == f]).area() for f in np.unique(folds)]
    right = called == positive
    return Measures(
        right.mean(), right[positive].mean(), right[~positive].mean(), float(np.mean(areas))
    )


def best_threshold(scores: Array, positive: Array) -> float:
    """Midway between the two scores where sensitivity plus specificity is greatest."""
    levels, false, true = _roc(scores, positive).curve()
    best = int(np.argmax(true - false))
    return float(levels[best : best + 2].mean())


def _region_scores(prepared: Prepared, network: Perceptron) -> Array:
    """The greatest sum of the spots' probabilities under the grouping stage's Gaussian."""
    proposals = (trace.classified_by(network).proposals for trace in prepared.traces)
    return np.array([np.exp(each.evidence).max(initial=0) for each in proposals])


def _probabilities(network: Perceptron, patterns: Array) -> Array:
    return network.probabilities(patterns)[:, CALCIFICATION]


def _roc(scores: Array, positive: Array) -> Roc:
    return Roc(scores, positive, patients=[0] * len(scores))
