"""The compiled loop over batches, with one rule for every kind of metaplasticity."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel
from .activation import activate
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
    """For each layer, log(1 / f*) = min(rarity, ceiling) + offset.

    A pattern's rarity is slope * sum(x^2) - log(max(posterior, floor)).
    Zero slopes leave the posterior variant, a floor of 1 the Gaussian, and both backpropagation.
    """

    slopes: NDArray[np.float64]
    floor: float
    ceilings: NDArray[np.float64]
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
    rarities: NDArray[np.float64],
) -> None:
    """One epoch, in place, after `step` earlier batches.

    `rarities` is filled in, for each layer and each pattern in `order`.
    """
    errors, gradient = np.empty_like(network.signals), np.empty_like(network.parameters)
    for first in range(0, len(order), network.batch_size):
        rows = order[first : first + network.batch_size]
        _forward(network, x, rows)
        for layer in range(len(rarities)):
            _measure(network, layer, labels, rows, factor, rarities[layer, first:])
        if optimiser.learning_rate > 0:
            _output_errors(network, labels, rows, errors[-1])
            for layer in range(len(rarities) - 1, -1, -1):
                logs = rarities[layer, first : first + len(rows)]
                _backward(network, layer, factor, logs, errors, gradient)
            _descend(network, gradient, optimiser, step)
            step += 1


@kernel
def _forward(network: Network, x: Floats, rows: Integers) -> None:
    sizes, count = network.sizes, len(rows)
    signal = _matrix(network.signals[0], count, sizes[0])
    for i in range(count):
        row = rows[i]
        for j in range(x.shape[1]):
            signal[i, j] = x[row, j]
    for layer in range(len(sizes) - 1):
        block = _block(network, network.parameters, layer)
        sums = _matrix(network.signals[layer + 1], count, sizes[layer + 1])
        signal = np.dot(signal, block[:-1], sums)
        if layer < len(sizes) - 2:
            activate(signal, block[-1])
        else:
            _to_posteriors(signal, block[-1])


@kernel
def _to_posteriors(sums: Floats, biases: Floats) -> None:
    # A lone output competes with a logit of 0, which makes its softmax the logistic function.
    rival = np.float32(0 if len(biases) == 1 else -np.inf)
    for i in range(len(sums)):
        peak = rival
        for j in range(len(biases)):
            sums[i, j] += biases[j]
            peak = max(peak, sums[i, j])
        total = math.exp(rival - peak)
        for j in range(len(biases)):
            # Smaller values change nothing, but would breed subnormal numbers, which are slow.
            sums[i, j] = math.exp(max(sums[i, j] - peak, np.float32(-30)))
            total += sums[i, j]
        for j in range(len(biases)):
            sums[i, j] /= total


@kernel
def _measure(
    network: Network,
    layer: int,
    labels: Integers,
    rows: Integers,
    factor: Factor,
    logs: NDArray[np.float64],
) -> None:
    inputs = _matrix(network.signals[layer], len(rows), network.sizes[layer])
    posteriors = _matrix(network.signals[-1], len(rows), network.sizes[-1])
    for i in range(len(rows)):
        squares = np.float32(0)
        if factor.slopes[layer] > 0:
            for j in range(inputs.shape[1]):
                squares += inputs[i, j] * inputs[i, j]
        logs[i] = factor.slopes[layer] * squares
        if factor.floor < 1:
            label = labels[rows[i]]
            true = (
                posteriors[i, label] if network.sizes[-1] > 1 else abs(1 - label - posteriors[i, 0])
            )
            logs[i] -= math.log(max(true, factor.floor))


@kernel
def _output_errors(network: Network, labels: Integers, rows: Integers, errors: Floats) -> None:
    """The cross-entropy's slope at each logit: the posterior less the target."""
    outputs = network.sizes[-1]
    for i in range(len(rows)):
        for j in range(outputs):
            target = labels[rows[i]] == (j if outputs > 1 else 1)
            errors[i * outputs + j] = network.signals[-1, i * outputs + j] - target


@kernel
def _backward(
    network: Network,
    layer: int,
    factor: Factor,
    logs: NDArray[np.float64],
    errors: Floats,
    gradient: Floats,
) -> None:
    """Hand the error down, and fill in this layer's mean gradient with each pattern's factor."""
    count = len(logs)
    inputs = _matrix(network.signals[layer], count, network.sizes[layer])
    error = _matrix(errors[layer + 1], count, network.sizes[layer + 1])
    # This comes first because a layer's factor scales its own step alone.
    if layer > 0:
        weights = _block(network, network.parameters, layer)[:-1]
        np.dot(error, weights.T, _matrix(errors[layer], count, len(weights)))
        for i in range(inputs.size):
            errors[layer, i] *= np.float32(1) - network.signals[layer, i] ** 2
    block = _block(network, gradient, layer)
    for unit in range(error.shape[1]):
        block[-1, unit] = 0
    for i in range(count):
        log = min(logs[i], factor.ceilings[layer]) + factor.offsets[layer]
        share = math.exp(np.float32(log)) / np.float32(count)
        for unit in range(error.shape[1]):
            error[i, unit] *= share
            block[-1, unit] += error[i, unit]
    np.dot(inputs.T, error, block[:-1])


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
def _block(network: Network, flat: Floats, layer: int) -> Floats:
    """A layer's part of the parameters or their gradient: a row for each input, then the biases."""
    return _matrix(
        flat[network.starts[layer] :], network.sizes[layer] + 1, network.sizes[layer + 1]
    )
