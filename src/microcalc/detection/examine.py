"""Stage 8: the picture network judges the proposals that matter, beside the context network."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from microcalc.detection.features.windows import MAP_PX
from microcalc.detection.group import REACH_MM, Proposals
from microcalc.detection.maps import MAP_MM, UNSEEN, Maps, blazing_cells, cells_of
from microcalc.detection.pixels.grids import DISC
from microcalc.detection.prepare import WORKING_MM
from microcalc.records import Array

_POOLING_CELLS = 3.5 / MAP_MM
_REACH = int(2 * _POOLING_CELLS)
_AROUND = np.arange(-_REACH, _REACH + 1)
# The picture network's say on plain specks, and on mimics. The perceptrons judge faint specks
# better, so there it counts more for a cluster than against one.
_WEIGHTS_FOR, _WEIGHTS_AGAINST = (0.4, 0.7), (0.2, 0.5)
_BENEFIT_OF_DOUBT, _DOUBTFUL_MIMICRY, _BENIGN_LOGITS = 1.3, (0.25, 0.5), (1.0, 3.0)
_OBJECT_LOGIT, _FRINGE_LOGIT = 0.0, -1.0
_BESIDE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (21, 21))
# The default threshold lies near 0.25, and ten false marks an image near -4.
_SURE, _POSSIBLE, _HOPELESS = 2.5, -2.5, -4.0
_FEWEST_KEPT = 5


def examine(proposals: Proposals, maps: Maps, without: Callable[[Array], Proposals]) -> Proposals:
    """Both judges' verdicts, or better ones without a foreign object. Hopeless proposals end here.

    Args:
        without: Gives the `joined` proposals of the image with some cells of the maps painted out.
    """
    proposals = joined(proposals, maps)
    evidence = proposals.evidence.copy()
    objects = (maps.foreign > _OBJECT_LOGIT) & (maps.foreign > maps.artery)
    objects &= blazing_cells(proposals.spots, objects.shape)
    if objects.any():
        beside = cv2.dilate(objects.view(np.uint8), _BESIDE)[cells_of(proposals.centres)] > 0
        if (beside & (evidence > _POSSIBLE) & (evidence < _SURE)).any():
            cleared = without(cv2.dilate((maps.foreign > _FRINGE_LOGIT).view(np.uint8), DISC))
            evidence[beside] = np.maximum(evidence, _inherited(proposals, cleared))[beside]
    hopeless = evidence < _HOPELESS
    hopeless[np.argsort(-evidence)[:_FEWEST_KEPT]] = False
    return replace(proposals, evidence=evidence)[~hopeless]


def joined(proposals: Proposals, maps: Maps | None) -> Proposals:
    """The evidence becomes a mean of both judges' log-odds, where both have looked."""
    if maps is None:
        return proposals
    seen = maps.cluster[cells_of(proposals.centres)] != UNSEEN
    if not seen.any():
        return proposals
    evidence, mimicry = proposals.evidence.copy(), proposals[seen].mimicry
    up, down = (np.interp(mimicry, (0, 1), each) for each in (_WEIGHTS_FOR, _WEIGHTS_AGAINST))
    more = pooled(maps.cluster, proposals.centres[seen]) - evidence[seen]
    evidence[seen] += np.where(more > 0, up, down) * more
    evidence[seen] += _BENEFIT_OF_DOUBT * _doubt(proposals[seen], mimicry, maps)
    return replace(proposals, evidence=evidence)


def _doubt(proposals: Proposals, mimicry: Array, maps: Maps) -> Array:
    """From 0 to 1, how far each is bold and half like a mimic, yet no artery and nothing coarse.

    Casts look like that. So do clips and text, but those are far rarer in life than in training.
    """
    benign = pooled(np.maximum(maps.artery, maps.coarse), proposals.centres)
    unexplained = np.interp(benign, _BENIGN_LOGITS, (1, 0))
    doubt: Array = proposals.boldness * np.interp(mimicry, _DOUBTFUL_MIMICRY, (0, 1)) * unexplained
    return doubt


def pooled(logits: Array, centres: Array) -> Array:
    """The log of the odds summed over a disc with a soft rim, as in training over a cluster."""
    rows, columns = (cells[:, None] + _AROUND for cells in cells_of(centres))
    x, y = ((centres + 0.5) / MAP_PX - 0.5).T[..., None]
    squares = ((rows - y)[:, :, None] ** 2 + (columns - x)[:, None] ** 2) / _POOLING_CELLS**2
    rim = _REACH, _REACH, _REACH, _REACH
    padded = cv2.copyMakeBorder(logits, *rim, cv2.BORDER_CONSTANT, value=(UNSEEN,))
    near = padded[_REACH + rows[:, :, None], _REACH + columns[:, None]]
    summed: Array = np.log(np.exp(near - squares**2 / 2).sum(axis=(1, 2)))
    return summed


def _inherited(proposals: Proposals, cleared: Proposals) -> Array:
    """For each proposal, the best evidence of the `cleared` ones to which it is the nearest."""
    apart_mm = WORKING_MM * np.linalg.norm(cleared.centres[:, None] - proposals.centres, axis=2)
    near, best = apart_mm.min(axis=1) <= REACH_MM, np.full(len(proposals.centres), -np.inf)
    np.maximum.at(best, apart_mm.argmin(axis=1)[near], cleared.evidence[near])
    return best
