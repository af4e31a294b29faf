import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microcalc import MicrocalcError
from microcalc.models import Scale


def test_a_score_gives_the_rate_of_false_marks_on_new_normals():
    rng, images = np.random.default_rng(0), 2000
    fitted, fresh = rng.exponential(1.7, (2, 10 * images)) - 8
    scores = Scale.fit(fitted, images).score(fresh)
    for rate in 0.1, 0.25, 1:
        assert np.sum(scores >= 1 / (1 + rate)) / images == pytest.approx(rate, rel=0.15)


@given(st.floats(-500, 500), st.floats(0.01, 10))
def test_scores_rise_strictly_and_stay_inside_zero_to_one(evidence, step):
    low, high = Scale(intercept=1, slope=0.7).score(np.array([evidence, evidence + step]))
    assert 0 < low < high < 1


def test_too_few_marks_are_refused():
    with pytest.raises(MicrocalcError, match="add normal images"):
        Scale.fit(np.array([0.0, 1.0]), 2)
