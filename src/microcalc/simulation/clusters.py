"""Suspicious calcifications, by the shapes of the BI-RADS lexicon.

Each takes a distribution, a typical speck's Gaussian width, and a height over the noise.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from microcalc.records import Array
from microcalc.simulation.chance import STEP_MM, between, heading, path, waves
from microcalc.simulation.distributions import Places, duct_tree
from microcalc.simulation.lobes import HEIGHT, LONG, SHORT, lobes
from microcalc.simulation.sketch import Sketch

Distribution = Callable[[Generator, int, float], Places]

_CROWDED_SHARE = 0.08
_MOST_BEADS = 6
_FAINTEST_DUCT = 7
"""A fainter one would teach that every ligament is a cluster."""


def punctate(rng: Generator, spread: Distribution, sigma_mm: float, height: float) -> Sketch:
    """Small, roundish specks, which is also how a coarse scanner shows most other shapes."""
    xy_mm, _ = spread(rng, _count(rng, 3, 36), 0.3)
    # A few are called a cluster only when each is plain to see.
    return speckled(specks(xy_mm, rng, sigma_mm, height * (1 + 1 / len(xy_mm))))


def amorphous(rng: Generator, spread: Distribution, sigma_mm: float, height: float) -> Sketch:
    """Many tiny or hazy specks, most of them too faint to be told apart."""
    xy_mm, _ = spread(rng, _count(rng, 8, 50), 0.15)
    seen = specks(xy_mm, rng, sigma_mm * rng.uniform(0.5, 1.3), 0.75 * height)
    # Grains too fine to resolve lie around each, and at times make it a smudge.
    grains = rng.choice([2, 2, 6])
    powder_mm = xy_mm.repeat(grains, axis=0) + rng.normal(0, 0.3, (grains * len(xy_mm), 2))
    powder = specks(powder_mm, rng, sigma_mm, height * rng.uniform(0.03, 0.3))
    return speckled(seen).with_lobes(powder)


def fine_pleomorphic(
    rng: Generator, spread: Distribution, sigma_mm: float, height: float
) -> Sketch:
    """Irregular grains of many sizes, mostly under half a millimetre."""
    size_mm = rng.uniform(2, 5) * sigma_mm
    xy_mm, _ = spread(rng, _count(rng, 5, 36), size_mm)
    sizes_mm = size_mm * rng.lognormal(0, rng.uniform(0.2, 0.5), len(xy_mm))
    return _solid(rng, _grains(rng, xy_mm, sizes_mm.clip(0.1, 0.9)), 1.15 * height)


def coarse_heterogeneous(
    rng: Generator, spread: Distribution, sigma_mm: float, height: float
) -> Sketch:
    """Irregular grains of about 0.5 to 1 mm, which tend to fuse, among finer ones."""
    xy_mm, _ = spread(rng, round(between(rng, 5, 20)), 1.0)
    sizes_mm = rng.uniform(0.5, rng.uniform(0.8, 1.5), len(xy_mm))
    sizes_mm[rng.random(len(xy_mm)) < rng.uniform(0, 0.5)] *= 0.4
    return _solid(rng, _grains(rng, xy_mm, sizes_mm), 2 * height)


def fine_linear(rng: Generator, spread: Distribution, sigma_mm: float, height: float) -> Sketch:
    """Thin, uneven casts of a duct, some of them branching, with or without grains among them."""
    longest_mm, width_mm = rng.uniform(1.2, 4), rng.uniform(0.14, 0.42)
    xy_mm, angles = spread(rng, round(between(rng, 4, 24)), longest_mm / 2)
    share, branching, bend = rng.uniform(0.3, 1.3), rng.uniform(-0.2, 0.5), rng.uniform(0.2, 1.1)
    cast = rng.random(len(xy_mm)) < share
    bodies = _grains(rng, xy_mm[~cast], width_mm * rng.uniform(0.7, 1.6, np.count_nonzero(~cast)))
    for centre, angle in zip(xy_mm[cast], angles[cast], strict=True):
        spine = path(rng, rng.uniform(0.5, longest_mm), bend, 0.4, angle)
        if rng.random() < branching:
            twig = path(rng, rng.uniform(0.5, 1.6), bend, 0.4, angle + rng.choice([-1, 1]))
            spine = np.vstack([spine, twig - twig[0] + rng.choice(spine)])
        beading = np.exp(rng.uniform(0.05, 0.35) * waves(rng, len(spine), 0.3))
        bodies.append(np.column_stack([centre + spine, width_mm / 2 * beading.clip(0.4, 1.6)]))
    return _solid(rng, bodies, 1.4 * height)


def dot_dash(rng: Generator, spread: Distribution, sigma_mm: float, height: float) -> Sketch:
    """Casts end to end: from plain rods in one straight duct to ragged ones in a tree of ducts."""
    ragged = max(rng.uniform(-0.5, 1), 0.05)
    ducts = duct_tree(rng, branches=rng.choice([0, 0, 1, 3]) * (ragged > 0.3), bend=0.22 * ragged)
    middle_mm, width_mm = np.vstack(ducts).mean(axis=0), rng.uniform(0.16, 0.45)
    longest_mm, gap_mm = rng.uniform(1, 3.5), rng.uniform(0.3, 1.4)
    wobble_mm, unevenness = 0.1 * ragged, 0.3 * ragged * rng.random()
    bodies = []
    for duct in ducts:
        wobble = np.column_stack([waves(rng, len(duct), 0.5) for _ in "xy"])
        beading = np.exp(unevenness * waves(rng, len(duct), 0.4)).clip(0.5, 1.5)
        beads = np.column_stack([duct - middle_mm + wobble_mm * wobble, width_mm / 2 * beading])
        # Casts and gaps take turns.
        casts_mm = longest_mm * rng.uniform(max(0.4 - ragged, 0.04), 1, len(duct))
        gaps_mm = width_mm + gap_mm * rng.uniform(0.6 - 0.4 * ragged, 1.3, len(duct))
        ends = np.ceil(np.column_stack([casts_mm, gaps_mm]) / STEP_MM).cumsum().astype(int)
        bodies += np.split(beads, ends[ends < len(duct)])[::2]
    return _solid(rng, bodies, rng.uniform(0.8, 1.6) * _FAINTEST_DUCT + height, ragged)


SHAPES = {
    punctate: 40,
    amorphous: 16,
    fine_pleomorphic: 18,
    coarse_heterogeneous: 8,
    fine_linear: 13,
    dot_dash: 16,
}


def strays(rng: Generator, sigma_mm: float, height: float) -> Sketch:
    """One or two calcifications or grains of dust, which are not a cluster."""
    xy_mm = rng.normal(0, 2.5, (rng.choice([1, 1, 2]), 2))
    if rng.random() < 0.15:
        return _solid(rng, _grains(rng, xy_mm, rng.uniform(0.3, 0.9, len(xy_mm))), 2 * height)
    return speckled(specks(xy_mm, rng, sigma_mm, 1.4 * height))


def specks(xy_mm: Array, rng: Generator, sigma_mm: float, height: float) -> Array:
    """Lobes of mixed sizes. Larger ones are brighter, and often not round."""
    count = len(xy_mm)
    sizes = rng.lognormal(0, rng.uniform(0.15, 0.5), count)
    sigmas = np.clip(sigma_mm * rng.lognormal(0, 0.35) * sizes, 0.02, 0.36)
    stretch = rng.lognormal(0, rng.uniform(0.05, 0.4), count)
    heights = height * sizes**0.6 * rng.lognormal(0, rng.uniform(0.1, 0.4), count)
    main = lobes(xy_mm, sigmas * stretch, sigmas / stretch, rng.uniform(0, np.pi, count), heights)
    buds = main[rng.random(count) < rng.uniform(0, 0.5)]
    buds[:, :LONG] += rng.normal(0, 1.3, (len(buds), 2)) * buds[:, [LONG, SHORT]]
    buds[:, HEIGHT] *= rng.uniform(0.3, 0.7, len(buds))
    return np.vstack([main, buds])


def speckled(rows: Array) -> Sketch:
    return Sketch(rows[:, :LONG], rows[:, LONG]).with_lobes(rows)


def _count(rng: Generator, fewest: int, most: int) -> int:
    crowded = rng.random() < _CROWDED_SHARE
    return round(between(rng, 40, 160) if crowded else between(rng, fewest, most))


def _grains(rng: Generator, xy_mm: Array, sizes_mm: Array) -> list[Array]:
    """For each, rows of (x, y, radius): beads in a crooked line, as a wedge, a comma or a lump."""
    shape = len(xy_mm), _MOST_BEADS
    radii_mm = sizes_mm[:, None, None] / 2 * rng.uniform(0.3, 0.8, (*shape, 1))
    angles = rng.uniform(0, 2 * np.pi, (shape[0], 1)) + rng.normal(0, 1.1, shape).cumsum(axis=1)
    steps_mm = rng.uniform(0.5, 1.3, (shape[0], 1, 1)) * radii_mm * heading(angles)
    beads = np.dstack([xy_mm[:, None] + steps_mm.cumsum(axis=1), radii_mm])
    return [grain[: rng.integers(2, _MOST_BEADS + 1)] for grain in beads]


def _solid(rng: Generator, bodies: list[Array], height: float, unlike: float = 1) -> Sketch:
    """Bodies of beads, more or less `unlike` in density. The thicker a bead, the brighter."""
    densities = rng.lognormal(0, (0.3 + 0.7 * unlike) * rng.uniform(0.05, 0.4), len(bodies))
    beads = np.vstack(bodies)
    heights = densities.repeat([len(body) for body in bodies]) * beads[:, 2] ** rng.uniform(0, 0.8)
    sketch = Sketch(beads[:, :2], beads[:, 2]).with_beads(heights, rng.random())
    return sketch.at_contrast(height)
