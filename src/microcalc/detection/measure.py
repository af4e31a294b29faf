"""Outline and measure each proposal's calcifications, at the image's own resolution."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from microcalc.detection.outline import outline
from microcalc.detection.prepare import Tissue
from microcalc.detection.terrain import Terrain, noise_at
from microcalc.polygons import Outline
from microcalc.records import Array, Calcification

_LIKELY_SCORE, _NEIGHBOUR_MM = 0.5, 4.0
"""A proposal of this score takes in plain neighbours within this distance of its spots."""

_TURNS = np.exp(1j * np.pi * np.arange(8) / 8)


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
    owners = np.arange(len(starts)).repeat(np.diff(starts, append=len(xy)))
    order = np.lexsort((-probabilities, owners))
    is_likely = scores[owners] >= _LIKELY_SCORE
    xy, reach_mm = xy[order], _NEIGHBOUR_MM * is_likely
    spots = np.column_stack([tissue.to_stored(xy), probabilities[order], reach_mm])
    # Most proposals are unlikely, and the tissue between their spots is not worth a look.
    groups = np.flatnonzero(~is_likely | (np.diff(owners, prepend=-1) > 0))
    bounds = np.append(groups, len(xy))
    noise = np.add.reduceat(noise_at(tissue, xy), groups) / np.diff(bounds)
    found, corners = outline(Terrain.of(tissue), spots, bounds, noise)

    x_px, y_px, own_scores, contrasts, own_groups, ends = zip(*found, strict=True)
    pixel_mm = np.array(tissue.image.spacing[::-1])
    size_mm, *others = _sizes(corners, ends, pixel_mm).tolist()
    fields = x_px, y_px, own_scores, size_mm, contrasts, *others, _outlines(corners, ends)
    every = tuple(map(Calcification, *fields))

    firsts = np.searchsorted(groups.take(own_groups), np.append(starts, len(xy))).tolist()
    places, pixel_mm2 = corners.astype(np.float32), float(pixel_mm.prod())
    hulls = [
        cv2.convexHull(places[start:stop])[:, 0] if stop > start else spots[first, None, :2]
        for (start, stop), first in zip(pairwise(np.take((0, *ends), firsts)), starts, strict=True)
    ]
    return Measured(
        [every[start:stop] for start, stop in pairwise(firsts)],
        [cv2.contourArea(hull) * pixel_mm2 if len(hull) > 1 else None for hull in hulls],
        np.concatenate(hulls),
        np.cumsum([0, *map(len, hulls[:-1])]),
    )


def _outlines(corners: Array, ends: tuple[int, ...]) -> list[Outline]:
    points = tuple(zip(*corners.T.tolist(), strict=True))
    return [points[start:stop] for start, stop in pairwise((0, *ends))]


def _sizes(corners: Array, ends: tuple[int, ...], pixel_mm: Array) -> Array:
    """Rows of the outlines' equivalent diameters, lengths, widths and areas."""
    starts, following = np.array((0, *ends[:-1])), np.arange(1, len(corners) + 1)
    following[np.subtract(ends, 1)] = starts
    x, y = corners.T
    area = np.add.reduceat(x * (y[following] - y), starts) * pixel_mm.prod()
    size = 2 * np.sqrt(area / np.pi)
    # Widths are taken from each outline's own axis, or a cast's would grow with its slant.
    places, counts = corners @ (pixel_mm * (1, 1j)), np.diff(ends, prepend=0)
    places -= (np.add.reduceat(places, starts) / counts).repeat(counts)
    onto_axis = np.exp(-0.5j * np.angle(np.add.reduceat(places * places, starts)))
    along = np.outer(_TURNS, places * onto_axis.repeat(counts)).real
    widths = np.maximum.reduceat(along, starts, 1) - np.minimum.reduceat(along, starts, 1)
    # Aslant, the corners of pixels stand out beyond the edge that they follow.
    turns = np.outer(_TURNS, onto_axis)
    across, down = np.abs(turns.real) * pixel_mm[0], np.abs(turns.imag) * pixel_mm[1]
    widths -= across + down - np.hypot(across, down)
    length, width = np.maximum(widths.max(axis=0), size), np.minimum(widths.min(axis=0), size)
    return np.array([size, length, width, area])
