"""The compiled loop over batches, with one rule for every kind of metaplasticity."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel
from .perceptron import Floats

Integers = NDArray[np.int64]


class Network(NamedTuple):
    """A perceptron in flat arrays, so that one compiled loop serves any number of layers."""

    sizes: Integers
    starts: Integers  # where each layer's weights, followed by its biases, lie in `parameters`
    parameters: Floats
    signals: Floats  # a row for each layer's input, and one for the posteriors
    batch_size: int


class Factor(NamedTuple):
    """log(1 / f*) = slopes[layer] * sum(x^2) - log(max(posterior, floor)) + offsets[layer].

    Zero slopes leave the posterior variant, a floor of 1 the Gaussian, and both backpropagation.
    """

    slopes: NDArray[np.float64]
    floor: float
    offsets: NDArray[np.float64]


class Optimiser(NamedTuple):
    adam: bool
    learning_rate: float
    decay: float  # the share of the learning rate that is lost at each step
    weight_decay: float
    moments: Floats


@kernel
def learn(
    network: Network,
    x: Floats,
    labels: Integers,
    order: Integers,
    factor: Factor,
    optimiser: Optimiser,
    step: int,
) -> None:
    """One epoch, in place. `step` counts the batches before it."""
    sizes, last = network.sizes, len(network.sizes) - 1
    errors, gradient = np.empty_like(network.signals), np.empty_like(network.parameters)
    for first in range(0, len(order), network.batch_size):
        rows = order[first : first + network.batch_size]
        count = len(rows)
        _forward(network, x, rows)
        for i in range(count * sizes[last]):
            errors[last, i] = network.signals[last, i]
        for i in range(count):
            if sizes[last] == 1:
                errors[last, i] -= labels[rows[i]]
            else:
                errors[last, i * sizes[last] + labels[rows[i]]] -= 1
        for layer in range(last - 1, -1, -1):
            inputs = _matrix(network.signals[layer], count, sizes[layer])
            error = _matrix(errors[layer + 1], count, sizes[layer + 1])
            if layer > 0:
                weights = _matrix(
                    network.parameters[network.starts[layer] :], sizes[layer], sizes[layer + 1]
                )
                np.dot(error, weights.T, _matrix(errors[layer], count, sizes[layer]))
                for i in range(inputs.size):
                    errors[layer, i] *= np.float32(1) - network.signals[layer, i] ** 2
            # The factor scales this layer's step alone, so it follows the handing down of the error.
            slope = _matrix(gradient[network.starts[layer] :], sizes[layer] + 1, sizes[layer + 1])
            for unit in range(error.shape[1]):
                slope[-1, unit] = 0
            for i in range(count):
                log = _log_factor(network, factor, layer, i, labels[rows[i]])
                share = np.float32((math.exp(log) if log != 0 else 1) / count)
                for unit in range(error.shape[1]):
                    error[i, unit] *= share
                    slope[-1, unit] += error[i, unit]
            np.dot(inputs.T, error, slope[:-1])
        _descend(network, gradient, optimiser, step)
        step += 1


@kernel
def rarities(network: Network, x: Floats, labels: Integers, factor: Factor) -> NDArray[np.float64]:
    """log(1 / f*) for each layer and pattern."""
    logs, order = np.empty((len(factor.slopes), len(x))), np.arange(len(x))
    for first in range(0, len(x), network.batch_size):
        rows = order[first : first + network.batch_size]
        _forward(network, x, rows)
        for layer in range(len(logs)):
            for i in range(len(rows)):
                logs[layer, first + i] = _log_factor(network, factor, layer, i, labels[first + i])
    return logs


@kernel
def _log_factor(network: Network, factor: Factor, layer: int, i: int, label: int) -> float:
    log: float = factor.offsets[layer]
    if factor.slopes[layer] != 0:
        size, squares = network.sizes[layer], np.float32(0)
        inputs = network.signals[layer, i * size : (i + 1) * size]
        for j in range(len(inputs)):
            squares += inputs[j] * inputs[j]
        log += factor.slopes[layer] * squares
    if factor.floor < 1:
        outputs, posteriors = network.sizes[-1], network.signals[-1]
        posterior = (
            posteriors[i * outputs + label] if outputs > 1 else abs(1 - label - posteriors[i])
        )
        log -= math.log(max(posterior, factor.floor))
    return log


@kernel
def _forward(network: Network, x: Floats, rows: Integers) -> None:
    sizes, count = network.sizes, len(rows)
    signal = _matrix(network.signals[0], count, sizes[0])
    for i in range(count):
        row = rows[i]
        for j in range(x.shape[1]):
            signal[i, j] = x[row, j]
    for layer in range(1, len(sizes)):
        weights = _matrix(
            network.parameters[network.starts[layer - 1] :], sizes[layer - 1] + 1, sizes[layer]
        )
        signal = np.dot(signal, weights[:-1], _matrix(network.signals[layer], count, sizes[layer]))
        for i in range(count):
            for unit in range(signal.shape[1]):
                signal[i, unit] += weights[-1, unit]
        if layer < len(sizes) - 1:
            for i in range(signal.size):
                network.signals[layer, i] = _tanh(network.signals[layer, i])
    for i in range(count):
        _to_posteriors(signal[i])


@kernel
def _to_posteriors(logits: Floats) -> None:
    # A lone output competes with a logit of 0, which makes its softmax the logistic function.
    lone = len(logits) == 1
    peak = np.float32(0) if lone else logits[0]
    for logit in logits:
        peak = max(peak, logit)
    total = math.exp(-peak) if lone else np.float32(0)
    for j in range(len(logits)):
        # Smaller values change nothing, but would breed subnormal numbers, which are slow.
        logits[j] = math.exp(max(logits[j] - peak, np.float32(-30)))
        total += logits[j]
    for j in range(len(logits)):
        logits[j] /= total


@kernel
def _descend(network: Network, gradient: Floats, optimiser: Optimiser, step: int) -> None:
    parameters = network.parameters
    rate = optimiser.learning_rate * (1 - optimiser.decay * step)
    if optimiser.weight_decay > 0:
        kept = np.float32(1 - rate * optimiser.weight_decay)
        for layer in range(1, len(network.sizes)):
            weights = parameters[
                network.starts[layer - 1] : network.starts[layer] - network.sizes[layer]
            ]
            for i in range(len(weights)):
                weights[i] *= kept
    if optimiser.adam:
        mean, square = optimiser.moments[0], optimiser.moments[1]
        rate *= math.sqrt(1 - 0.999 ** (step + 1.0)) / (1 - 0.9 ** (step + 1.0))
        for i in range(len(gradient)):
            mean[i] += np.float32(0.1) * (gradient[i] - mean[i])
            square[i] += np.float32(0.001) * (gradient[i] * gradient[i] - square[i])
            gradient[i] = mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
    for i in range(len(gradient)):
        parameters[i] -= np.float32(rate) * gradient[i]


@kernel
def _matrix(flat: Floats, rows: int, columns: int) -> Floats:
    return flat[: rows * columns].reshape(rows, columns)


@kernel
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, good to about 1e-6. Unlike the C library's tanh, it vectorises."""
    f = np.float32
    x = f(8) if x > f(8) else f(-8) if x < f(-8) else x
    square = x * x
    top, bottom = f(25), f(1)
    for odd in range(23, 0, -2):
        top, bottom = f(odd) * top + square * bottom, top
    return x * bottom / top
