"""Where a cluster's calcifications lie, by the distributions of the BI-RADS lexicon.

Each gives the places of about `count` of them, and the direction of the duct at each.
"""

import numpy as np
from numpy.random import Generator

from microcalc.records import Array
from microcalc.simulation.chance import cloud, directions, path

Places = tuple[Array, Array]


def grouped(rng: Generator, count: int, room_mm: float) -> Places:
    """Within a centimetre or two. `room_mm` is the size of one calcification."""
    tightest_mm = max(0.9, 0.45 * room_mm * np.sqrt(count))
    widest_mm = max(min(1.5 + 0.35 * count, 4), tightest_mm)
    return _anyhow(rng, cloud(rng, count, rng.uniform(tightest_mm, widest_mm)))


def clumped(rng: Generator, count: int, room_mm: float) -> Places:
    """Grouped so tightly that they touch, in one lobule or a few neighbouring ones."""
    count = min(count + 2, 24)
    lobules = rng.normal(0, 1.5, (rng.choice([1, 1, 1, 2, 3]), 2))
    sigma_mm = max(rng.uniform(0.3, 0.9), 0.3 * room_mm * np.sqrt(count))
    return _anyhow(rng, cloud(rng, count, sigma_mm) + rng.choice(lobules - lobules[0], count))


def linear(rng: Generator, count: int, room_mm: float) -> Places:
    length_mm = np.clip(0.6 * count * room_mm, rng.uniform(4, 16), 24)
    return _along(rng, [path(rng, length_mm, 0.2, 2)], count + 1)


def segmental(rng: Generator, count: int, room_mm: float) -> Places:
    return _along(rng, duct_tree(rng, branches=int(rng.integers(1, 6))), 2 * count + 4)


def regional(rng: Generator, count: int, room_mm: float) -> Places:
    return _anyhow(rng, cloud(rng, 2 * count + 12, rng.uniform(4, 7.5)))


DISTRIBUTIONS = {grouped: 57, clumped: 11, linear: 16, segmental: 9, regional: 7}


def duct_tree(rng: Generator, branches: int, bend: float = 0.22) -> list[Array]:
    """The paths of a duct and its branches, which fan out from the nipple's side."""
    angle = rng.uniform(0, 2 * np.pi)
    ducts = [path(rng, rng.uniform(8, 24), rng.uniform(0, bend + 0.02), 2, angle)]
    for _ in range(branches):
        branch = path(
            rng, rng.uniform(4, 14), rng.uniform(0.05, 0.3), 2, angle + rng.normal(0, 0.6)
        )
        ducts.append(branch - branch[0] + rng.choice(ducts[rng.integers(len(ducts))]))
    return ducts


def _anyhow(rng: Generator, xy_mm: Array) -> Places:
    spread = rng.choice([0.5, 3, 3])
    return xy_mm, rng.normal(rng.uniform(0, np.pi), spread, len(xy_mm))


def _along(rng: Generator, ducts: list[Array], count: int) -> Places:
    points, angles = np.vstack(ducts), np.concatenate([directions(duct) for duct in ducts])
    chosen = rng.integers(len(points), size=count)
    xy_mm = points[chosen] + rng.normal(0, rng.uniform(0.1, 0.8), (count, 2))
    return xy_mm - points.mean(axis=0), angles[chosen] + rng.normal(0, rng.uniform(0, 0.6), count)
