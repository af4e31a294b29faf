from dataclasses import replace

import numpy as np
import pytest

from microcalc.datasets import read_truth
from microcalc.study import Config, Learner
from microcalc.study.regions import draw_regions
from microcalc.study.trials import best_threshold, prepare_regions, run_trial, sample
from microcalc.training.folds import split
from microcalc.training.sources import survey

CONFIG = Config(folds=2, training_spots=(500,), learners=(Learner(name="quick", epochs=3),))


@pytest.fixture(scope="module")
def sources(truth):
    return survey(read_truth(truth)[:-1])


def test_a_folds_own_labels_touch_neither_its_scores_nor_its_threshold(sources):
    regions = draw_regions(split(sources, 2, 0), CONFIG, np.random.default_rng(0))
    prepared = prepare_regions(regions, CONFIG.stages)
    circle = next(region.cluster for region in regions if region.cluster)
    lies = replace(
        prepared,
        labels=np.where(prepared.folds == 0, 1 - prepared.labels, prepared.labels),
        regions=[
            r if r.place.fold else replace(r, cluster=None if r.cluster else circle)
            for r in regions
        ],
    )
    honest, misled = (run_trial(each, CONFIG.reference, 0) for each in (prepared, lies))
    own = np.array([region.place.fold == 0 for region in regions])
    assert np.array_equal(honest.scores[own], misled.scores[own])
    assert np.array_equal(honest.called[own], misled.called[own])
    assert not np.allclose(honest.scores[~own], misled.scores[~own])


def test_a_region_is_no_larger_than_the_breast(sources):
    config = CONFIG.model_copy(update={"region_px": 5000})
    (region,) = draw_regions([sources[:1]], config, np.random.default_rng(0))
    (left, top), (circle,) = region.place.corner_px, sources[0].case.clusters
    assert max(region.tissue.pixels.shape) < 900
    assert (left + region.cluster.x_px, top + region.cluster.y_px) == pytest.approx(
        (circle.x_px, circle.y_px)
    )


def test_the_threshold_lies_midway_in_the_best_gap():
    scores, positive = np.array([9, 7, 6, 2, 1, 0.0]), np.array([1, 0, 1, 0, 0, 0], bool)
    assert best_threshold(scores, positive) == 4


@pytest.mark.parametrize(("count", "rare"), [(5, 1), (100, 2), (500, 10), (9999, 20)])
def test_a_sample_keeps_the_rare_class(count, rare):
    labels, among = (np.arange(2000) % 50 == 0).astype(int), np.arange(2000) >= 1000
    chosen = sample(labels, among, count, np.random.default_rng(0))
    assert among[chosen].all() and len(set(chosen)) == min(count, 1000)
    assert labels[chosen].sum() == rare
