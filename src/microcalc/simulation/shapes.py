"""Random calcifications and their mimics, as lobes around (0, 0) with heights in units of noise."""

import numpy as np
from numpy.random import Generator

from microcalc.records import Array
from microcalc.simulation.lobes import HEIGHT, LONG, SHORT, lobes


def cluster(rng: Generator, sigma_mm: float, height: float) -> Array:
    """Three or more specks: in a cloud, along a duct, in a tight clump, or over a region."""
    count = round(np.exp(rng.uniform(np.log(3), np.log(36))))
    layout = rng.choice(["cloud", "duct", "clump", "region"], p=[0.68, 0.18, 0.06, 0.08])
    if layout == "duct":
        path = _path(rng, rng.uniform(4, 16), 0.1, bend=0.25)
        xy_mm = rng.choice(path, count + 1) + rng.normal(0, rng.uniform(0.1, 0.7), (count + 1, 2))
    elif layout == "clump":
        xy_mm = _cloud(rng, min(count + 2, 14), rng.uniform(0.35, 0.9))
    elif layout == "region":
        xy_mm = _cloud(rng, 2 * count + 12, rng.uniform(4, 6))
    else:
        xy_mm = _cloud(rng, count, rng.uniform(0.9, min(1.5 + 0.35 * count, 4)))
    # A few are called a cluster only when each is plain to see.
    return specks(xy_mm, rng, sigma_mm, height * (1 + 1 / len(xy_mm)))


def specks(xy_mm: Array, rng: Generator, sigma_mm: float, height: float) -> Array:
    """Calcifications of mixed sizes. Larger ones are brighter, and often not round."""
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


def strays(rng: Generator, sigma_mm: float, height: float) -> Array:
    """One or two calcifications or grains of dust, which are not a cluster."""
    return specks(rng.normal(0, 2.5, (rng.choice([1, 1, 2]), 2)), rng, sigma_mm, 1.4 * height)


def coarse(rng: Generator) -> Array:
    """A round or lumpy benign calcification of 1 to 5 mm; at its brightest, a metal marker."""
    radius_mm = np.exp(rng.uniform(np.log(0.45), np.log(2.4)))
    grid = np.mgrid[-3:3:0.25, -3:3:0.25].reshape(2, -1).T
    xy_mm = grid[np.hypot(*(grid * (1, rng.uniform(1, 1.6))).T) < radius_mm]
    xy_mm = xy_mm + rng.normal(0, rng.uniform(0, 0.12), xy_mm.shape)
    dome = np.sqrt(np.clip(1.2 - (np.hypot(*xy_mm.T) / radius_mm) ** 2, 0.1, 1))
    heights = rng.lognormal(1.6, 0.8) * dome * rng.lognormal(0, rng.uniform(0, 0.5), len(xy_mm))
    return lobes(_turned(xy_mm, rng), 0.15, 0.15, 0, heights)


def rim(rng: Generator) -> Array:
    """The calcified shell of an oil cyst."""
    radius_mm = rng.uniform(0.7, 3.5)
    angles = np.arange(0, rng.uniform(4.5, 2 * np.pi), 0.2 / radius_mm)
    xy_mm = radius_mm * np.column_stack([np.cos(angles), np.sin(angles) * rng.uniform(0.7, 1)])
    return _chain(_turned(xy_mm, rng), rng, rng.uniform(0.12, 0.3), rng.lognormal(2.3, 0.6), 0.6)


def rods(rng: Generator) -> Array:
    """Smooth secretory calcifications."""
    paths = (_path(rng, rng.uniform(3, 8), 0.15, 0.05) for _ in range(rng.integers(1, 4)))
    xy_mm = np.vstack([path + rng.normal(0, 3, 2) for path in paths])
    return _chain(xy_mm, rng, rng.uniform(0.12, 0.3), rng.lognormal(2.8, 0.5), 0.2)


def artery(rng: Generator) -> Array:
    """The two broken tracks of a calcified vessel's walls."""
    path = _path(rng, rng.uniform(14, 30), 0.2, 0.15)
    normals = np.gradient(path, axis=0)[:, ::-1] * (1, -1) / 0.2
    radius_mm, height = rng.uniform(0.3, 1.1), rng.lognormal(1.3, 0.45)
    walls = np.vstack([path + side * radius_mm * normals for side in (-1, 1)])
    lumen = _chain(path, rng, 0.7 * radius_mm, 0.6 * height, 0.2)
    return np.vstack([lumen, _chain(walls, rng, rng.uniform(0.06, 0.16), height, 0.9)])


def scratch(rng: Generator) -> Array:
    """A scratch, a hair, a wire, or a faulty line of the detector."""
    path = _path(rng, rng.uniform(5, 30), 0.1, rng.choice([0, 0.2]))
    return _chain(path, rng, rng.uniform(0.02, 0.1), rng.lognormal(1.5, 0.8), 0.35)


MIMICS = (coarse, coarse, rim, rods, artery, artery, scratch)


def _cloud(rng: Generator, count: int, sigma_mm: float) -> Array:
    return _turned(rng.normal(0, sigma_mm, (count, 2)) * (1, rng.uniform(0.5, 1)), rng)


def _turned(xy_mm: Array, rng: Generator) -> Array:
    turned: Array = xy_mm @ np.linalg.qr(rng.normal(size=(2, 2)))[0]
    return turned


def _path(rng: Generator, length_mm: float, step_mm: float, bend: float) -> Array:
    """Evenly spaced points of a curve whose direction wanders by `bend` radians per root mm."""
    turns = rng.normal(0, bend * np.sqrt(step_mm), int(length_mm / step_mm))
    angles = rng.uniform(0, 2 * np.pi) + turns.cumsum()
    xy_mm = step_mm * np.column_stack([np.cos(angles), np.sin(angles)]).cumsum(axis=0)
    centred: Array = xy_mm - xy_mm.mean(axis=0)
    return centred


def _chain(xy_mm: Array, rng: Generator, sigma_mm: float, height: float, uneven: float) -> Array:
    """Lobes that run together into a ridge of about this height, more or less beaded."""
    overlap = np.hypot(*(xy_mm[1] - xy_mm[0])) / (2.5 * np.hypot(sigma_mm, 0.1))
    wobble = np.convolve(rng.normal(0, rng.uniform(0, uneven), len(xy_mm) + 3), [0.5] * 4, "valid")
    return lobes(xy_mm, sigma_mm, sigma_mm, 0, height * overlap * np.exp(wobble))
