"""Where the picture network looks, and what it sees there."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from microcalc.detection.classify import Spots
from microcalc.detection.features.windows import BLOCK_PX, MAP_PX, picture
from microcalc.detection.group import Proposals
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.models.picture import MAPS, PictureNetwork
from microcalc.records import Array

MAP_MM = MAP_PX * WORKING_MM
UNSEEN = -30.0

_LEAST_EVIDENCE = -0.5, -2.75
"""Of plain specks, and of mimics. The picture network seldom lifts a weaker proposal to a mark."""
_MIMIC_PROBABILITY, _MIMIC_HEIGHT = 0.7, 9
_BLAZING_HEIGHT = 20
_LUMP_HEIGHT, _LUMP_BULK = 35, 14
"""Bulk is a spot's 5 x 5 mean over the noise. Dust has the height, and a ligament the bulk."""
_AROUND = np.ones((9, 9), np.uint8)
"""The blocks that are shown with each place: about 7 mm all round."""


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
    spots, proposals = proposals.spots, proposals[proposals.evidence > min(_LEAST_EVIDENCE)]
    likely = proposals.evidence > np.interp(proposals.mimicry, (0, 1), _LEAST_EVIDENCE)
    height, _, bulk, _ = spots.heights.T
    mimic = (spots.probabilities[:, 1] > _MIMIC_PROBABILITY) & (height > _MIMIC_HEIGHT)
    bright = mimic | ((height > _LUMP_HEIGHT) & (bulk > _LUMP_BULK))
    return _look_around(np.vstack([proposals.centres[likely], spots.xy[bright]]), tissue, network)


def cells_of(xy: Array) -> tuple[Array, Array]:
    """The rows and columns of the maps under these working pixels."""
    x, y = (xy // MAP_PX).astype(int).T
    return y, x


def blazing_cells(spots: Spots, shape: tuple[int, ...]) -> Array:
    """Where a spot is as bright as metal or text. A ligament or the skin seldom is."""
    blazing = np.zeros(shape, bool)
    blazing[cells_of(spots.xy[spots.heights[:, 0] > _BLAZING_HEIGHT])] = True
    return blazing


def _look_around(places: Array, tissue: Tissue, network: PictureNetwork) -> Maps:
    """Windows that overlap are shown as one."""
    wanted = np.zeros([math.ceil(side / BLOCK_PX) for side in tissue.pixels.shape], np.uint8)
    x, y = (places // BLOCK_PX).astype(int).T
    wanted[y, x] = 1
    _, windows, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(wanted, _AROUND))
    cells = BLOCK_PX // MAP_PX
    logits = np.full((len(MAPS), *np.multiply(cells, wanted.shape)), UNSEEN, np.float32)
    for window, (left, top, width, height, _) in enumerate(boxes.tolist()[1:], 1):
        box = np.s_[cells * top : cells * (top + height), cells * left : cells * (left + width)]
        shown = picture(tissue, *(BLOCK_PX * side for side in (left, top, width, height)))
        own = windows[top : top + height, left : left + width] == window
        own = own.repeat(cells, axis=0).repeat(cells, axis=1)
        np.copyto(logits[:, *box], network.logits(shown), where=own)
    return Maps(**dict(zip(MAPS, logits, strict=True)))
