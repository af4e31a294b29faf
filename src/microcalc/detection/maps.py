"""Where the picture network looks, and what it sees there."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from microcalc.detection.group import Proposals
from microcalc.detection.picture import BLOCK_PX, MAP_PX, ZOOM, picture
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.detection.thumbnail import NEIGHBOURS
from microcalc.models.picture import MAPS, PictureNetwork
from microcalc.records import Array

MAP_MM = MAP_PX * WORKING_MM
UNSEEN = -30.0

_LEAST_EVIDENCE = -2.0
"""The picture network seldom lifts a weaker proposal to the default threshold."""
_MIMIC_PROBABILITY, _MIMIC_HEIGHT, _BLAZING_HEIGHT = 0.7, 9, 25
_AROUND = np.ones((11, 11), np.uint8)
"""The blocks that are shown with each place: 8 mm all round."""
_OBJECT_BRIGHTNESS = 1.0


@dataclass(frozen=True)
class Maps:
    """The picture network's log-odds in cells of `MAP_PX`; `UNSEEN` where it has not looked."""

    cluster: Array
    artery: Array
    coarse: Array
    foreign: Array


def look(proposals: Proposals, tissue: Tissue, network: PictureNetwork | None) -> Maps | None:
    """At the proposals that stand a chance, and at whatever else is bright."""
    if network is None:
        return None
    spots, likely = proposals.spots, proposals.evidence > _LEAST_EVIDENCE
    mimic = spots.probabilities[:, 1] > _MIMIC_PROBABILITY
    bright = spots.heights[:, 0] > np.where(mimic, _MIMIC_HEIGHT, _BLAZING_HEIGHT)
    return look_around(np.vstack([proposals.centres[likely], spots.xy[bright]]), tissue, network)


def look_around(
    places: Array,
    tissue: Tissue,
    network: PictureNetwork,
    *,
    mirrored: bool = False,
    without: Array | None = None,
) -> Maps:
    """Windows that overlap are shown as one. What is bright in the cells `without` is blanked."""
    wanted = np.zeros([math.ceil(side / BLOCK_PX) for side in tissue.pixels.shape], np.uint8)
    x, y = (places // BLOCK_PX).astype(int).T
    wanted[y, x] = 1
    _, windows, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(wanted, _AROUND))
    cells, step = BLOCK_PX // MAP_PX, -1 if mirrored else 1
    logits = np.full((len(MAPS), *np.multiply(cells, wanted.shape)), UNSEEN, np.float32)
    for window, (left, top, width, height, _) in enumerate(boxes.tolist()[1:], 1):
        box = np.s_[cells * top : cells * (top + height), cells * left : cells * (left + width)]
        shown = picture(tissue, *(BLOCK_PX * side for side in (left, top, width, height)))
        if without is not None:
            painted = _enlarged(without[box], ZOOM * MAP_PX) & (shown > _OBJECT_BRIGHTNESS)
            shown[cv2.dilate(painted.view(np.uint8), NEIGHBOURS) > 0] = 0
        own = _enlarged(windows[top : top + height, left : left + width] == window, cells)
        np.copyto(logits[:, *box], network.logits(shown[:, ::step])[..., ::step], where=own)
    return Maps(*logits)


def _enlarged(grid: Array, times: int) -> Array:
    return grid.repeat(times, axis=0).repeat(times, axis=1)
