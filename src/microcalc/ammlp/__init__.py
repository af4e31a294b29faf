"""The multilayer perceptron with artificial metaplasticity: rare patterns take larger steps."""

from .perceptron import Perceptron
from .settings import Metaplasticity, Optimiser, Settings
from .training import train, train_by_epoch

__all__ = ["Metaplasticity", "Optimiser", "Perceptron", "Settings", "train", "train_by_epoch"]
