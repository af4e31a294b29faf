"""What the picture network sees in the windows that it is shown."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from microcalc.detection.features.windows import BLOCK_PX, MAP_PX, ZOOM, window
from microcalc.detection.group import Proposals
from microcalc.detection.pixels.grids import NEIGHBOURS
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.models.picture import MAPS, PictureNetwork
from microcalc.records import Array

MAP_MM = MAP_PX * WORKING_MM
UNSEEN = -30.0

_AROUND = np.ones((9, 9), np.uint8)
"""The blocks that are shown with each place: about 7 mm all round."""
_MARGIN_BLOCKS = 1
"""Shown beyond the breast's box, as the network learnt from crops with blank surroundings."""
_CELLS = BLOCK_PX // MAP_PX
_POOLING_CELLS = 3.5 / MAP_MM
_LEAST_PROBABILITY = 0.05


@dataclass(frozen=True)
class Maps:
    """The picture network's log-odds in cells of `MAP_PX`; `UNSEEN` where it has not looked."""

    cluster: Array
    artery: Array
    coarse: Array
    foreign: Array
    calcifications: Array | None = None
    """A row of (x, y, probability) for each peak of its map of calcifications, if it has one.
    They are in working pixels, sorted from the top down."""

    def seen(self, proposals: Proposals) -> Proposals:
        return proposals[self.cluster[cells_of(proposals.centres)] != UNSEEN]


def maps_around(places: Array, tissue: Tissue, network: PictureNetwork) -> Maps:
    """The maps around these working pixels. Windows that overlap are shown as one."""
    shape = [math.ceil(side / BLOCK_PX) + 2 * _MARGIN_BLOCKS for side in tissue.pixels.shape]
    wanted, (x, y) = np.zeros(shape, np.uint8), (places // BLOCK_PX).astype(int).T
    wanted[y + _MARGIN_BLOCKS, x + _MARGIN_BLOCKS] = 1
    _, windows, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(wanted, _AROUND))
    windows = windows.repeat(_CELLS, axis=0).repeat(_CELLS, axis=1)
    logits, peaks = np.full((len(MAPS), *windows.shape), UNSEEN, np.float32), [np.empty((0, 3))]
    for number, (left, top, width, height, _) in enumerate((_CELLS * boxes).tolist()[1:], 1):
        box = np.s_[top : top + height, left : left + width]
        corner = MAP_PX * np.array([left, top]) - _MARGIN_BLOCKS * BLOCK_PX
        maps, fine = network.logits(window(tissue, corner, (MAP_PX * width, MAP_PX * height)))
        own = windows[box] == number
        np.copyto(logits[:, *box], maps, where=own)
        if fine is not None:
            found = _peaks(fine)
            peaks.append(found[own[cells_of(found[:, :2] + 0.5)]] + (*corner, 0))
    margin, every = _CELLS * _MARGIN_BLOCKS, np.vstack(peaks)
    every = every[tissue.holds(tissue.to_stored(every[:, :2]))]
    return Maps(
        **dict(zip(MAPS, logits[:, margin:-margin, margin:-margin], strict=True)),
        calcifications=every[np.argsort(every[:, 1])] if network.maps_calcifications else None,
    )


def maps_of_all(tissue: Tissue, network: PictureNetwork) -> Maps:
    """The maps of the whole breast."""
    return maps_around(tissue.cell_centres, tissue, network)


def cells_of(xy: Array) -> tuple[Array, Array]:
    """The rows and columns of the maps under these working pixels."""
    x, y = (xy // MAP_PX).astype(int).T
    return y, x


def pooled(logits: Array, centres: Array) -> Array:
    """The log of the odds summed over a disc with a soft rim, as in training over a cluster."""
    reach = int(2 * _POOLING_CELLS)
    rows, columns = (cells[:, None] + np.arange(-reach, reach + 1) for cells in cells_of(centres))
    x, y = ((centres + 0.5) / MAP_PX - 0.5).T[..., None]
    squares = ((rows - y)[:, :, None] ** 2 + (columns - x)[:, None] ** 2) / _POOLING_CELLS**2
    rim = reach, reach, reach, reach
    padded = cv2.copyMakeBorder(logits, *rim, cv2.BORDER_CONSTANT, value=(UNSEEN,))
    near = padded[reach + rows[:, :, None], reach + columns[:, None]]
    summed: Array = np.log(np.exp(near - squares**2 / 2).sum(axis=(1, 2)))
    return summed


def _peaks(fine: Array) -> Array:
    """Rows of (x, y, probability), in working pixels from the window's corner."""
    least = math.log(_LEAST_PROBABILITY / (1 - _LEAST_PROBABILITY))
    is_peak = fine >= np.maximum(cv2.dilate(fine, NEIGHBOURS), least)
    y, x = np.divmod(np.flatnonzero(is_peak), fine.shape[1])
    xy = (np.column_stack([x, y]) + 0.5) / ZOOM - 0.5
    return np.column_stack([xy, 1 / (1 + np.exp(-fine[y, x]))])
