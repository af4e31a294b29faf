import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, kstest
from sklearn.metrics import roc_auc_score

from microcalc.errors import MicrocalcError
from microcalc.evaluation import Froc, HitRule, ImageScores, Roc, match, paired_test
from microcalc.records import Circle

MISS = -np.inf
# From the top: hit .9, false .8, hit .7, a hit tied with a false mark at .5, false .2.
BY_HAND = [
    ImageScores("a", [0.9, 0.5]),
    ImageScores("b", [0.7, MISS]),
    ImageScores("c", false_marks=[0.8, 0.2]),
    ImageScores("d", false_marks=[0.5]),
    ImageScores("e", false_marks=[]),
    ImageScores("e", false_marks=[]),
]
scores = st.lists(st.integers(-3, 5).map(float), max_size=4)


@pytest.mark.parametrize(
    ("rule", "found", "hits"),
    [
        ("either", [0.6, 0.7], [True, False, True]),
        ("circle", [MISS, 0.7], [False, False, True]),
        ("distance", [0.6, MISS], [True, False, False]),
    ],
)
def test_hit_rules(rule, found, hits):
    marks = [(115, 120, 0.6), (126, 100, 0.9), (500, 560, 0.7)]
    result = match(marks, [Circle(100, 100, 5), Circle(500, 500, 60)], 0.2, HitRule(rule))
    assert (result.cluster_scores.tolist(), result.hits.tolist()) == (found, hits)


@pytest.mark.parametrize(
    ("x_px", "owners", "rule", "hit"),
    [
        (200, [0, 0, 0], "wide", True),  # 5 mm of reach and 15 mm beyond are 100 pixels.
        (201, [0, 0, 0], "wide", False),
        (200, [0, 0, 1], "wide", False),
        (200, [0, 0, 0], "either", False),
    ],
)
def test_a_wide_mark_needs_three_of_its_own_calcifications_within_reach(x_px, owners, rule, hit):
    spots = [*zip([100, 110, 125], [100] * 3, owners, strict=True), (126, 100, 0)]
    marks = [(x_px, 100, 0.9), (900, 900, 0.8)]
    assert match(marks, [Circle(100, 100, 5)], 0.2, HitRule(rule), spots).hits.tolist() == [hit, 0]


def test_distance_follows_unequal_pixel_sizes():
    assert match([(40, 0, 1), (0, 40, 1)], [Circle(0, 0, 0)], (0.2, 0.1)).hits.tolist() == [1, 0]


def test_no_pixel_size_is_guessed():
    with pytest.raises(MicrocalcError, match="pixel size"):
        match([], [Circle(0, 0, 1)], None)


def test_froc_by_hand():
    froc = Froc(BY_HAND)
    assert froc.sensitivity([0, 0.24, 0.25, 0.5, 9]).tolist() == [0.25, 0.25, 0.5, 0.75, 0.75]
    _, false, found = froc.curve()
    assert false.tolist() == [0, 0.25, 0.25, 0.5, 0.75]
    assert found.tolist() == [0.25, 0.25, 0.5, 0.75, 0.75]


def test_summary_figures_by_hand():
    froc = Froc(BY_HAND)
    assert froc.mean_sensitivity([0, 0.25, 0.5, 9]) == (0.25 + 0.5 + 0.75 + 0.75) / 4
    # The steps are 0.25, 0.5 and 0.75 high, and begin at rates 0, 0.25 and 0.5.
    assert froc.partial_area(1) == 0.25 * 0.25 + 0.25 * 0.5 + 0.5 * 0.75
    assert froc.partial_area(0.4) == pytest.approx((0.25 * 0.25 + 0.15 * 0.5) / 0.4)
    assert np.isnan(Froc(BY_HAND, complete=False).partial_area(1))


@given(st.lists(st.tuples(scores, scores, st.integers(1, 3)), min_size=1, max_size=8))
def test_the_partial_area_is_that_under_the_steps(patients):
    froc = Froc(ImageScores(n, true, false) for n, (true, false, _) in enumerate(patients))
    weights = np.array([weight for *_, weight in patients])
    middles = (np.arange(2 * weights.sum()) + 0.5) / weights.sum()
    expected = froc.sensitivity(middles, weights).mean()
    assert froc.partial_area(2, weights) == pytest.approx(expected, nan_ok=True)


def two_detectors(random, lead=0):
    """They share how hard and how speckled each patient is, but not their scale of scores."""
    first, second = [], []
    for patient in range(40):
        true = random.normal(1.5) + random.normal(0, 0.7, 3 * (patient < 20))
        false = random.normal(size=random.poisson(random.exponential(3)))
        for images, scale, gain in (first, np.array, lead), (second, np.exp, 0):
            bias = random.normal(0, 0.5)
            seen = (scale(random.normal(each + bias, 0.5)) for each in (true + gain, false))
            images.append(ImageScores(patient, *seen))
    return Froc(first), Froc(second)


def summaries(froc, weights):
    return froc.mean_sensitivity(weights=weights), froc.partial_area(weights=weights)


def test_the_p_value_is_uniform_on_two_equal_detectors():
    random = np.random.default_rng(0)
    found = [paired_test(*two_detectors(random), summaries, 39, seed) for seed in range(200)]
    for p_values in np.transpose(found):
        assert kstest(p_values - 0.5 / 40, "uniform").pvalue > 0.01  # They come in 40 steps.
        assert (p_values <= 0.05).sum() <= binom.ppf(0.99, 200, 0.05)
    assert paired_test(*two_detectors(random, lead=1.5), summaries, 99) == pytest.approx(0.01)


def few_normals(random, with_clusters, normals):
    """Two equal detectors on unlike scales. Some normal patients are very speckled."""
    first, second = [], []
    for patient in range(with_clusters + normals):
        sick = patient < with_clusters
        true = random.normal(1.5) + random.normal(0, 0.7, 2)
        marks = true if sick else random.normal(size=random.poisson(random.exponential(5)))
        for images, scale in (first, np.array), (second, np.exp):
            seen = scale(random.normal(marks + random.normal(0, 0.5), 0.5))
            images.append(ImageScores(patient, seen) if sick else ImageScores(patient, (), seen))
    return Froc(first), Froc(second)


@pytest.mark.parametrize("sizes", [(60, 10), (100, 20)])
def test_p_values_and_intervals_hold_with_few_normals(sizes):
    def figures(froc, weights):
        return [*froc.sensitivity(weights=weights), froc.mean_sensitivity(weights=weights)]

    random, trials = np.random.default_rng(0), 150
    pairs = [few_normals(random, *sizes) for _ in range(trials)]
    small = np.array([paired_test(*pair, figures, 59, n) <= 0.05 for n, pair in enumerate(pairs)])
    assert small.sum(axis=0).max() <= binom.ppf(0.99, trials, 0.05)
    true = few_normals(random, 5000, 5000)[0].sensitivity()
    _, low, high = np.transpose([first.intervals(resamples=200) for first, _ in pairs], (2, 0, 1))
    assert np.isnan(low[:, 0]).all() == (sizes[1] < 20)
    assert ((true < low) | (high < true)).mean(axis=0).max() <= 0.1


@pytest.mark.parametrize("clusters_each", [1, 10])
def test_the_p_value_counts_patients_and_not_clusters(clusters_each):
    # Only swapping none of the four patients, or all, sets the detectors as far apart: 2 in 16.
    first, second = (
        Froc(ImageScores(n, [score] * clusters_each, []) for n in range(4)) for score in (1, MISS)
    )
    assert paired_test(first, second, summaries) == pytest.approx(2 / 16, abs=0.03)
    with pytest.raises(MicrocalcError, match="same images"):
        paired_test(first, Froc(BY_HAND), summaries)


def test_a_detector_does_not_differ_from_itself_on_another_scale():
    values, positive = np.array([0.1, 0.5, 0.5, 0.3, 0.9, 0.2]), [0, 1, 0, 1, 1, 0]
    first, second = (Roc(own, positive, "aabcde") for own in (values, 100 * values - 7))
    assert paired_test(first, second, Roc.area, 50) == 1


def test_no_figure_without_the_marks_for_it():
    np.testing.assert_equal(Froc(BY_HAND, complete=False).sensitivity([0.75, 0.8]), [0.75, np.nan])
    for images in BY_HAND[:2], BY_HAND[2:], []:
        assert np.isnan(Froc(images).intervals(resamples=5)).all()


def test_a_rate_is_not_lost_to_rounding():
    normals = [ImageScores(n, false_marks=[n]) for n in range(100)]
    assert Froc([ImageScores(0, [70.5]), *normals]).sensitivity([0.28, 0.29]).tolist() == [0, 1]


@given(st.lists(st.tuples(scores, st.none() | scores, st.integers(0, 3)), min_size=1, max_size=8))
def test_weighing_a_patient_is_repeating_her(patients):
    images = [ImageScores(n, true, false) for n, (true, false, _) in enumerate(patients)]
    weights = np.array([weight for *_, weight in patients])
    repeated = [image for image, n in zip(images, weights, strict=True) for _ in range(n)]
    np.testing.assert_equal(Froc(images).sensitivity(weights=weights), Froc(repeated).sensitivity())


@pytest.mark.parametrize("clusters_each", [1, 10])
def test_intervals_follow_patients_and_not_clusters(clusters_each):
    images = [ImageScores(n, [1 if n < 70 else MISS] * clusters_each, []) for n in range(100)]
    (figure,) = Froc(images).intervals([1], resamples=2000)
    assert figure == pytest.approx((0.7, *binom.ppf([0.025, 0.975], 100, 0.7) / 100), abs=0.011)


def test_finding_all_of_a_few_is_not_certainty():
    (figure,) = Froc([ImageScores(n, [1], []) for n in range(5)]).intervals([1])
    assert figure == pytest.approx((1, 0.478, 1), abs=0.001)


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.integers(1, 3)), max_size=20))
def test_roc_area_is_that_of_scikit_learn(rows):
    values, positive, weights = np.array([(1, True, 1), (2, False, 1), *rows]).T
    area = Roc(values, positive, range(len(values))).area(weights)
    assert area == pytest.approx(roc_auc_score(positive, values, sample_weight=weights))
