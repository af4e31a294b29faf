"""The AMMLP's accuracy on Breast Cancer Wisconsin (Original), over 30 random 60/40 splits.

python benchmarks/wisconsin.py [breast-cancer-wisconsin.data]
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ShuffleSplit

from microcalc import AMMLPClassifier

TABLE = Path(__file__).parents[2] / "shared/data/wisconsin/breast-cancer-wisconsin.data"
TARGET = 0.965
PER_PATTERN = {"hidden": (8,), "optimiser": "descent", "batch_size": 1, "standardise": False}
AS_WRITTEN = PER_PATTERN | {"normalised": False}
CLASSIFIERS = {
    "Default settings": AMMLPClassifier(),
    "Default settings, posterior factor": AMMLPClassifier(metaplasticity="posterior"),
    "Default settings, plain backpropagation": AMMLPClassifier(metaplasticity="none"),
    "Per pattern, plain backpropagation, eta 0.1": AMMLPClassifier(
        **PER_PATTERN, metaplasticity="none", learning_rate=0.1
    ),
    "Per pattern, formula as written, eta 1": AMMLPClassifier(**AS_WRITTEN, learning_rate=1),
    "Per pattern, formula as written, eta 0.001": AMMLPClassifier(
        **AS_WRITTEN, learning_rate=0.001
    ),
    "Per pattern, formula as written, eta 0.00001": AMMLPClassifier(
        **AS_WRITTEN, learning_rate=1e-5
    ),
}


def load(path):
    """The complete rows' features, scaled to 0.1-1, and whether each is malignant."""
    rows = np.genfromtxt(path, delimiter=",")
    rows = rows[np.isfinite(rows).all(axis=1)]
    return rows[:, 1:-1] / 10, rows[:, -1] == 4


def accuracies(classifier, x, labels):
    splits = ShuffleSplit(30, test_size=0.4, random_state=0).split(x)
    return np.array(
        [
            clone(classifier)
            .set_params(random_state=seed)
            .fit(x[seen], labels[seen])
            .score(x[unseen], labels[unseen])
            for seed, (seen, unseen) in enumerate(splits)
        ]
    )


if __name__ == "__main__":
    x, labels = load(sys.argv[1] if len(sys.argv) > 1 else TABLE)
    print(f"{len(x)} rows. The default's mean must reach {TARGET:.1%}; published: 99.26%.")
    print(f"{'Training':<44}{'mean':>8}{'s.d.':>8}{'best':>8}")
    for name, classifier in CLASSIFIERS.items():
        scores = accuracies(classifier, x, labels)
        print(f"{name:<44}{scores.mean():8.2%}{scores.std(ddof=1):8.2%}{scores.max():8.2%}")
