"""Partition points by their nearest prototype. `kmeans` and `som` each find such prototypes."""

from .kohonen import som
from .lloyd import kmeans
from .prototypes import nearest

__all__ = ["kmeans", "nearest", "som"]
