"""Which places of the sheet belong to which calcification."""

from typing import NamedTuple

import numpy as np

from microcalc.compiled import kernel, subkernel
from microcalc.detection.outlining.background import Sheet
from microcalc.detection.outlining.peak_heights import PLAIN, rises_of
from microcalc.records import Array

_PEAK_NOISE = 1.2
"""So much of a peak's height is noise, which helped to make it the highest pixel."""
_LEAST_LEVEL, _MOST_LEVEL = 2.5, 0.7
"""An outline stays this many times the noise above the tissue, up to this share of the height."""
_LEAST_RUN_MM, _MOST_RUN_MM, _RUN_POWER = 0.5, 4.0, 4
_DIP_SHARE, _LEAST_DIP = 0.25, 1.5
"""Two specks are told apart by a dip of this share of the lower one, and of so much noise."""
_CAST = 3.3
"""The squared length over the area. Two touching discs have 2.4, and three in a row 3.7."""


class Parts(NamedTuple):
    """The calcification of each peak, which several may share."""

    places: Array
    """Those of all calcifications, one after the other. Each begins with its top."""
    starts: Array
    stops: Array
    """Each peak's range of `places`."""
    rises: Array
    """The height of each peak's top over the tissue."""
    labels: Array
    """A sheet on which the places of each calcification have a number of their own."""


def run_mm(rises: Array) -> Array:
    """How far from its peak an outline may run. Half a faint speck's height is that of a fibre."""
    run: Array = _LEAST_RUN_MM * np.maximum(rises / PLAIN, 1) ** _RUN_POWER
    return np.minimum(run, _MOST_RUN_MM)


def watershed(sheet: Sheet, peaks: Array, rises: Array, windows: Array) -> Parts:
    """Outline the peaks at half their heights, with touching specks apart and each cast whole."""
    flat, steps = sheet.heights.ravel(), sheet.steps()[1:]
    labels, (queue, places) = np.zeros(len(flat), np.int32), np.empty((2, len(flat)), np.intp)
    limits = flat[peaks] - _depth(rises), run_mm(rises)
    count = _spread(flat, sheet.width, sheet.pixel_mm, steps, peaks, *limits, labels, queue, places)
    # From here on a place is known by its rank, the highest first. What is not high ranks last.
    places, ranks = places[np.argsort(-flat[places[:count]])], np.arange(count)
    heights, windows = flat[places], windows[labels[places] - 1]
    labels[places] = count - ranks
    neighbours, peaks = count - labels.take(places + steps[:, None]), count - labels[peaks]
    uphill = np.minimum(neighbours.min(axis=0), ranks)

    is_top, rises = uphill == ranks, np.zeros(count)
    rises[is_top] = rises_of(sheet, places[is_top], windows[is_top])
    dips = np.maximum(_DIP_SHARE * rises, _LEAST_DIP)
    tops = _merged(uphill, neighbours, np.ones_like(ranks), heights, dips)

    def pieces(kinds: Array) -> Array:
        return _merged(ranks.copy(), neighbours, kinds, heights, np.full(count, np.inf))

    is_high = heights >= (heights - _depth(rises))[tops]
    in_speck = pieces(is_high * (tops + 1)) == tops
    touching = pieces(in_speck.astype(np.intp))
    is_cast = _are_slender(sheet.xy_of(places), touching, sheet.pixel_mm)
    owners = np.where(in_speck, np.where(is_cast[touching], touching, tops), count)
    labels[places] = count - owners
    order, chosen = np.argsort(owners * count + ranks), owners[tops[peaks]]
    starts, stops = np.searchsorted(owners[order], [chosen, chosen + 1])
    return Parts(places[order], starts, stops, rises[chosen], labels.reshape(-1, sheet.width))


def _depth(rises: Array) -> Array:
    """How far below its peak an outline runs."""
    half = np.maximum((rises - _PEAK_NOISE) / 2, _LEAST_LEVEL)
    depth: Array = rises - np.minimum(half, _MOST_LEVEL * rises)
    return depth


def _are_slender(xy: Array, pieces: Array, pixel_mm: tuple[float, float]) -> Array:
    """A piece's length is that of a rod which spreads as far along its axis."""
    counts = np.bincount(pieces).clip(1)
    x, y = ((xy - xy[pieces]) * pixel_mm).T
    x, y, xx, yy, xy = (np.bincount(pieces, each) / counts for each in (x, y, x * x, y * y, x * y))
    xx, yy, xy = xx - x * x, yy - y * y, xy - x * y
    squared_length = 6 * (xx + yy + np.hypot(xx - yy, 2 * xy)) / (pixel_mm[0] * pixel_mm[1]) + 1
    slender: Array = squared_length >= _CAST * counts
    return slender


@kernel
def _spread(
    heights: Array,
    width: int,
    pixel_mm: tuple[float, float],
    steps: Array,
    peaks: Array,
    levels: Array,
    runs_mm: Array,
    visitors: Array,
    queue: Array,
    places: Array,
) -> int:
    """Flood from each peak down to its level, list the `places` that are reached, and count them.

    Each notes the last peak to visit it, counted from 1.
    """
    count = 0
    for i in range(len(peaks)):
        peak, done, waiting = peaks[i], 0, 1
        places[count], count = peak, count + (visitors[peak] == 0)
        queue[0], visitors[peak] = peak, i + 1
        while done < waiting:
            for step in range(len(steps)):
                near = queue[done] + steps[step]
                if visitors[near] != i + 1 and heights[near] >= levels[i]:
                    across = (near % width - peak % width) * pixel_mm[0]
                    down = (near // width - peak // width) * pixel_mm[1]
                    if across * across + down * down <= runs_mm[i] * runs_mm[i]:
                        places[count], count = near, count + (visitors[near] == 0)
                        visitors[near], queue[waiting], waiting = i + 1, near, waiting + 1
            done += 1
    return count


@kernel
def _merged(tops: Array, neighbours: Array, kinds: Array, heights: Array, dips: Array) -> Array:
    """Going down, join the hills of one kind that meet less than the lower one's dip below it.

    `tops` starts as a higher place on each one's hill, or itself, and ends as the highest.
    Kind 0 is never joined.
    """
    for place in range(len(tops)):
        for step in range(len(neighbours) if kinds[place] else 0):
            near = neighbours[step, place]
            if near < place and kinds[near] == kinds[place]:
                one, other = root_of(tops, near), root_of(tops, place)
                lower = max(one, other)
                if heights[lower] - heights[place] < dips[lower]:
                    tops[lower] = min(one, other)
    for place in range(len(tops)):
        tops[place] = tops[tops[place]]
    return tops


@subkernel
def root_of(parents: Array, node: int) -> int:
    """The end of the way from parent to parent, which is shortened in passing."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
