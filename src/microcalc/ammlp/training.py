"""Training, epoch by epoch. The work on each batch is in `backpropagation`."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import MicrocalcError
from .backpropagation import Factor, Integers, Network, Optimiser, learn
from .perceptron import Floats, Perceptron
from .settings import Settings


def train(
    x: ArrayLike,
    labels: ArrayLike,
    settings: Settings | None = None,
    rng: np.random.Generator | int = 0,
    start: Perceptron | None = None,
) -> Perceptron:
    """Fit a perceptron to labelled patterns, by cross-entropy.

    Args:
        x: The patterns, n x inputs. They should be centred, and of about unit size.
        labels: Each pattern's class, numbered from 0.
        settings: How to train; by default `Settings()`.
        rng: A generator or a seed, for the first weights and the order of the patterns.
        start: A network to train further. Its layers then overrule those of the settings.

    Raises:
        MicrocalcError: The patterns or labels are unusable, or the weights overflowed.

    Example:
        x = np.random.default_rng(0).standard_normal((500, 2))
        network = train(x, x[:, 0] > x[:, 1], Settings(hidden=(8,), epochs=10))
        network.probabilities([[2, 0]]).argmax()  # 1
    """
    return deque(train_by_epoch(x, labels, settings, rng, start), maxlen=1).pop()


def train_by_epoch(
    x: ArrayLike,
    labels: ArrayLike,
    settings: Settings | None = None,
    rng: np.random.Generator | int = 0,
    start: Perceptron | None = None,
) -> Iterator[Perceptron]:
    """Train as `train` does, and yield the network after each epoch.

    Args:
        x: The patterns, n x inputs. They should be centred, and of about unit size.
        labels: Each pattern's class, numbered from 0.
        settings: How to train; by default `Settings()`.
        rng: A generator or a seed, for the first weights and the order of the patterns.
        start: A network to train further. Its layers then overrule those of the settings.

    Example:
        x = np.random.default_rng(0).standard_normal((500, 2))
        for network in train_by_epoch(x, x[:, 0] > 0, Settings(epochs=3)):
            print(network.probabilities([[2, 0]]))
    """
    settings, rng = settings or Settings(), np.random.default_rng(rng)
    x, labels = _checked(x, labels)
    classes = max(2, int(labels.max()) + 1)
    if start is None:
        outputs = classes if classes > 2 or settings.output_per_class else 1
        start = Perceptron.random((x.shape[1], *settings.hidden, outputs), rng)
    if start.sizes[0] != x.shape[1] or max(2, start.sizes[-1]) < classes:
        raise MicrocalcError(
            f"layers of {start.sizes} cannot learn {classes} classes from {x.shape[1]} inputs"
        )
    batch_size = min(settings.batch_size, len(x))
    batches = math.ceil(len(x) / batch_size)
    network = _pack(start, batch_size)
    optimiser = Optimiser(
        settings.optimiser == "adam",
        float(settings.learning_rate),
        1 / (batches * settings.epochs) if settings.decay else 0.0,
        float(settings.weight_decay),
        np.zeros((2, len(network.parameters)), np.float32),
    )
    rarities = np.zeros((len(start.weights), len(x)))
    first_epoch = settings.warm_up if settings.metaplasticity == "posterior" else 0
    for epoch in range(settings.epochs):
        factor = _factor(settings, epoch, network.sizes[:-1])
        if settings.normalised and settings.metaplasticity != "none" and epoch >= first_epoch:
            # Each epoch measures the mean for the next, so the first needs a pass of its own.
            if epoch == first_epoch:
                watching = optimiser._replace(learning_rate=0.0)
                learn(network, x, labels, np.arange(len(x)), factor, watching, 0, rarities)
            factor = _normalised(factor, rarities, settings.floor)
        order = rng.permutation(len(x))
        learn(network, x, labels, order, factor, optimiser, epoch * batches, rarities)
        if not np.isfinite(network.parameters).all():
            remedy = "" if settings.normalised else ", or set normalised=True"
            raise MicrocalcError(
                f"training diverged in epoch {epoch + 1}; scale the inputs to about unit size,"
                f" lower the learning rate or b{remedy}"
            )
        yield _unpack(network)


def _factor(settings: Settings, epoch: int, inputs: Integers) -> Factor:
    """This epoch's 1 / f* before it is normalised, for layers with these numbers of inputs."""
    plain = Factor(np.zeros(len(inputs)), 1.0, np.full(len(inputs), np.inf), np.zeros(len(inputs)))
    if settings.metaplasticity == "gaussian" and settings.normalised:
        return plain._replace(slopes=settings.b / inputs)
    if settings.metaplasticity == "gaussian":
        constants = inputs / 2 * math.log(2 * math.pi) - math.log(settings.a)
        return plain._replace(slopes=plain.slopes + settings.b, offsets=constants)
    if settings.metaplasticity == "posterior" and epoch >= settings.warm_up:
        return plain._replace(floor=float(settings.floor))
    return plain


def _normalised(factor: Factor, rarities: NDArray[np.float64], floor: float) -> Factor:
    """Give the factors a mean of 1. Without the ceiling, one outlier would take all the weight."""
    ceilings = np.median(rarities, axis=1) - math.log(floor)
    means = np.exp(np.minimum(rarities - ceilings[:, None], 0)).mean(axis=1)
    return factor._replace(ceilings=ceilings, offsets=-ceilings - np.log(means))


def _checked(x: ArrayLike, labels: ArrayLike) -> tuple[Floats, Integers]:
    x, labels = np.require(x, np.float32, ["C", "W"]), np.asarray(labels)
    if x.ndim != 2 or x.size == 0 or labels.shape != x.shape[:1]:
        raise MicrocalcError(
            f"training needs n x d patterns and n labels; got shapes {x.shape} and {labels.shape}"
        )
    if not np.isfinite([x.min(), x.max()]).all():
        raise MicrocalcError("the patterns hold NaN or infinity; remove or fill those rows")
    if labels.dtype.kind not in "buif" or not np.all((labels >= 0) & (labels % 1 == 0)):
        raise MicrocalcError("labels must be class numbers from 0; AMMLPClassifier takes any kind")
    return x, labels.astype(np.int64)


def _pack(perceptron: Perceptron, batch_size: int) -> Network:
    layers = [
        np.vstack(pair).ravel() for pair in zip(perceptron.weights, perceptron.biases, strict=True)
    ]
    sizes = np.array(perceptron.sizes, np.int64)
    starts = np.cumsum([0, *map(len, layers)])
    signals = np.zeros((len(sizes), batch_size * sizes.max()), np.float32)
    return Network(sizes, starts, np.concatenate(layers), signals, batch_size)


def _unpack(network: Network) -> Perceptron:
    layers = [
        network.parameters[first:last].reshape(-1, size)
        for (first, last), size in zip(pairwise(network.starts), network.sizes[1:], strict=True)
    ]
    return Perceptron(tuple(layer[:-1] for layer in layers), tuple(layer[-1] for layer in layers))
