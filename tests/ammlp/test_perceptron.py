import numpy as np
import pytest
from scipy.special import expit, softmax

from microcalc.ammlp import Perceptron
from microcalc.errors import MicrocalcError

X = np.random.default_rng(0).standard_normal((20, 3))


def test_the_hidden_activation_is_tanh():
    through = Perceptron(([[1]], [[1]]), ([0.5], [0]))
    x = np.r_[np.linspace(-12, 12, 20001), -1e30, np.inf, np.nan][:, None]
    np.testing.assert_allclose(through.logits(x), np.tanh(x + 0.5), atol=1e-6)


def test_one_output_is_logistic_and_several_are_a_softmax():
    one, several = (Perceptron.random((3, 5, n), np.random.default_rng(0)) for n in (1, 4))
    np.testing.assert_allclose(one.probabilities(X), expit(one.logits(X) * [-1, 1]), rtol=1e-5)
    np.testing.assert_allclose(several.probabilities(X), softmax(several.logits(X), 1), rtol=1e-5)


def test_patterns_may_come_in_any_number_and_layout():
    network = Perceptron.random((3, 5, 2), np.random.default_rng(0))
    logits = network.logits(X)
    assert network.logits(X[:0]).shape == (0, 2)
    np.testing.assert_allclose(network.logits(X[0]), logits[0], atol=1e-6)
    np.testing.assert_allclose(
        network.logits(np.asfortranarray(X.reshape(4, 5, 3))), logits.reshape(4, 5, 2), atol=1e-6
    )
    with pytest.raises(MicrocalcError, match="n x 3"):
        network.logits(X.T)


@pytest.mark.parametrize(
    ("weights", "biases", "cause"),
    [
        ((), (), "each layer"),
        (([1, 2],), ([0],), "each layer"),
        (([[1, 2]], [[1]]), ([0, 0], [0]), "follow on"),
        (([[1, 2]],), ([0],), "one bias an output"),
        (([[np.nan]],), ([0],), "finite"),
    ],
)
def test_layers_that_do_not_fit_are_refused(weights, biases, cause):
    with pytest.raises(MicrocalcError, match=cause):
        Perceptron(weights, biases)
