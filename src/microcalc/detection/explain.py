"""What each stage saw around one place, for figures and for the review page."""

from dataclasses import dataclass

import numpy as np

from microcalc.detection.detector import Trace
from microcalc.detection.pixels.peaks import measure_heights
from microcalc.detection.prepare import WORKING_MM
from microcalc.detection.segment import classes
from microcalc.records import Array

_RIM_PX = 2
"""A pixel's heights are measured on the 5 x 5 pixels around it."""


@dataclass(frozen=True)
class Explanation:
    """Equal windows on each stage, in working pixels of 0.2 mm.

    Attributes:
        original: The prepared image.
        top_hat: The same, enhanced.
        spots: A row of (x, y, probability) for each spot in the window.

    Example:
        shown = explain(microcalc.trace("scan.dcm"), x_px=200, y_px=400, width_mm=15)
        likely = shown.spots[shown.spots[:, 2] > 0.5]
    """

    original: Array
    top_hat: Array
    segmentation: Array
    """Each pixel's class, from 0 for the darkest."""
    spots: Array
    place: tuple[float, float]
    """Where in the window the place is that was asked about."""


def explain(trace: Trace, x_px: float, y_px: float, width_mm: float) -> Explanation:
    """Cut a window from each stage. It is moved inwards if it would leave the breast's box.

    Args:
        trace: What `microcalc.trace` returned.
        x_px: The column of the window's centre in the stored image.
        y_px: Its row.
        width_mm: The window's side in millimetres.

    Example:
        explain(microcalc.trace("scan.dcm"), x_px=200, y_px=400, width_mm=15).top_hat.max()
    """
    tissue = trace.tissue
    size = np.array(tissue.pixels.shape[::-1])
    side = np.clip(round(width_mm / WORKING_MM), 1, size)
    centre = tissue.to_working(np.array([x_px, y_px]))
    corner = np.clip(np.round(centre - (side - 1) / 2), 0, size - side).astype(int)
    window = np.s_[corner[1] : corner[1] + side[1], corner[0] : corner[0] + side[0]]

    xy = np.mgrid[window][::-1].reshape(2, -1).T
    xy = np.ascontiguousarray(np.clip(xy, _RIM_PX, size - 1 - _RIM_PX), np.int32)
    heights = measure_heights(trace.enhanced, xy, tissue.noise_at(xy))
    labels = classes(heights, trace.candidates.prototypes) * tissue.cells.take(tissue.cell_of(xy))

    spots = np.column_stack([trace.spots.xy - corner, trace.spots.probabilities[:, 0]])
    inside = ((spots[:, :2] >= 0) & (spots[:, :2] < side)).all(axis=1)
    x, y = (centre - corner).tolist()
    return Explanation(
        original=tissue.pixels[window],
        top_hat=trace.enhanced[window],
        segmentation=labels.reshape(side[::-1]),
        spots=spots[inside],
        place=(x, y),
    )
