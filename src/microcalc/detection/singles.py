"""Single calcifications: those around the proposals, and those in the rest of the breast."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from microcalc.detection.group import Proposals
from microcalc.detection.maps import Maps, maps_around
from microcalc.detection.others.arteries import of_arteries
from microcalc.detection.outlining.assignment import pixels_within
from microcalc.detection.outlining.measure import measure
from microcalc.detection.prepare import Tissue
from microcalc.models.picture import PictureNetwork
from microcalc.records import Array, Calcification, Cluster, Other

_LEAST_PROBABILITY = 0.1
_TILE_CELLS = 40
"""The side of what is searched and outlined at a time, which bounds the memory: about 64 mm."""


def find_singles(
    tissue: Tissue, maps: Maps | None, proposals: Proposals, spots: Array
) -> tuple[Calcification, ...]:
    """Those that the maps show and, with a score of 0, any others under `spots`."""
    peaks = np.vstack([_peaks(maps, proposals), np.column_stack([spots, np.zeros(len(spots))])])
    return measure(tissue, peaks, pixels_within((), tissue.image.shape))


def find_unassigned(
    tissue: Tissue,
    network: PictureNetwork | None,
    proposals: Proposals,
    clusters: Sequence[Cluster],
    others: Sequence[Other],
) -> tuple[Calcification, ...]:
    """Those in the whole breast that are neither the `clusters`' nor an artery's, best first."""
    outlines = (each.outline for cluster in clusters for each in cluster.calcifications)
    taken, found = pixels_within(outlines, tissue.image.shape), list[Calcification]()
    for tile, maps in _tiles(tissue, network):
        peaks = _peaks(maps, proposals)
        singles = measure(tissue, peaks[_tile_of(peaks, tissue) == tile], taken)
        found += compress(singles, ~of_arteries(singles, others, maps, tissue))
    return tuple(sorted(found, key=lambda each: -each.score))


def _peaks(maps: Maps | None, proposals: Proposals) -> Array:
    """Rows of (x, y, probability). Without a map of calcifications, the spots stand in."""
    peaks = maps.calcifications if maps else None
    if peaks is None:
        peaks = np.column_stack([proposals.spots.xy, proposals.spots.probabilities[:, 0]])
    return peaks[peaks[:, 2] >= _LEAST_PROBABILITY]


def _tiles(tissue: Tissue, network: PictureNetwork | None) -> Iterator[tuple[int, Maps | None]]:
    """Each tile's number and its maps, which reach beyond it."""
    cells = tissue.cell_centres
    tiles = _tile_of(cells, tissue)
    for tile in np.unique(tiles).tolist():
        if network and network.maps_calcifications:
            yield tile, maps_around(cells[tiles == tile], tissue, network)
        else:
            yield tile, None


def _tile_of(xy: Array, tissue: Tissue) -> Array:
    width = tissue.cells.shape[1]
    row, column = np.divmod(tissue.cell_of(xy), width)
    tiles: Array = row // _TILE_CELLS * width + column // _TILE_CELLS
    return tiles
