"""Which calcifications belong to a mark, or to a region, and how surely.

Each has a weight, from 0 to 1, which changes little when the image does. The figures follow the
weights, and so no threshold makes them jump.
"""

from collections.abc import Container, Sequence
from itertools import compress
from math import fsum
from typing import NamedTuple

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.areas import Area
from microcalc.detection.merge import LIKELY_SCORE, Marks
from microcalc.detection.pixels.nearby import nearest_within, rows_between
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.records import Array, Calcification

_DOUBTFUL, _PLAIN = 1 / 8, 7 / 8
"""The scores between which the weight rises from 0 to 1, evenly in the log-odds."""
_NEAR_PX, _FAR_PX = 4.0 / WORKING_MM, 6.0 / WORKING_MM
"""The gaps between which a link's weight falls from 1 to 0."""


class Members(NamedTuple):
    """The candidates for one cluster, the surest first."""

    candidates: list[Calcification]
    weights: list[float]

    @property
    def counted(self) -> tuple[Calcification, ...]:
        """As many as the weights add up to."""
        return tuple(self.candidates[: round(fsum(self.weights))])

    def without(self, lost: Container[Calcification]) -> "Members":
        kept = [each not in lost for each in self.candidates]
        return Members(list(compress(self.candidates, kept)), list(compress(self.weights, kept)))


def members_of_marks(
    singles: Sequence[Calcification], marks: Marks, tissue: Tissue
) -> list[Members]:
    """Those that short links lead to from each mark. The likely marks take theirs first."""
    singles = sorted(singles, key=lambda each: each.y_px)
    xy, own = tissue.to_working(places_of(singles)), _weights(singles)
    weights, owners = np.zeros(len(xy)), np.full(len(xy), -1)
    is_likely = marks.scores[marks.owners] >= LIKELY_SCORE
    for turn in is_likely, ~is_likely:
        _link(marks.parts[turn], marks.owners[turn], xy, own * (owners < 0), weights, owners)
    # However faint they all are, a mark keeps the best that is its own or lies by its best spot.
    nearest, _ = nearest_within(_NEAR_PX, marks.best_spots, xy)
    owners = np.where(owners < 0, nearest, owners)
    every = [_ranked(singles, weights, owners == mark) for mark in range(len(marks.scores))]
    return [
        each if each.counted else Members(each.candidates[:1], [1.0][: len(each.candidates)])
        for each in every
    ]


def members_of_areas(singles: Sequence[Calcification], areas: Sequence[Area]) -> list[Members]:
    """Those within each area, however far apart they lie."""
    xy, weights = places_of(singles), _weights(singles)
    return [_ranked(singles, weights, area.holds(xy)) for area in areas]


def places_of(calcifications: Sequence[Calcification]) -> Array:
    return np.array([(each.x_px, each.y_px) for each in calcifications], float).reshape(-1, 2)


def _weights(singles: Sequence[Calcification]) -> Array:
    scores = np.clip([each.score for each in singles], _DOUBTFUL, _PLAIN)
    odds, plain_odds = scores / (1 - scores), _PLAIN / (1 - _PLAIN)
    weights: Array = (0.5 + 0.5 * np.log(odds) / np.log(plain_odds)).round(9)
    return weights


def _ranked(singles: Sequence[Calcification], weights: Array, chosen: Array) -> Members:
    order = sorted(np.flatnonzero(chosen).tolist(), key=lambda n: (-weights[n], -singles[n].score))
    return Members([singles[n] for n in order], weights[order].tolist())


@kernel
def _link(
    sources: Array, source_owners: Array, xy: Array, own: Array, weights: Array, owners: Array
) -> None:
    """Each gets the weight of the weakest place or link on its best way from any source."""
    waiting = [(sources[i, 0], sources[i, 1], 1.0, source_owners[i]) for i in range(len(sources))]
    done = 0
    while done < len(waiting):
        x, y, weight, owner = waiting[done]
        for j in range(*rows_between(xy, y - _FAR_PX, y + _FAR_PX)):
            if weights[j] < min(weight, own[j]):
                gap = ((xy[j, 0] - x) ** 2 + (xy[j, 1] - y) ** 2) ** 0.5
                offered = min(weight, own[j], (_FAR_PX - gap) / (_FAR_PX - _NEAR_PX))
                if offered > weights[j]:
                    weights[j], owners[j] = offered, owner
                    waiting.append((xy[j, 0], xy[j, 1], offered, owner))
        done += 1
