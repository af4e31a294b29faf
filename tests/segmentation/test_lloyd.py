"""k-means and the search for the nearest prototype, held to scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from microcalc.errors import MicrocalcError
from microcalc.segmentation import kmeans, nearest

SKEWED = np.random.default_rng(0).gamma(2, size=(3000, 4))


def inertia(points, prototypes):
    return cdist(points, prototypes, "sqeuclidean").min(axis=1).sum()


@pytest.mark.parametrize("features", [1, 2, 4, 37])
@pytest.mark.parametrize("count", [0, 1, 1024, 2500])
def test_nearest_is_the_least_distance(count, features):
    rng = np.random.default_rng(0)
    # Small whole numbers make ties common, and the arithmetic exact.
    points, prototypes = (rng.integers(9, size=(n, features), dtype=np.uint8) for n in (count, 7))
    np.testing.assert_array_equal(
        nearest(points, prototypes), cdist(points, prototypes).argmin(axis=1)
    )


@pytest.mark.parametrize("features", [1, 4])
@pytest.mark.parametrize(
    ("tolerance", "iterations"), [(0, 1), (0, 5), (1e-2, 300), (1e-4, 300), (0, 300)]
)
def test_takes_scikit_learns_steps_from_the_same_start(features, tolerance, iterations):
    points = SKEWED[:, :features]
    stock = KMeans(6, init=points[:6], tol=tolerance, max_iter=iterations).fit(points)
    ours = kmeans(points, 6, start=points[:6], tolerance=tolerance, max_iterations=iterations)
    np.testing.assert_allclose(ours, stock.cluster_centers_, rtol=1e-9)
    np.testing.assert_array_equal(nearest(points, ours), stock.labels_)


def test_its_own_start_is_as_good_as_scikit_learns():
    points = SKEWED.astype(np.float32)
    ours = [inertia(points, kmeans(points, 6, seed)) for seed in range(20)]
    stock = [KMeans(6, random_state=seed).fit(points).inertia_ for seed in range(20)]
    assert np.mean(ours) < 1.01 * np.mean(stock)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_finds_a_small_far_cluster(offset):
    centres = np.array([[0, 0], [30, 0], [0, 30], [300, 300]]) + offset
    points, _ = make_blobs([2000, 2000, 2000, 5], centers=centres, random_state=0)
    for seed in range(5):
        assert cdist(centres, kmeans(points, 4, seed)).min(axis=1).max() < 1.5


def test_the_seed_alone_decides_the_result():
    np.testing.assert_array_equal(kmeans(SKEWED, 6), kmeans(SKEWED, 6, np.random.default_rng(0)))
    assert not np.array_equal(kmeans(SKEWED, 6), kmeans(SKEWED, 6, 1))


def test_fewer_distinct_points_than_classes():
    assert set(kmeans([[1.0], [1.0], [5.0], [5.0]], 3).ravel()) == {1, 5}
    assert kmeans(np.zeros((9, 2)), 3).tolist() == [[0, 0]] * 3


def test_a_prototype_without_points_stays_and_the_start_is_not_changed():
    start = np.array([[0.0], [100.0]])
    assert kmeans([[1.0], [3.0]], 2, start=start).tolist() == [[2], [100]]
    assert start.tolist() == [[0], [100]]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: kmeans([1.0, 2.0], 1), "n x d"),
        (lambda: kmeans([["a"]], 1), "numbers"),
        (lambda: kmeans([[1.0], [np.nan]], 1), "NaN"),
        (lambda: kmeans(SKEWED[:3], 4), "k must be"),
        (lambda: kmeans(SKEWED, 0), "k must be"),
        (lambda: kmeans(SKEWED, 3, start=SKEWED[:2]), r"shape \(3, 4\)"),
        (lambda: nearest(SKEWED, SKEWED[:2, :3]), r"shape \(2, 4\)"),
        (lambda: nearest(SKEWED, SKEWED[:0]), "prototypes"),
    ],
)
def test_a_wrong_call_names_its_cause(call, cause):
    with pytest.raises(MicrocalcError, match=cause):
        call()
