"""How a perceptron is trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from ..errors import MicrocalcError

Metaplasticity = Literal["none", "gaussian", "posterior"]
Optimiser = Literal["descent", "adam"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to train a perceptron.

    Example:
        Settings(hidden=(16, 8), metaplasticity="posterior", epochs=20)
        Settings(optimiser="descent", batch_size=1, normalised=False)  # The paper's rule.
    """

    hidden: tuple[int, ...] = (32,)
    """The number of units in each hidden layer."""
    output_per_class: bool = False
    """Give two classes a softmax pair, as more classes always have, instead of one logistic."""
    metaplasticity: Metaplasticity = "gaussian"
    """How a pattern's rarity is measured; `"none"` is plain backpropagation."""
    a: float = 39.0
    """The Gaussian's height A. It cancels out when the factors are normalised."""
    b: float = 0.5
    """The Gaussian's narrowness B."""
    normalised: bool = True
    """Divide B by the layer's number of inputs, and the factors by their training set's mean."""
    warm_up: int = 5
    """Epochs of plain backpropagation before the posterior factor is trusted."""
    floor: float = 0.1
    """So that no wrong label or outlier takes over: the least posterior that is believed and, when
    normalised, the least f* as a share of the median pattern's."""
    optimiser: Optimiser = "adam"
    """Adam, or `"descent"` without momentum."""
    learning_rate: float = 0.003
    """The size of a step, eta."""
    decay: bool = False
    """Lower the learning rate linearly, to zero at the end of the last epoch."""
    weight_decay: float = 0.0
    """Each step shrinks the weights, but not the biases, by this times the learning rate."""
    batch_size: int = 32
    """The patterns whose gradients are averaged for one step."""
    epochs: int = 50
    """The passes over the training set."""

    def __post_init__(self) -> None:
        layers = isinstance(self.hidden, Sequence) and all(map(_is_count, self.hidden))
        kinds, optimisers = get_args(Metaplasticity), get_args(Optimiser)
        for name, holds, rule in (
            ("hidden", layers, "a tuple of layer sizes, such as (32, 16)"),
            ("metaplasticity", self.metaplasticity in kinds, f"one of {kinds}"),
            ("a", self.a > 0, "positive"),
            ("b", self.b >= 0, "at least 0"),
            ("warm_up", self.warm_up >= 0, "at least 0"),
            ("floor", 0 < self.floor <= 1, "above 0 and at most 1"),
            ("optimiser", self.optimiser in optimisers, f"one of {optimisers}"),
            ("learning_rate", self.learning_rate > 0, "positive"),
            ("weight_decay", self.weight_decay >= 0, "at least 0"),
            ("batch_size", _is_count(self.batch_size), "a whole number of at least 1"),
            ("epochs", _is_count(self.epochs), "a whole number of at least 1"),
        ):
            if not holds:
                raise MicrocalcError(f"{name} must be {rule}; got {getattr(self, name)!r}")
        object.__setattr__(self, "hidden", tuple(self.hidden))


def _is_count(value: int) -> bool:
    return hasattr(value, "__index__") and value >= 1
