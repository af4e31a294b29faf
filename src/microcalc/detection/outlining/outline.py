"""Find the calcifications that peaks lie on, on the stored pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from microcalc.detection.outlining.assignment import assign
from microcalc.detection.outlining.background import Sheet, background_of, lay_out, noise_at
from microcalc.detection.outlining.contours import trace_outlines
from microcalc.detection.outlining.peak_heights import climb, rises_of
from microcalc.detection.outlining.watershed import run_mm, watershed
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.records import Array

_CELL_PX = 2.0 / WORKING_MM
_MARGIN_MM = 1.0
"""Of a window, beyond what its outlines are expected to reach."""


class Outlines(NamedTuple):
    """Calcifications in the order of their peaks, placed in stored pixels."""

    xy: Array
    contrasts: Array
    peaks: Array
    """The number of the first peak that lies on each."""
    corners: Array
    counts: Array
    """How many of the `corners` each one has."""


def outline(tissue: Tissue, xy: Array, taken: Array) -> Outlines:
    """Of the peaks `xy`, in working pixels, the first on a calcification takes it."""
    windows = _windows(xy)
    sheet = _sheet_around(tissue, xy, windows)
    tops, shifts = _tops(sheet, tissue.to_stored(xy), windows), sheet.shifts[windows]
    parts = watershed(sheet, tops, rises_of(sheet, tops, windows), windows)
    kept, middles, firsts = assign(parts, shifts, taken)
    corners, counts = trace_outlines(parts.labels, firsts, len(parts.places))
    corners = sheet.xy_of(corners) + shifts[kept].repeat(counts, axis=0) - 0.5
    return Outlines(middles, parts.rises[kept], kept, corners, counts)


def _windows(xy: Array) -> Array:
    """Each peak's window, from 0. Those in cells that touch share one."""
    x, y = ((xy - xy.min(axis=0)) // _CELL_PX).astype(np.intp).T
    cells = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    cells[y, x] = 1
    windows: Array = cv2.connectedComponents(cells)[1][y, x].astype(np.intp) - 1
    return windows


def _sheet_around(tissue: Tissue, xy: Array, windows: Array) -> Sheet:
    """Each window is small if its peaks are too faint to be casts."""
    order, counts = np.argsort(windows), np.bincount(windows)
    xy, starts = xy[order], counts.cumsum() - counts
    background, noise = background_of(tissue), noise_at(tissue, xy)
    x, y = np.rint(xy).astype(np.intp).T
    (rows, columns), (height, width) = background.shape, tissue.pixels.shape
    rises = (tissue.pixels[y, x] - background[y * rows // height, x * columns // width]) / noise
    margins = (run_mm(rises) + _MARGIN_MM)[:, None] / tissue.image.spacing[::-1]
    firsts = np.minimum.reduceat(tissue.to_stored(xy) - margins, starts)
    lasts = np.ceil(np.maximum.reduceat(tissue.to_stored(xy) + margins, starts))
    boxes = np.hstack([firsts, lasts + 1]).astype(np.intp)
    return lay_out(tissue, background, boxes, np.add.reduceat(noise, starts) / counts)


def _tops(sheet: Sheet, xy: Array, windows: Array) -> Array:
    """The places on the sheet that these stored pixels lead up to."""
    xy = np.rint(xy).astype(np.intp) - sheet.shifts[windows]
    xy = np.minimum(np.maximum(xy, sheet.starts[windows]), sheet.stops[windows] - 1)
    # A peak is placed to a working pixel, so the climb starts at the best place in that.
    first_steps = sheet.steps(*(int(WORKING_MM / 2 / mm) for mm in sheet.pixel_mm))
    return climb(sheet, sheet.place_of(xy), first_steps)
