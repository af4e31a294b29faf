"""The spots around a proposal, as the context network's input."""

import math

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.pixels.nearby import rows_between
from microcalc.detection.prepare import WORKING_MM
from microcalc.records import Array

_LEADERS = 8
_PER_LEADER = 6
_SIGMAS_MM = (1.0, 2.5, 5.0)
_PER_SIGMA = 4
_VIEW_MM = 12.0
# A spot's merit is its log-odds, which count for less once it is sure, less its distance squared.
_SURE_ODDS, _BEYOND_SURE, _MERIT_MM2 = 3, 0.2, 12
# The network learns best from inputs of about 1. These are the units that bring them there.
_MOST_ODDS, _ODDS_UNIT, _HEIGHT_UNIT, _DISTANCE_UNIT_MM = 12, 5, 3, 3


@kernel
def patterns(
    centres: Array,
    xy: Array,
    log_odds: Array,
    probabilities: Array,
    heights: Array,
    reach_mm: float,
) -> Array:
    """The most telling spots one by one, best first, then all of them summed at three scales."""
    first_sum = _LEADERS * _PER_LEADER
    features = np.zeros((len(centres), first_sum + len(_SIGMAS_MM) * _PER_SIGMA), np.float32)
    leaders, merits = np.empty(_LEADERS + 1, np.int64), np.empty(_LEADERS + 1)
    view = _VIEW_MM / WORKING_MM
    for i in range(len(centres)):
        x, y, out = centres[i, 0], centres[i, 1], features[i]
        moments, count = np.zeros((len(_SIGMAS_MM), 6)), 0
        for j in range(*rows_between(xy, y - view, y + view)):
            dx, dy = (xy[j, 0] - x) * WORKING_MM, (xy[j, 1] - y) * WORKING_MM
            square = dx * dx + dy * dy
            if square > _VIEW_MM**2:
                continue
            for scale, sigma in enumerate(_SIGMAS_MM):
                near = math.exp(-square / (2 * sigma * sigma))
                share = near * probabilities[j, 0]
                moments[scale, 0] += share
                moments[scale, 1] += near * probabilities[j, 1]
                moments[scale, 2] += near * math.sqrt(probabilities[j, 0])
                moments[scale, 3] += share * square
                moments[scale, 4] += share * (dx * dx - dy * dy)
                moments[scale, 5] += share * 2 * dx * dy
            if square < reach_mm**2:
                # Against tissue and mimics alike, or the spots on a wire would take every place.
                net = log_odds[j, 0] - max(log_odds[j, 1], 0)
                merit = min(net, _SURE_ODDS + _BEYOND_SURE * net) - square / _MERIT_MM2
                rank = count
                while rank > 0 and merits[rank - 1] < merit:
                    leaders[rank], merits[rank] = leaders[rank - 1], merits[rank - 1]
                    rank -= 1
                leaders[rank], merits[rank], count = j, merit, min(count + 1, _LEADERS)

        for rank in range(count):
            j, at = leaders[rank], rank * _PER_LEADER
            out[at] = min(log_odds[j, 0], _MOST_ODDS) / _ODDS_UNIT + 1
            out[at + 1] = 2 * probabilities[j, 0]
            out[at + 2] = 2 * probabilities[j, 1]
            out[at + 3] = math.log(heights[j, 0] / _HEIGHT_UNIT)
            out[at + 4] = 2 * heights[j, 1] / heights[j, 0]
            out[at + 5] = math.hypot(xy[j, 0] - x, xy[j, 1] - y) * WORKING_MM / _DISTANCE_UNIT_MM
        for scale, sigma in enumerate(_SIGMAS_MM):
            at = first_sum + scale * _PER_SIGMA
            for k in range(3):
                out[at + k] = math.log1p(moments[scale, k])
            stretch = math.hypot(moments[scale, 4], moments[scale, 5])
            out[at + 3] = stretch / (moments[scale, 3] + sigma * sigma)
    return features
