"""Fitting the weights that join the context and picture networks' verdicts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from microcalc.ammlp import Perceptron
from microcalc.detection import Trace
from microcalc.detection.examine import join_features
from microcalc.models import Model
from microcalc.records import OtherKind
from microcalc.training.config import Config
from microcalc.training.data import TrainingData
from microcalc.training.examples import UNSURE, Examples, proposal_labels
from microcalc.training.scenes import Scene
from microcalc.training.sources import Source, unseen

_SCENES_SHARE = 0.1
"""Of the context network's scenes."""
_MIMICS_KEPT = 0.05
"""Of the false proposals on planted mimics, which are far rarer in life than in a scene."""
_FEWEST_OF_A_CLASS = 100


def with_joins(
    model: Model, left_out: Sequence[tuple[Model, list[Source]]], config: Config, rng: Generator
) -> list[Model]:
    """The `model` and then its stand-ins, each with a fitted join.

    The picture network looks better than it is on its own images. So the examples come from the
    stand-ins, on the images `left_out` of each, and those have no say in that one's join.
    """
    parts = [_examples(other, sources, config, rng) for other, sources in left_out]
    models = [model, *(other for other, _ in left_out)]
    joins = [
        _fit([each for number, part in enumerate(parts, 1) if number != own for each in part])
        for own in range(len(models))
    ]
    # The stand-ins calibrate the model, so its evidence must be of the same kind as theirs.
    return [replace(m, join=j if all(joins) else None) for m, j in zip(models, joins, strict=True)]


def _examples(
    model: Model, sources: Sequence[Source], config: Config, rng: Generator
) -> list[Examples]:
    data = TrainingData.of(unseen(sources, model), config)
    if not data.simulator.backgrounds:
        return []

    def extract(scene: Scene, rng: Generator) -> Examples:
        trace = Trace(scene.tissue, model)
        assert trace.maps
        order = np.argsort(-trace.proposals.evidence)
        best_first = trace.maps.seen(trace.confirmed)[order]
        labels = proposal_labels(best_first.centres, best_first.evidence, scene)
        mimics = [item for item in scene.planted if item.kind in get_args(OtherKind)]
        is_usual = scene.is_clear_of(mimics, best_first.centres) | (labels == 1)
        known = (labels != UNSURE) & (is_usual | (rng.random(len(labels)) < _MIMICS_KEPT))
        return join_features(best_first, scene.tissue, trace.maps)[known], labels[known]

    scenes = round(_SCENES_SHARE * config.context.scenes)
    return data.taught_by(model.picture).patterns(extract, scenes, rng)


def _fit(examples: Sequence[Examples]) -> Perceptron | None:
    """A logistic regression. With too few examples there is none, and the plain mean counts."""
    labels = np.concatenate([np.empty(0, int), *(labels for _, labels in examples)])
    if np.bincount(labels, minlength=2).min() < _FEWEST_OF_A_CLASS:
        return None
    features = np.vstack([features for features, _ in examples])
    fitted = LogisticRegression(fit_intercept=False, max_iter=1000).fit(features, labels)
    return Perceptron((fitted.coef_.T,), (np.zeros(1, np.float32),))
