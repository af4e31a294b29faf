"""From scikit-learn's `random_state` to the generator that the algorithms take."""

import numpy as np
from sklearn.utils import check_random_state

RandomState = int | np.random.RandomState | None


def generator(random_state: RandomState) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
