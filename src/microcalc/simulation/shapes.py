"""Random calcifications and their mimics, as lobes around (0, 0) with heights in units of noise."""

import numpy as np
from numpy.random import Generator

from microcalc.records import Array
from microcalc.simulation.lobes import lobes


def specks(xy_mm: Array, rng: Generator, sigma_mm: float, height: float) -> Array:
    count = len(xy_mm)
    sigmas = np.clip(sigma_mm * rng.lognormal(0, 0.4, count), 0.02, 0.42)
    stretch = rng.lognormal(0, 0.25, count)
    heights = height * rng.lognormal(0, 0.35, count)
    return lobes(xy_mm, sigmas * stretch, sigmas / stretch, rng.uniform(0, np.pi, count), heights)


def cluster(rng: Generator, sigma_mm: float, height: float) -> Array:
    xy_mm = rng.normal(0, rng.uniform(0.6, 4), (rng.integers(4, 31), 2))
    return specks(xy_mm, rng, sigma_mm, height)


def strays(rng: Generator, sigma_mm: float, height: float) -> Array:
    """One or two bright calcifications, which are not a cluster."""
    return specks(rng.normal(0, 2, (rng.integers(1, 3), 2)), rng, sigma_mm, 1.5 * height)
