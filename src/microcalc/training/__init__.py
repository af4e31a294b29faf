"""Making a model from labelled images and planted clusters."""

from microcalc.training.config import Config
from microcalc.training.run import train

__all__ = ["Config", "train"]
