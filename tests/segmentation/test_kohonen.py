"""The map, held to its update rule and to topology preservation."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

from microcalc.errors import MicrocalcError
from microcalc.segmentation import kmeans, som

SHEET = np.random.default_rng(0).random((4000, 2)) * [5, 8]
GRID = np.indices((5, 8)).reshape(2, -1).T


def topographic_error(units):
    """The share of points whose two nearest units are not neighbours on the grid."""
    first, second = cdist(SHEET, units).argsort(axis=1)[:, :2].T
    return np.mean(np.abs(GRID[first] - GRID[second]).max(axis=1) > 1)


@pytest.mark.parametrize("seed", range(5))
def test_neighbours_on_the_grid_are_neighbours_in_the_data(seed):
    units = som(SHEET, (5, 8), seed)
    assert topographic_error(units) < 0.1
    assert spearmanr(pdist(GRID), pdist(units)).statistic > 0.9


def test_it_is_the_neighbourhood_that_orders_the_map():
    assert topographic_error(som(SHEET, (5, 8), sigma=0)) > 0.5


def test_a_chain_sorts_itself_along_a_line():
    steps = np.diff(som(SHEET[:, :1].astype(np.float32), (1, 10)).ravel())
    assert (steps > 0).all() or (steps < 0).all()


def test_every_step_follows_kohonens_rule():
    point, start = np.array([[2.0, 3.0]]), SHEET[:40]
    expected = start.copy()
    for left in 1, 0.75, 0.5, 0.25:
        winner = cdist(point, expected).argmin()
        h = np.exp(-((GRID - GRID[winner]) ** 2).sum(axis=1) / (2 * (2 * left**3) ** 2))
        expected += 0.3 * left * h[:, None] * (point - expected)
    units = som(point, (5, 8), start=start, steps=4, learning_rate=0.3, sigma=2)
    np.testing.assert_allclose(units, expected, atol=1e-6)


def test_quantises_about_as_well_as_k_means():
    errors = [
        cdist(SHEET, units).min(axis=1).mean() for units in (som(SHEET, (5, 8)), kmeans(SHEET, 40))
    ]
    assert errors[0] < 1.03 * errors[1]


def test_the_seed_alone_decides_the_result():
    np.testing.assert_array_equal(som(SHEET, (2, 3)), som(SHEET, (2, 3), np.random.default_rng(0)))
    assert not np.array_equal(som(SHEET, (2, 3)), som(SHEET, (2, 3), 1))


def test_more_units_than_points():
    assert som([[1.0, 2.0]], (2, 2)).tolist() == [[1, 2]] * 4


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: som(SHEET, 6), "rows, columns"),
        (lambda: som(SHEET, (0, 3)), "at least 1"),
        (lambda: som(SHEET[:0], (2, 3)), "one point"),
        (lambda: som(SHEET, (2, 3), learning_rate=2), "learning_rate"),
        (lambda: som(SHEET, (2, 3), start=SHEET[:5]), r"shape \(6, 2\)"),
    ],
)
def test_a_wrong_call_names_its_cause(call, cause):
    with pytest.raises(MicrocalcError, match=cause):
        call()
