"""Outline and measure each proposal's calcifications, at the image's own resolution."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from microcalc.detection.outlining.outline import outline
from microcalc.detection.prepare import Tissue
from microcalc.polygons import Outline
from microcalc.records import Array, Calcification

_LIKELY_SCORE = 0.5
"""A proposal of this score takes in plain neighbours."""

_TURNS = np.exp(1j * np.pi * np.arange(8) / 8)[:, None]
"""The directions in which an outline's width is taken."""


class Measured(NamedTuple):
    """For each proposal: its calcifications, the area that they cover, and where it lies."""

    calcifications: list[tuple[Calcification, ...]]
    areas_mm2: list[float | None]
    """None if its spots lie on the calcifications of better proposals, and it has none."""
    points: Array
    starts: Array
    """Each proposal's first row of `points`, which are stored (x, y) that span it."""


def measure(
    tissue: Tissue, xy: Array, probabilities: Array, starts: Array, scores: Array
) -> Measured:
    """Turn the spots of proposals into calcifications.

    Args:
        xy, probabilities: The spots in working pixels, proposal by proposal.
        starts, scores: Each proposal's first spot and its score, best first.
    """
    owners = np.searchsorted(starts, np.arange(len(xy)), "right") - 1
    order = np.lexsort((-probabilities, owners))
    is_likely = scores[owners] >= _LIKELY_SCORE
    # Most proposals are unlikely, and the tissue between their spots is not worth a look.
    starts_group = ~is_likely
    starts_group[starts] = True
    found = outline(tissue, xy[order], np.flatnonzero(starts_group), is_likely[starts_group])

    pixel_mm, bounds = np.array(tissue.image.spacing[::-1]), np.append(0, found.counts.cumsum())
    own_scores = probabilities[order[found.spots]] * ~found.is_neighbour
    size_mm, *others = _sizes(found.corners, bounds, pixel_mm)
    fields = np.array([*found.xy.T, own_scores, size_mm, found.contrasts, *others]).tolist()
    every = tuple(map(Calcification, *fields, _outlines(found.corners, bounds)))

    firsts = np.searchsorted(owners[found.spots], np.arange(len(starts) + 1))
    corners, best_spots = found.corners.astype(np.float32), tissue.to_stored(xy[order[starts]])
    hulls = [
        cv2.convexHull(corners[start:stop])[:, 0] if stop > start else best_spots[i, None]
        for i, (start, stop) in enumerate(pairwise(bounds[firsts].tolist()))
    ]
    pixel_mm2 = float(pixel_mm.prod())
    return Measured(
        [every[start:stop] for start, stop in pairwise(firsts.tolist())],
        [cv2.contourArea(hull) * pixel_mm2 if len(hull) > 1 else None for hull in hulls],
        np.concatenate(hulls),
        np.cumsum([0, *map(len, hulls[:-1])]),
    )


def _outlines(corners: Array, bounds: Array) -> list[Outline]:
    points = tuple(zip(*corners.T.tolist(), strict=True))
    return [points[start:stop] for start, stop in pairwise(bounds.tolist())]


def _sizes(corners: Array, bounds: Array, pixel_mm: Array) -> tuple[Array, Array, Array, Array]:
    """The outlines' equivalent diameters, lengths, widths and areas."""
    starts, counts = bounds[:-1], bounds[1:] - bounds[:-1]
    following = np.arange(1, len(corners) + 1)
    following[bounds[1:] - 1] = starts
    x, y = corners.T
    area = np.add.reduceat(x * (y[following] - y), starts) * pixel_mm.prod()
    size = 2 * np.sqrt(area / np.pi)
    # Widths are taken from each outline's own axis, or a cast's would grow with its slant.
    places = x * pixel_mm[0] + y * (1j * pixel_mm[1])
    places -= (np.add.reduceat(places, starts) / counts).repeat(counts)
    onto_axis = np.exp(-0.5j * np.angle(np.add.reduceat(places * places, starts)))
    along = (_TURNS * (places * onto_axis.repeat(counts))).real
    widths = np.maximum.reduceat(along, starts, 1) - np.minimum.reduceat(along, starts, 1)
    # Aslant, the corners of pixels stand out beyond the edge that they follow.
    turns = _TURNS * onto_axis
    across, down = np.abs(turns.real) * pixel_mm[0], np.abs(turns.imag) * pixel_mm[1]
    widths -= across + down - np.hypot(across, down)
    return size, np.maximum(widths.max(axis=0), size), np.minimum(widths.min(axis=0), size), area
