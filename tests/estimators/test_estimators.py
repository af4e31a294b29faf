import runpy
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from microcalc import AMMLPClassifier, SelfOrganizingMap
from microcalc.ammlp import Settings


@parametrize_with_checks(
    [AMMLPClassifier(), AMMLPClassifier(metaplasticity="posterior"), SelfOrganizingMap()]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_classifier_offers_every_setting():
    assert asdict(Settings()).items() <= AMMLPClassifier(Settings.hidden).get_params().items()


@pytest.mark.parametrize("load", [load_wine, load_digits])
def test_raw_tables_need_no_preparation(load):
    # Wine's features have unlike units; standardised digits hold far outliers.
    splits = ShuffleSplit(3, test_size=0.3, random_state=0)
    assert cross_val_score(AMMLPClassifier(), *load(return_X_y=True), cv=splits).mean() > 0.95


def test_the_maps_methods_agree():
    points = np.random.default_rng(0).random((500, 3))
    fitted = SelfOrganizingMap((3, 4)).fit(points)
    np.testing.assert_array_equal(fitted.transform(points).argmin(axis=1), fitted.predict(points))
    errors = np.linalg.norm(points - fitted.cluster_centers_[fitted.labels_], axis=1)
    assert fitted.score(points) == pytest.approx(-errors.mean())
    assert len(fitted.get_feature_names_out()) == 12


def test_wisconsin(shared):
    script = runpy.run_path(Path(__file__).parents[2] / "benchmarks/wisconsin.py")
    x, labels = script["load"](shared / "data/wisconsin/breast-cancer-wisconsin.data")
    assert x.shape == (683, 9)
    assert script["accuracies"](AMMLPClassifier(), x, labels).mean() >= 0.965
