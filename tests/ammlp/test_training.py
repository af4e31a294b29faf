"""The update, held to numerical gradients times the stated factor, and to scikit-learn."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.neural_network import MLPClassifier

from microcalc.ammlp import Perceptron, Settings, train, train_by_epoch
from microcalc.errors import MicrocalcError

X = np.random.default_rng(0).standard_normal((12, 3)).astype(np.float32)
ONE_STEP = Settings(
    optimiser="descent",
    learning_rate=0.1,
    batch_size=12,
    epochs=1,
    a=9,
    b=0.8,
    warm_up=0,
    floor=0.3,
)


def network(*sizes):
    rng = np.random.default_rng(1)
    return Perceptron(
        [rng.standard_normal(shape) for shape in pairwise(sizes)],
        [rng.standard_normal(n) for n in sizes[1:]],
    )


def blocks(perceptron):
    """Each layer's weights above its biases, in double precision."""
    return [
        np.vstack(pair, dtype=float)
        for pair in zip(perceptron.weights, perceptron.biases, strict=True)
    ]


def forward(layers, x, labels):
    """Each layer's inputs, and each pattern's cross-entropy."""
    inputs = [x.astype(float)]
    for layer in layers:
        logits = inputs[-1] @ layer[:-1] + layer[-1]
        inputs.append(np.tanh(logits))
    logits = np.c_[0 * logits, logits] if logits.shape[1] == 1 else logits
    return inputs[:-1], -log_softmax(logits, axis=1)[np.arange(len(x)), labels]


def stated_factor(settings, inputs, losses):
    n, squares = inputs.shape[1], (inputs**2).sum(axis=1)
    b = settings.b / n if settings.normalised else settings.b
    density = {
        "none": np.ones(len(inputs)),
        "gaussian": settings.a / (np.sqrt((2 * np.pi) ** n) * np.exp(b * squares)),
        "posterior": np.maximum(np.exp(-losses), settings.floor),
    }[settings.metaplasticity]
    if settings.normalised:
        density = np.maximum(density, settings.floor * np.exp(np.median(np.log(density))))
    return 1 / density / (np.mean(1 / density) if settings.normalised else 1)


def stated_step(layers, x, labels, settings):
    """The layers after one step along numerical gradients."""
    inputs, losses = forward(layers, x, labels)
    moved = [layer.copy() for layer in layers]
    for layer, result, signal in zip(layers, moved, inputs, strict=True):
        factors = stated_factor(settings, signal, losses)
        for index in np.ndindex(layer.shape):
            layer[index] += 1e-7
            slopes = (forward(layers, x, labels)[1] - losses) / 1e-7
            layer[index] -= 1e-7
            result[index] -= settings.learning_rate * np.mean(factors * slopes)
    return moved


def flat(layers):
    return np.concatenate(layers, axis=None)


@pytest.mark.parametrize("sizes", [(3, 1), (3, 4, 1), (3, 4, 2), (3, 5, 1, 4, 3)])
@pytest.mark.parametrize("normalised", [True, False])
@pytest.mark.parametrize("metaplasticity", ["none", "gaussian", "posterior"])
def test_a_step_is_the_gradient_times_the_stated_factor(metaplasticity, normalised, sizes):
    settings = replace(ONE_STEP, metaplasticity=metaplasticity, normalised=normalised)
    start, labels = network(*sizes), np.arange(12) % max(2, sizes[-1])
    before = flat(blocks(start))
    np.testing.assert_allclose(
        flat(blocks(train(X, labels, settings, start=start))) - before,
        flat(stated_step(blocks(start), X, labels, settings)) - before,
        rtol=1e-3,
        atol=1e-6,
    )


@pytest.mark.parametrize("batch_size", [1, 5])
def test_the_papers_rule_steps_after_every_batch(batch_size):
    settings = replace(
        ONE_STEP, normalised=False, batch_size=batch_size, epochs=2, learning_rate=0.01
    )
    start, labels, rng = network(3, 4, 2, 1), np.arange(12) % 2, np.random.default_rng(0)
    layers = blocks(start)
    for trained in train_by_epoch(X, labels, settings, 0, start):
        for rows in np.split(rng.permutation(12), range(batch_size, 12, batch_size)):
            layers = stated_step(layers, X[rows], labels[rows], settings)
        np.testing.assert_allclose(flat(blocks(trained)), flat(layers), atol=1e-4)


def test_rarer_patterns_take_larger_steps_even_in_batches_of_one():
    # Each pattern has an input to itself, whose weight therefore records that pattern's step.
    distances = np.array([0.5, 1, 2, 3])
    start = Perceptron([np.zeros((4, 1))], [[0]])
    settings = replace(ONE_STEP, batch_size=1, learning_rate=1e-5)
    plastic, plain = (
        train(np.diag(distances), [1, 1, 1, 1], each, start=start).weights[0].ravel()
        for each in (settings, replace(settings, metaplasticity="none"))
    )
    assert (np.diff(plastic / plain) > 0).all()
    assert np.mean(plastic / plain) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("metaplasticity", ["gaussian", "posterior"])
def test_the_mean_factor_follows_the_network_as_it_learns(metaplasticity):
    settings = replace(ONE_STEP, metaplasticity=metaplasticity, b=3, floor=0.01, epochs=200)
    labels = (X[:, 0] > 0).astype(int)
    *_, before, after = map(blocks, train_by_epoch(X, labels, settings, start=network(3, 4, 1)))
    stated = flat(stated_step(before, X, labels, settings))
    np.testing.assert_allclose(
        flat(after) - flat(before), stated - flat(before), rtol=0.02, atol=1e-6
    )


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize(("optimiser", "solver"), [("descent", "sgd"), ("adam", "adam")])
def test_plain_backpropagation_is_scikit_learns(optimiser, solver, outputs):
    labels = np.arange(12) % max(2, outputs)
    stock = MLPClassifier(
        (4, 5), "tanh", solver=solver, alpha=0, momentum=0, learning_rate_init=0.01
    )
    stock.partial_fit(X, labels, classes=np.unique(labels))
    start = Perceptron(stock.coefs_, stock.intercepts_)
    # A fresh optimiser, so that both sides set out with empty moments.
    del stock._optimizer
    for _ in range(20):
        stock.partial_fit(X, labels)
    settings = Settings(metaplasticity="none", optimiser=optimiser, learning_rate=0.01, epochs=20)
    np.testing.assert_allclose(
        flat(blocks(train(X, labels, settings, start=start))),
        flat(blocks(Perceptron(stock.coefs_, stock.intercepts_))),
        atol=1e-4,
    )


def test_b_of_zero_and_the_warm_up_are_plain_backpropagation():
    def epochs(**changes):
        networks = train_by_epoch(X, X[:, 0] > 0, Settings(epochs=3, batch_size=4, **changes))
        return np.array([flat(blocks(each)) for each in networks])

    plain = epochs(metaplasticity="none")
    np.testing.assert_array_equal(epochs(b=0), plain)
    assert (epochs(metaplasticity="posterior", warm_up=2) == plain).all(axis=1).tolist() == [
        1,
        1,
        0,
    ]


def test_weight_decay_spares_the_biases_and_follows_the_falling_rate():
    # With no input and balanced labels, only the decay moves anything.
    start = Perceptron([[[1.0]], [[0.0]]], [[1.0], [0.0]])
    settings = replace(ONE_STEP, weight_decay=2, decay=True, epochs=4)
    trained = train(np.zeros((2, 1)), [0, 1], settings, start=start)
    assert trained.weights[0].item() == pytest.approx(0.8 * 0.85 * 0.9 * 0.95)
    assert trained.biases[0].item() == 1


@pytest.mark.parametrize("metaplasticity", ["none", "gaussian", "posterior"])
def test_learns_exclusive_or_among_123_inputs(metaplasticity):
    x = np.random.default_rng(0).standard_normal((62000, 123), np.float32)
    labels = x[:, 0] * x[:, 1] > 0
    settings = Settings(hidden=(16, 16), metaplasticity=metaplasticity, epochs=6, warm_up=2)
    trained = train(x[:60000], labels[:60000], settings)
    assert np.mean(trained.probabilities(x[60000:]).argmax(axis=1) == labels[60000:]) > 0.85


def test_an_outlier_does_not_stop_the_others_from_teaching():
    x = np.random.default_rng(0).standard_normal((500, 4))
    x[0, 1] = 100
    trained = train(x, x[:, 0] > 0, Settings(hidden=()))
    assert np.mean((trained.logits(x)[:, 0] > 0) == (x[:, 0] > 0)) > 0.95


def test_the_formula_as_written_overflows_at_123_inputs_and_says_so():
    with pytest.raises(MicrocalcError, match=r"diverged.*normalised=True"):
        train(np.ones((2, 123)), [0, 1], Settings(normalised=False))


def test_the_seed_alone_decides_the_result():
    first, again, other = (flat(blocks(train(X, X[:, 0] > 0, rng=seed))) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_outputs_follow_the_classes():
    assert train(X, np.arange(12) % 2).sizes == (3, 32, 1)
    assert train(X, np.arange(12) % 2, Settings(hidden=(), output_per_class=True)).sizes == (3, 2)
    assert train(X, np.arange(12) % 5, Settings(hidden=(4, 6))).sizes == (3, 4, 6, 5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: train(X, [0, 1]), "n labels"),
        (lambda: train(X[:0], []), "n labels"),
        (lambda: train([[np.nan], [1]], [0, 1]), "NaN"),
        (lambda: train(X[:2], [-1, 1]), "class numbers"),
        (lambda: train(X[:2], [0.2, 1]), "class numbers"),
        (lambda: train(X[:2], ["a", "b"]), "class numbers"),
        (lambda: train(X[:2], [0, 2], start=network(3, 1)), "3 classes"),
        (lambda: train(X[:2], [0, 1], start=network(4, 1)), "3 inputs"),
        (lambda: Settings(metaplasticity="gauss"), "metaplasticity must be"),
        (lambda: Settings(hidden=(0,)), "hidden must be"),
        (lambda: Settings(hidden=8), "hidden must be"),
        (lambda: Settings(batch_size=0.5), "batch_size must be"),
        (lambda: Settings(learning_rate=np.nan), "learning_rate must be"),
    ],
)
def test_a_wrong_call_names_its_cause(call, cause):
    with pytest.raises(MicrocalcError, match=cause):
        call()
