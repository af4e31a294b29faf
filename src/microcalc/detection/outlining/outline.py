"""Find the calcifications that spots lie on, and their plain neighbours, on the stored pixels."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from microcalc.detection.outlining.assignment import assign
from microcalc.detection.outlining.background import Sheet, background_of, lay_out, noise_at
from microcalc.detection.outlining.contours import trace_outlines
from microcalc.detection.outlining.peak_heights import PLAIN, climb, rises_of
from microcalc.detection.outlining.watershed import run_mm, watershed
from microcalc.detection.pixels.grids import NEIGHBOURS
from microcalc.detection.pixels.nearby import nearest_within
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.records import Array

_NEIGHBOUR_MM = 4.0
_PLAIN_RING_MM, _CLEAR_SHARE = 0.5, 0.6
"""A plain neighbour fits within this radius or is higher, and is clear on most of its sides."""
_BESIDE_MM, _PLAIN_BESIDE = 1.2, 0.9 * PLAIN
"""This near a spot, a neighbour needs less to count."""
_RISE_PER_MM = 11.0
"""Of a neighbour's diameter. What is wider than that for its height is a bump of tissue."""
_MARGIN_MM = 0.5
"""Of a window, beyond what its outlines are expected to reach."""


class Outlines(NamedTuple):
    """Calcifications in the order of their groups, placed in stored pixels."""

    xy: Array
    contrasts: Array
    spots: Array
    """The first spot that lies on each, or else the nearest of its group."""
    is_neighbour: Array
    corners: Array
    counts: Array
    """How many of the `corners` each one has."""


def outline(tissue: Tissue, xy: Array, starts: Array, is_likely: Array) -> Outlines:
    """A calcification that two groups of spots would share goes to the earlier one.

    Args:
        xy: The spots in working pixels, group by group.
        starts: Each group's first spot.
        is_likely: For each group, whether it takes in its neighbours.
    """
    groups = np.searchsorted(starts, np.arange(len(xy)), "right") - 1
    sheet = _sheet_around(tissue, xy, starts, is_likely[groups])
    peaks, rises, spots = _peaks(sheet, tissue.to_stored(xy), groups, is_likely)
    windows, is_neighbour = groups[spots], np.arange(len(spots)) >= len(xy)
    parts = watershed(sheet, peaks, rises, windows)
    sizes_mm = np.sqrt((parts.stops - parts.starts) * (4 / np.pi * math.prod(sheet.pixel_mm)))
    order, shifts = np.argsort(windows, kind="stable"), sheet.shifts[windows]
    is_plain = parts.rises >= _RISE_PER_MM * sizes_mm
    # Beside the breast lie the skin line, dust and the letters of labels.
    is_kept = ~is_neighbour | (is_plain & tissue.holds(sheet.xy_of(peaks) + shifts))

    kept, middles, firsts = assign(parts, order[is_kept[order]], shifts, tissue.image.shape)
    corners, counts = trace_outlines(parts.labels, firsts, len(parts.places))
    corners = sheet.xy_of(corners) + shifts[kept].repeat(counts, axis=0) - 0.5
    return Outlines(middles, parts.rises[kept], spots[kept], is_neighbour[kept], corners, counts)


def _sheet_around(tissue: Tissue, xy: Array, starts: Array, is_likely: Array) -> Sheet:
    """A window on each group, which is small if its spots are too faint to be casts."""
    background, noise = background_of(tissue), noise_at(tissue, xy)
    x, y = xy.astype(np.intp).T
    (rows, columns), (height, width) = background.shape, tissue.pixels.shape
    rises = (tissue.pixels[y, x] - background[y * rows // height, x * columns // width]) / noise
    reach_mm = np.where(is_likely, _NEIGHBOUR_MM, run_mm(rises)) + _MARGIN_MM
    stored, margins = tissue.to_stored(xy), reach_mm[:, None] / tissue.image.spacing[::-1]
    firsts = np.minimum.reduceat(stored - margins, starts)
    lasts = np.ceil(np.maximum.reduceat(stored + margins, starts))
    noise = np.add.reduceat(noise, starts) / np.add.reduceat(np.ones(len(xy)), starts)
    return lay_out(tissue, background, np.hstack([firsts, lasts + 1]).astype(np.intp), noise)


def _peaks(sheet: Sheet, xy: Array, windows: Array, is_likely: Array) -> list[Array]:
    """Those of the spots and then of their neighbours; their rises; and the spot of each."""
    xy = np.rint(xy).astype(np.intp) - sheet.shifts[windows]
    xy = np.minimum(np.maximum(xy, sheet.starts[windows]), sheet.stops[windows] - 1)
    # A spot stands for a whole working pixel, so the climb starts at the best place in that.
    first_steps = sheet.steps(*(int(WORKING_MM / 2 / mm) for mm in sheet.pixel_mm))
    peaks = climb(sheet, sheet.place_of(xy), first_steps)
    found = [(peaks, rises_of(sheet, peaks, windows).rise, np.arange(len(xy)))]
    for window in np.flatnonzero(is_likely).tolist():
        found.append(_neighbours(sheet, window, xy, np.flatnonzero(windows == window)))
    return [np.concatenate(each) for each in zip(*found, strict=True)]


def _neighbours(sheet: Sheet, window: int, xy: Array, spots: Array) -> tuple[Array, Array, Array]:
    """The plain peaks near some of the spots `xy`, their rises, and the spot nearest to each."""
    heights = sheet.window(window)
    is_peak = (heights >= _PLAIN_BESIDE) & (heights == cv2.dilate(heights, NEIGHBOURS))
    found = np.column_stack(np.divmod(np.flatnonzero(is_peak), heights.shape[1])[::-1])
    found += sheet.starts[window]
    peaks = sheet.place_of(found)
    if not len(peaks):
        return peaks, np.zeros(0), peaks
    rises, radii_mm, clear_shares = rises_of(sheet, peaks, np.full(len(peaks), window))
    spots_mm, found_mm = xy[spots] * sheet.pixel_mm, found * sheet.pixel_mm
    nearest, gaps_mm = nearest_within(_NEIGHBOUR_MM, spots_mm, found_mm)
    # The wider a bump of mere tissue, the higher it is.
    plain = PLAIN * np.sqrt(radii_mm / _PLAIN_RING_MM)
    is_plain = rises >= np.where(gaps_mm <= _BESIDE_MM, _PLAIN_BESIDE, plain)
    is_plain &= (clear_shares >= _CLEAR_SHARE) & (nearest >= 0)
    return peaks[is_plain], rises[is_plain], spots[nearest[is_plain]]
