"""Stage 6: propose a cluster wherever probable spots crowd."""

import math
from dataclasses import dataclass

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.classify import Spots
from microcalc.detection.prepare import WORKING_MM
from microcalc.models.settings import Grouping
from microcalc.records import Array

REACH_MM = 7.0
"""A proposal answers for the spots this near its centre."""

_LEAST_PROBABILITY, _LEAST_SEED = 0.02, 0.15
# Part of a true cluster can look like a mimic, so mimics count too, and the next stage decides.
_WEIGHTS = np.array([1, 0.3], np.float32)
# They hardly count towards a proposal's place, or a wire would draw it off the cluster beside it.
_PLACING_WEIGHTS = np.array([1, 0.02], np.float32)


@dataclass(frozen=True)
class Proposals:
    spots: Spots
    """The spots that are not plainly tissue, one to a peak."""
    centres: Array
    speckle: float
    """The summed probability of the spots that stand alone."""
    evidence: Array
    """Higher is more like a cluster, on a scale that the calibration gives meaning."""


def group(spots: Spots, settings: Grouping) -> Proposals:
    calcification, mimic = spots.probabilities.T
    spots = spots[_distinct(spots.xy, calcification + mimic)]
    weights = spots.probabilities @ _WEIGHTS
    sigma_px = settings.sigma_mm / WORKING_MM
    seeds = np.flatnonzero(weights > _LEAST_SEED)
    both = np.column_stack([weights, spots.probabilities @ _PLACING_WEIGHTS])
    sums, centres = _sums_around(spots.xy[seeds].astype(float), spots.xy, both, sigma_px)
    density, order = sums[:, 0], np.argsort(-sums[:, 1], kind="stable")
    best = _far_apart(centres, order[density[order] >= settings.min_density], REACH_MM / WORKING_MM)
    speckle = float(weights[seeds] @ np.exp(2 * (weights[seeds] - density)))
    return Proposals(spots, centres[best], speckle, np.log(density[best]))


@kernel
def rows_between(xy: Array, top: float, bottom: float) -> tuple[int, int]:
    """The range of spots, which are sorted by row, from `top` down to `bottom`."""
    return _first_from(xy, top), _first_from(xy, math.floor(bottom) + 1.0)


@kernel
def _first_from(xy: Array, y: float) -> int:
    low, high = 0, len(xy)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if xy[middle, 1] < y else (low, middle)
    return low


@kernel
def _distinct(xy: Array, weights: Array) -> Array:
    """The spots of some weight that no better one touches; a flat peak gives several."""
    kept, count = np.empty(len(xy), np.int64), 0
    for i in range(len(xy)):
        best = weights[i] >= _LEAST_PROBABILITY
        if best:
            for j in range(*rows_between(xy, xy[i, 1] - 1.0, xy[i, 1] + 1.0)):
                if abs(xy[j, 0] - xy[i, 0]) <= 1 and (weights[j], j) > (weights[i], i):
                    best = False
        kept[count] = i
        count += best
    return kept[:count]


@kernel
def _sums_around(places: Array, xy: Array, weights: Array, sigma: float) -> tuple[Array, Array]:
    """Around each place, two weights summed under a Gaussian, and the second's centre of mass."""
    sums, centres, reach = np.empty((len(places), 2)), np.empty((len(places), 2)), 3 * sigma
    for i in range(len(places)):
        x, y = places[i, 0], places[i, 1]
        first, second, pull_x, pull_y = 1e-12, 1e-12, 0.0, 0.0
        for j in range(*rows_between(xy, y - reach, y + reach)):
            dx, dy = xy[j, 0] - x, xy[j, 1] - y
            if dx * dx + dy * dy < reach * reach:
                near = math.exp(-(dx * dx + dy * dy) / (2 * sigma * sigma))
                first, share = first + near * weights[j, 0], near * weights[j, 1]
                second, pull_x, pull_y = second + share, pull_x + share * dx, pull_y + share * dy
        sums[i, 0], sums[i, 1] = first, second
        centres[i, 0], centres[i, 1] = x + pull_x / second, y + pull_y / second
    return sums, centres


@kernel
def _far_apart(centres: Array, order: Array, distance: float) -> Array:
    """Going through `order`, those that are not within `distance` of one already taken."""
    taken, count = np.empty(len(order), np.int64), 0
    for i in order:
        for j in taken[:count]:
            dx, dy = centres[i, 0] - centres[j, 0], centres[i, 1] - centres[j, 1]
            if dx * dx + dy * dy < distance * distance:
                break
        else:
            taken[count] = i
            count += 1
    return taken[:count]
