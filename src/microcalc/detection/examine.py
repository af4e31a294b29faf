"""Stage 8: the picture network judges the proposals that matter, beside the context network."""

import math
from dataclasses import replace

import cv2
import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.confirm import confirm
from microcalc.detection.group import Proposals
from microcalc.detection.maps import MAP_MM, UNSEEN, Maps, look_around
from microcalc.detection.picture import MAP_PX
from microcalc.detection.prepare import Tissue
from microcalc.models import Model
from microcalc.records import Array

_POOLING_MM = 3.5
# The default threshold lies near 0, and that of an exam near 2.5.
_DOUBTFUL_EVIDENCE = -1.0, 2.5
_OBJECT_LOGIT, _HIDDEN_EVIDENCE = 0.0, -1.0
_BESIDE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (21, 21))


def examine(proposals: Proposals, tissue: Tissue, maps: Maps | None, model: Model) -> Proposals:
    """The evidence becomes the mean of both judges' log-odds, where both have judged."""
    if maps is None or model.picture is None:
        return proposals
    centres, context = proposals.centres, proposals.evidence
    seen = _pooled(maps.cluster, centres, context)
    # The network answers a little differently in a mirror, and the mean of both is steadier.
    mean, (low, high) = (context + seen) / 2, _DOUBTFUL_EVIDENCE
    doubtful = np.flatnonzero((low < mean) & (mean < high))
    again = look_around(centres[doubtful], tissue, model.picture, mirrored=True)
    seen[doubtful] += _pooled(again.cluster, centres[doubtful], seen[doubtful])
    seen[doubtful] /= 2
    evidence = (context + seen) / 2

    # Both judges distrust faint specks beside a wire or text, so they also judge without it.
    objects = maps.foreign > _OBJECT_LOGIT
    if objects.any():
        x, y = (proposals.spots.xy // MAP_PX).T
        spots = proposals.spots[np.flatnonzero(~objects[y, x])]
        context = confirm(replace(proposals, spots=spots), tissue, model.context).evidence
        x, y = (centres // MAP_PX).astype(int).T
        beside = cv2.dilate(objects.view(np.uint8), _BESIDE)[y, x] > 0
        hidden = np.flatnonzero(beside & (context > _HIDDEN_EVIDENCE) & (evidence < high))
        cleared = look_around(centres[hidden], tissue, model.picture, without=objects)
        seen = _pooled(cleared.cluster, centres[hidden], context[hidden])
        evidence[hidden] = np.maximum(evidence[hidden], (context[hidden] + seen) / 2)
    return replace(proposals, evidence=evidence)


@kernel
def _pooled(logits: Array, centres: Array, otherwise: Array) -> Array:
    """The log of the odds summed over a disc with a soft rim, as in training over a cluster."""
    pooled, radius = otherwise.copy(), _POOLING_MM / MAP_MM
    (height, width), reach = logits.shape, int(2 * radius)
    for i in range(len(centres)):
        x, y = (centres[i, 0] + 0.5) / MAP_PX - 0.5, (centres[i, 1] + 0.5) / MAP_PX - 0.5
        if logits[round(y), round(x)] != UNSEEN:
            odds = 0.0
            for row in range(max(round(y) - reach, 0), min(round(y) + reach + 1, height)):
                for column in range(max(round(x) - reach, 0), min(round(x) + reach + 1, width)):
                    apart = math.hypot(column - x, row - y) / radius
                    odds += math.exp(logits[row, column] - apart**4 / 2)
            pooled[i] = math.log(odds)
    return pooled
