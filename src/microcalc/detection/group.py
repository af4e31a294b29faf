"""Stage 6: propose a cluster wherever probable spots crowd."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.classify import Spots
from microcalc.detection.pixels.nearby import rows_between
from microcalc.detection.prepare import WORKING_MM
from microcalc.models.settings import Grouping
from microcalc.records import Array

REACH_MM = 7.0
"""A proposal answers for the spots this near its centre."""

_LEAST_PROBABILITY, _LEAST_SEED = 0.02, 0.15
# Part of a true cluster can look like a mimic, so mimics count too, and the next stage decides.
_WEIGHTS = np.array([1, 0.3])
# They hardly count towards a proposal's place, or a wire would draw it off the cluster beside it.
_PLACING_WEIGHTS = np.array([1, 0.02])


@dataclass(frozen=True)
class Proposals:
    spots: Spots
    """The spots that are not plainly tissue, one to a peak."""
    centres: Array
    speckle: float
    """The summed probability of the spots that stand alone."""
    evidence: Array
    """Higher is more like a cluster, on a scale that the calibration gives meaning."""

    def __getitem__(self, chosen: Array) -> Self:
        return replace(self, centres=self.centres[chosen], evidence=self.evidence[chosen])


def group(spots: Spots, settings: Grouping) -> Proposals:
    calcification, mimic = spots.probabilities.T
    either = calcification + mimic
    kept = either >= _LEAST_PROBABILITY
    _drop_touched(spots.xy, either, kept)
    spots = spots[np.flatnonzero(kept)]
    probabilities, sigma_px = spots.probabilities, settings.sigma_mm / WORKING_MM
    weights = probabilities @ _WEIGHTS
    seeds = np.flatnonzero(weights > _LEAST_SEED)
    sums, centres = _sums_around(spots.xy[seeds].astype(float), spots.xy, probabilities, sigma_px)
    density, order = sums @ _WEIGHTS, np.argsort(-sums @ _PLACING_WEIGHTS, kind="stable")
    best = _far_apart(centres, order[density[order] >= settings.min_density], REACH_MM / WORKING_MM)
    speckle = float(weights[seeds] @ np.exp(2 * (weights[seeds] - density)))
    return Proposals(spots, centres[best], speckle, evidence=np.log(density[best]))


@kernel
def _drop_touched(xy: Array, weights: Array, kept: Array) -> None:
    """A flat peak gives several spots. Only those that no better one touches stay `kept`."""
    for i in range(len(xy)):
        for j in range(i + 1, len(xy)):
            if xy[j, 1] > xy[i, 1] + 1:  # The spots are sorted by row.
                break
            if abs(xy[j, 0] - xy[i, 0]) <= 1:
                kept[j if weights[j] < weights[i] else i] = False


@kernel
def _sums_around(places: Array, xy: Array, chances: Array, sigma: float) -> tuple[Array, Array]:
    """Around each place, both probabilities summed under a Gaussian, and their centre of mass."""
    sums, centres, reach = np.zeros((len(places), 2)), np.empty((len(places), 2)), 3 * sigma
    for i in range(len(places)):
        x, y = places[i, 0], places[i, 1]
        mass, pull_x, pull_y = 0.0, 0.0, 0.0
        for j in range(*rows_between(xy, y - reach, y + reach)):
            dx, dy = xy[j, 0] - x, xy[j, 1] - y
            if dx * dx + dy * dy < reach * reach:
                near = math.exp(-(dx * dx + dy * dy) / (2 * sigma * sigma))
                for kind in range(2):
                    sums[i, kind] += near * chances[j, kind]
                    share = near * chances[j, kind] * _PLACING_WEIGHTS[kind]
                    mass, pull_x, pull_y = mass + share, pull_x + share * dx, pull_y + share * dy
        centres[i, 0], centres[i, 1] = x + pull_x / mass, y + pull_y / mass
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
