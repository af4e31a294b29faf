"""Clusters planted in tissue, simulated scanners, and a breast phantom."""

from microcalc.simulation.phantom import phantom
from microcalc.simulation.planting import Planted, Planting, plant

__all__ = ["Planted", "Planting", "phantom", "plant"]
