import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microcalc.models import Scale
from microcalc.models.calibration import ANCHOR_RATES

tails = st.floats(0.05, 1)


@given(st.floats(-500, 500), st.floats(0.01, 10), tails)
def test_scores_rise_strictly_and_stay_inside_zero_to_one(evidence, step, tail):
    scale = Scale(intercept=1, slope=0.7, tail=tail)
    low, high = scale.score(np.array([evidence, evidence + step]))
    assert 0 < low < high < 1


@given(st.floats(-20, 20), tails)
def test_a_tail_takes_no_mark_away_at_the_default_threshold(evidence, tail):
    plain, tailed = (Scale(intercept=1, tail=t).score(np.array([evidence])) for t in (1, tail))
    assert tailed == plain if plain < 0.8 else 0.8 <= tailed <= plain


@given(st.floats(-9, 9), st.floats(0.1, 9), tails)
def test_a_scale_is_fixed_by_its_anchors(intercept, slope, tail):
    scale = Scale(intercept=intercept, slope=slope, tail=tail)
    assert 1 / scale.score(scale.anchors) - 1 == pytest.approx(ANCHOR_RATES)
    again = Scale.through(scale.anchors, 9, np.ones(3))
    assert (again.intercept, again.slope, again.tail) == pytest.approx(
        (intercept, slope, tail), abs=1e-6
    )
