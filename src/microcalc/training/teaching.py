"""What the picture network finds in real clusters, as labels for the perceptrons and to plant."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from microcalc.detection.features.windows import BLOCK_PX, ZOOM, heights_in, window
from microcalc.detection.maps import maps_around, pooled
from microcalc.detection.prepare import Tissue, prepare
from microcalc.models.picture import PictureNetwork
from microcalc.records import Array, Circle, TrueCalcification
from microcalc.simulation.lifted import Lifted
from microcalc.training.sources import Source, in_parallel

_SURE, _POSSIBLE = 0.5, 0.2
_FEWEST_LIFTED, _LIFTED_PX = 3, 10 * BLOCK_PX


def teach(sources: Sequence[Source], network: PictureNetwork) -> tuple[list[Source], list[Lifted]]:
    """The images with the calcifications of their clusters listed, and those clusters lifted out.

    An image whose table lists calcifications keeps those.
    """
    taught = in_parallel(partial(_teach, network=network), sources)
    return [source for source, _ in taught], [each for _, lifted in taught for each in lifted]


def _teach(source: Source, network: PictureNetwork) -> tuple[Source, list[Lifted]]:
    case, lifted, found = source.case, [], []
    if not case.clusters:
        return source, []
    tissue = prepare(source.read())
    for circle in case.clusters:
        cells = tissue.cell_centres
        maps = maps_around(cells[_inside(circle, cells, tissue)], tissue, network)
        assert maps.calcifications is not None
        xy = maps.calcifications[maps.calcifications[:, 2] >= _SURE, :2]
        xy = xy[_inside(circle, xy, tissue)]
        found += [TrueCalcification(*each) for each in tissue.to_stored(xy).tolist()]
        # Coarse pixels have blurred a speck too much for it to be planted in fine ones.
        if tissue.has_detail and len(xy):
            lifted += _lifted(xy[pooled(maps.cluster, xy.clip(0)).argmax()], xy, tissue, network)
    case = replace(case, calcifications=case.calcifications or tuple(found))
    return replace(source, case=case), lifted


def _inside(circle: Circle, xy: Array, tissue: Tissue) -> Array:
    apart_px = np.hypot(*(tissue.to_stored(xy) - (circle.x_px, circle.y_px)).T)
    inside: Array = apart_px <= circle.radius_px
    return inside


def _lifted(centre: Array, xy: Array, tissue: Tissue, network: PictureNetwork) -> list[Lifted]:
    """Nothing if too few calcifications lie near the `centre`."""
    xy = xy[np.abs(xy - centre).max(axis=1) < _LIFTED_PX / 2 - BLOCK_PX / 2]
    if len(xy) < _FEWEST_LIFTED:
        return []
    corner = np.rint(centre - _LIFTED_PX / 2).astype(int)
    picture = window(tissue, corner, (_LIFTED_PX, _LIFTED_PX))
    _, fine = network.logits(picture)
    assert fine is not None
    calcified = fine > np.log(_POSSIBLE / (1 - _POSSIBLE))
    return [Lifted.out_of(heights_in(picture), calcified, (xy - corner + 0.5) * ZOOM - 0.5)]
