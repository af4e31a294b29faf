"""The AMMLP as a scikit-learn classifier."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..ammlp import Metaplasticity, Optimiser, Settings, train
from ..errors import MicrocalcError
from .seeds import RandomState, generator


class AMMLPClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A multilayer perceptron in which rare patterns take larger steps, for scikit-learn.

    The parameters not listed here are the fields of `microcalc.ammlp.Settings`.

    Args:
        hidden: The units in each hidden layer; by default one layer, with four for each class.
        standardise: Give each feature zero mean and unit variance. The Gaussian factor measures
            rarity as distance from zero, so on raw features it would favour whichever patterns
            have the largest numbers.
        random_state: The seed for the first weights and the order of the patterns.

    Attributes:
        classes_: The labels that `fit` saw.
        scaler_: The fitted `StandardScaler`.
        network_: The trained `microcalc.ammlp.Perceptron`.

    Example:
        x = np.random.default_rng(0).standard_normal((200, 2))
        classifier = microcalc.AMMLPClassifier().fit(x, np.where(x[:, 0] > 0, "right", "left"))
        classifier.predict([[2, 0]]).tolist()  # ["right"]
    """

    def __init__(
        self,
        hidden: tuple[int, ...] | None = None,
        *,
        output_per_class: bool = Settings.output_per_class,
        metaplasticity: Metaplasticity = Settings.metaplasticity,
        a: float = Settings.a,
        b: float = Settings.b,
        normalised: bool = Settings.normalised,
        warm_up: int = Settings.warm_up,
        floor: float = Settings.floor,
        optimiser: Optimiser = Settings.optimiser,
        learning_rate: float = Settings.learning_rate,
        decay: bool = Settings.decay,
        weight_decay: float = Settings.weight_decay,
        batch_size: int = Settings.batch_size,
        epochs: int = Settings.epochs,
        standardise: bool = True,
        random_state: RandomState = 0,
    ) -> None:
        self.hidden = hidden
        self.output_per_class = output_per_class
        self.metaplasticity = metaplasticity
        self.a = a
        self.b = b
        self.normalised = normalised
        self.warm_up = warm_up
        self.floor = floor
        self.optimiser = optimiser
        self.learning_rate = learning_rate
        self.decay = decay
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.epochs = epochs
        self.standardise = standardise
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the labels `y`, of any kind, from the patterns `X` (n x features)."""
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise MicrocalcError("y holds one class only; a classifier needs at least two")
        given = {field.name: getattr(self, field.name) for field in fields(Settings)}
        if self.hidden is None:
            given["hidden"] = (4 * len(self.classes_),)
        self.scaler_ = StandardScaler(with_mean=self.standardise, with_std=self.standardise)
        self.network_ = train(
            self.scaler_.fit_transform(X), labels, Settings(**given), generator(self.random_state)
        )
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """For each row of `X`, the posterior of each of `classes_`."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        return self.network_.probabilities(self.scaler_.transform(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest label for each row of `X`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])
