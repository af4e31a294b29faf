"""Calibration, on made-up evidence whose true rates are known."""

import numpy as np
import pytest

from microcalc import MicrocalcError
from microcalc.models import Scale
from microcalc.training.scales import fit_scale, weighed


def site(rng, patients, shift=0.0):
    """Two images of each patient. One patient in twelve is speckled, with ten times the marks."""
    counts = np.where(rng.random(patients) < 1 / 12, 100, 10).repeat(2)
    return [rng.exponential(1.3, count) + shift for count in counts]


def fit(images, rng):
    return fit_scale(images, np.arange(len(images)) // 2, rng)


def rate(scale, images, min_score=0.8):
    return np.sum(scale.score(np.concatenate(images)) >= min_score) / len(images)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_score_gives_the_rate_of_false_marks_on_new_normals(rng):
    scale, fresh = fit(site(rng, 1000), rng), site(rng, 3000)
    for wanted in 0.1, 0.25, 1:
        assert rate(scale, fresh, 1 / (1 + wanted)) == pytest.approx(wanted, rel=0.2)


def test_one_normal_exam_in_ten_is_flagged_though_the_tail_is_heavy(rng):
    fitted, fresh = rng.exponential(size=(1000, 20)), rng.exponential(size=(20_000, 20))
    for images in fitted, fresh:  # One image in twelve has a mark like a real cluster.
        images[::12, 0] = 5 + rng.exponential(4, len(images[::12]))
    scale, exams = fit(fitted, rng), rng.permutation(fresh).reshape(-1, 4 * 20).max(axis=1)
    straight = scale.model_copy(update={"tail": 1})
    assert np.mean(straight.score(exams) >= 1 / 1.025) > 0.15
    assert np.mean(scale.score(exams) >= 1 / 1.025) == pytest.approx(0.1, abs=0.03)


def test_the_uncertainty_is_that_between_patients_not_images(rng):
    once = site(rng, 50)
    alone, copied = (fit_scale(once * n, list(range(100)) * n, rng) for n in (1, 4))
    errors = [np.divide(s.spreads, np.sqrt(s.normal_images))[:2] for s in (alone, copied)]
    assert errors[0] == pytest.approx(errors[1], rel=0.25)


def test_the_same_site_seldom_moves_a_scale(rng):
    old = fit(site(rng, 500), rng)
    assert sum(weighed(old, fit(site(rng, 35), rng)) == old for _ in range(20)) >= 18


@pytest.mark.parametrize("shift", [-2, 2])
def test_another_site_brings_the_rate_nearer_to_a_quarter(rng, shift):
    old, others = fit(site(rng, 500), rng), site(rng, 2000, shift)
    moved = [weighed(old, fit(site(rng, 35, shift), rng)) for _ in range(8)]
    misses = [abs(rate(scale, others) - 0.25) for scale in moved]
    assert np.mean(misses) < 0.7 * abs(rate(old, others) - 0.25)


def test_enough_patients_correct_even_a_small_difference(rng):
    new = fit(site(rng, 2000), rng)
    old = new.model_copy(update={"intercept": new.intercept + 0.4, "normal_images": 14})
    assert weighed(old, new).anchors == pytest.approx(new.anchors, abs=0.1)


def test_a_scale_of_unknown_worth_has_no_weight(rng):
    new = fit(site(rng, 10), rng)
    assert weighed(Scale(intercept=new.intercept, normal_images=100), new) == new


def test_images_without_a_proposal_count(rng):
    marked = site(rng, 50)
    scale = fit(marked + [np.empty(0)] * 900, rng)
    assert rate(scale, marked) == pytest.approx(2.5, rel=0.2)


def test_too_few_marks_are_refused(rng):
    with pytest.raises(MicrocalcError, match="add normal images"):
        fit([np.array([0.0]), np.array([1.0])], rng)
