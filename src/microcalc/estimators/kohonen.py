"""The self-organising map as a scikit-learn clusterer."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from ..segmentation import nearest, som
from .seeds import RandomState, generator


class SelfOrganizingMap(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    ClusterMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """Kohonen's map, used as scikit-learn's `KMeans` is.

    Args:
        shape: The rows and columns of the grid. Unit u lies at `divmod(u, columns)`.
        steps: How many random points to show the map, as in `microcalc.segmentation.som`.
        learning_rate: The share of its distance by which the winner moves at first.
        sigma: The neighbourhood's first width in grid cells; by default half the longer side.
        random_state: The seed for the start and the order of the points.

    Attributes:
        cluster_centers_: Each unit's prototype.
        labels_: The winning unit of each point that `fit` saw.

    Example:
        points = np.random.default_rng(0).random((1000, 3))
        rows, columns = np.divmod(microcalc.SelfOrganizingMap((3, 4)).fit_predict(points), 4)
    """

    def __init__(
        self,
        shape: tuple[int, int] = (2, 2),
        *,
        steps: int | None = None,
        learning_rate: float = 0.5,
        sigma: float | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.shape = shape
        self.steps = steps
        self.learning_rate = learning_rate
        self.sigma = sigma
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Train the map on the points `X` (n x features). `y` is ignored."""
        X = validate_data(self, X)
        self.cluster_centers_ = som(
            X,
            self.shape,
            generator(self.random_state),
            steps=self.steps,
            learning_rate=self.learning_rate,
            sigma=self.sigma,
        )
        self.labels_ = nearest(X, self.cluster_centers_)
        self._n_features_out = len(self.cluster_centers_)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """Each point's winning unit."""
        check_is_fitted(self)
        return nearest(validate_data(self, X, reset=False), self.cluster_centers_)

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each point's distance from every unit."""
        check_is_fitted(self)
        return np.asarray(cdist(validate_data(self, X, reset=False), self.cluster_centers_))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The quantisation error, the mean distance from the winner, negated: higher is better."""
        return -float(np.asarray(self.transform(X)).min(axis=1).mean())
