"""A trained network."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import MicrocalcError

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Perceptron:
    """A trained network.

    Layer l computes `x @ weights[l] + biases[l]`, and all but the last then take the tanh.
    A single output is the log-odds of class 1; several are one per class, for a softmax.

    Attributes:
        weights: For each layer, an array of inputs x outputs.
        biases: For each layer, one number for each output.

    Example:
        network = Perceptron.random((4, 8, 3), np.random.default_rng(0))
        network.probabilities(np.zeros((10, 4))).shape  # (10, 3)
    """

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def __post_init__(self) -> None:
        for name in ("weights", "biases"):
            arrays = tuple(np.array(array, np.float32, order="C") for array in getattr(self, name))
            if not all(np.isfinite(array).all() for array in arrays):
                raise MicrocalcError(f"a perceptron's {name} must be finite")
            object.__setattr__(self, name, arrays)
        shapes = [weights.shape for weights in self.weights]
        if not (
            {len(shape) for shape in shapes} == {2}
            and shapes == list(pairwise(self.sizes))
            and [biases.shape for biases in self.biases] == [shape[1:] for shape in shapes]
        ):
            raise MicrocalcError(
                "each layer needs weights (inputs x outputs) that follow on from the layer before,"
                f" and one bias an output; got weights of shapes {shapes}"
            )

    @classmethod
    def random(cls, sizes: Sequence[int], rng: np.random.Generator) -> Self:
        """An untrained network with layers of these `sizes`, and Glorot's weights from `rng`."""
        weights = (rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)) for shape in pairwise(sizes))
        return cls(tuple(weights), tuple(np.zeros(size, np.float32) for size in sizes[1:]))

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, then of each layer's units."""
        return (len(self.weights[0]), *(weights.shape[-1] for weights in self.weights))

    def logits(self, x: ArrayLike) -> Floats:
        """The last layer's values (n x outputs) for the patterns `x` (n x inputs)."""
        from .activation import activate  # A process that only loads a model then needs no Numba.

        x = np.asarray(x, np.float32)
        if x.shape[-1:] != self.weights[0].shape[:1]:
            raise MicrocalcError(f"the network takes n x {self.sizes[0]} values, not {x.shape}")
        signal = x.reshape(-1, x.shape[-1])
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            signal = signal @ weights
            activate(signal, biases)
        logits: Floats = signal @ self.weights[-1] + self.biases[-1]
        return logits.reshape(*x.shape[:-1], logits.shape[1])

    def probabilities(self, x: ArrayLike) -> NDArray[np.float64]:
        """Each class's posterior (n x classes) for `x`; a single output gives two columns."""
        logits = self.logits(x).astype(np.float64)
        if logits.shape[-1] == 1:
            logits = np.concatenate([np.zeros_like(logits), logits], axis=-1)
        return np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))
