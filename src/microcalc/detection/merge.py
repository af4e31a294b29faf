"""From proposals to marks: each gets its score, and likely ones that touch become one."""

from typing import NamedTuple

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.group import REACH_MM, Proposals
from microcalc.detection.outlining.watershed import root_of
from microcalc.detection.pixels.nearby import nearest_within
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.models import Calibration
from microcalc.records import Array

LIKELY_SCORE = 0.6

_OWN_PROBABILITY = 0.3
_JOINING_GAP_PX, _REACH_PX = 6.0 / WORKING_MM, REACH_MM / WORKING_MM
_CENTRING_MM, _CENTRING_STEPS = 4.0, 6


class Marks(NamedTuple):
    """The marks, best first, in working pixels."""

    centres: Array
    scores: Array
    best_spots: Array
    parts: Array
    """The centres of the proposals that they were made of."""
    owners: Array
    """The mark of each of those."""


def merge(proposals: Proposals, tissue: Tissue, calibration: Calibration) -> Marks:
    """Likely proposals whose spots run into each other become one mark."""
    if not np.isfinite(proposals.evidence).all():
        raise FloatingPointError("a proposal's score is not a number")
    ranked = proposals[np.argsort(-proposals.evidence, kind="stable")]
    scores = calibration.scale(tissue.has_detail).score(ranked.evidence)
    parts, owners = _owners(ranked, int(np.count_nonzero(scores >= LIKELY_SCORE)))
    weights = _weights(ranked)
    own = np.lexsort((-weights, owners))[np.count_nonzero(owners < 0) :]
    leaders, starts, counts = np.unique(owners[own], return_index=True, return_counts=True)
    xy, (parts, firsts) = ranked.spots.xy[own], np.unique(parts[own], return_index=True)
    return Marks(
        centres=_centred(ranked.centres[leaders], xy, weights[own] ** 2, starts, counts),
        scores=scores[leaders],
        best_spots=xy[starts].astype(float),
        parts=ranked.centres[parts],
        owners=np.searchsorted(leaders, owners[own[firsts]]),
    )


def distinct_evidence(proposals: Proposals) -> Array:
    """That of the proposals which would stay apart as marks, whatever the calibration."""
    ranked = proposals[np.argsort(-proposals.evidence, kind="stable")]
    _, owners = _owners(ranked, len(ranked.centres))
    evidence: Array = ranked.evidence[np.unique(owners[owners >= 0])]
    return evidence


def _weights(proposals: Proposals) -> Array:
    """The spots' probabilities of being calcifications. None is 0, as they are divided by."""
    weights: Array = proposals.spots.probabilities[:, 0].astype(float) + 1e-9
    return weights


def _centred(centres: Array, xy: Array, weights: Array, starts: Array, counts: Array) -> Array:
    """Each centre moved to where its own spots crowd most, which small changes hardly shift."""
    for _ in range(_CENTRING_STEPS):
        squares_mm = np.square((xy - centres.repeat(counts, axis=0)) * WORKING_MM) @ (1.0, 1.0)
        pull = (weights * np.exp(squares_mm / (-2 * _CENTRING_MM**2)))[:, None]
        centres = np.add.reduceat(pull * xy, starts) / np.add.reduceat(pull, starts)
    return centres


def _owners(ranked: Proposals, likely: int) -> tuple[Array, Array]:
    """Each probable spot's proposal, or -1, before and after joining. A weak one keeps its best.

    Among the first `likely` proposals, those that touch hand their spots to the best one.
    """
    xy, probabilities = ranked.spots.xy, _weights(ranked)
    nearest, _ = nearest_within(_REACH_PX, ranked.centres, xy)
    best = np.zeros(len(ranked.centres) + 1)
    np.maximum.at(best, nearest, probabilities)
    nearest[probabilities < np.minimum(_OWN_PROBABILITY, best[nearest] / 2)] = -1
    owners, joinable = nearest.copy(), np.flatnonzero((nearest >= 0) & (nearest < likely))
    owners[joinable] = _join(xy[joinable], owners[joinable], np.arange(likely))
    return nearest, owners


@kernel
def _join(xy: Array, owners: Array, leaders: Array) -> Array:
    for i in range(len(xy)):
        for j in range(i + 1, len(xy)):
            dx, dy = xy[j, 0] - xy[i, 0], xy[j, 1] - xy[i, 1]
            if dy >= _JOINING_GAP_PX:  # The spots are sorted by row.
                break
            if dx * dx + dy * dy < _JOINING_GAP_PX**2:
                one, other = root_of(leaders, owners[i]), root_of(leaders, owners[j])
                leaders[max(one, other)] = min(one, other)
    for i in range(len(xy)):
        owners[i] = root_of(leaders, owners[i])
    return owners
