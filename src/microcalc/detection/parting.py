"""Which pixels of a window belong to which calcification."""

import math
from typing import NamedTuple

import numpy as np

from microcalc.compiled import kernel, subkernel
from microcalc.detection.terrain import FRAME, Window, rise_of, square_mm2
from microcalc.records import Array

PLAIN = 8.0
"""The height over the noise that a speck of mere tissue seldom reaches."""

_PEAK_NOISE = 1.2
"""So much of a peak's height is noise, which helped to make it the highest pixel."""
_LEAST_LEVEL, _MOST_LEVEL = 2.5, 0.7
"""An outline stays this many times the noise above the tissue, up to this share of the height."""
_LEAST_RUN_MM, _MOST_RUN_MM, _RUN_POWER = 0.5, 4.0, 4.0
"""How far from its peak an outline may run. Half a faint speck's height is that of many a fibre."""
_DIP_SHARE, _LEAST_DIP = 0.25, 1.5
"""Two specks are told apart by a dip of this share of the lower one, and of so much noise."""
_CAST = 3.4
"""The squared length over the area. Two touching discs have 2.5, and three in a row 3.8."""


class Parts(NamedTuple):
    """Arrays with a place for each pixel of a window."""

    labels: Array
    """Each pixel's calcification, or 0 on tissue."""
    rises: Array
    """At each summit, its height over the tissue."""
    summits: Array
    queue: Array
    high: Array
    """These three are room to work in. The last could hold an outline that turns twice a pixel."""


@kernel
def no_parts(size: int) -> Parts:
    labels, summits = np.zeros(size, np.int32), np.zeros(size, np.int32)
    queue, high = np.empty(size, np.int64), np.empty(2 * size, np.int64)
    return Parts(labels, np.empty(size, np.float32), summits, queue, high)


@subkernel
def climb(window: Window, pixel: int) -> int:
    """The peak at the end of the steepest way up."""
    last = -1
    while pixel != last:
        last = pixel
        for near in _around(last, window.width):
            if window.heights[near] > window.heights[pixel]:
                pixel = near
    return pixel


@subkernel
def part(window: Window, peaks: Array, parts: Parts) -> None:
    """Outline the peaks at half their heights, with touching specks apart and each cast whole.

    Each of `peaks` is replaced by the summit of its speck, which several may share.
    """
    labels, rises, summits, queue, high = parts
    count = 0
    for i in range(len(peaks)):
        count = _spread(window, peaks[i], labels, i + 1, queue, high, count)
    high = high[:count]
    _watershed(window, high, summits, rises)
    for pixel in high:
        if summits[pixel] == pixel:
            level = _level(window, pixel, np.float64(rises[pixel]))
            flood(window, summits, pixel, level, -pixel, queue)
    # What a flood has reached is negative from here on.
    for pixel in high:
        labels[pixel] = summits[pixel] < 0
    for pixel in high:
        if labels[pixel] > 0:
            touching = queue[: flood(window, labels, pixel, FRAME, -pixel, queue)]
            is_cast = _is_cast(window, touching)
            for each in touching:
                labels[each] = summits[pixel if is_cast else each]
    for pixel in high:
        labels[pixel] = -labels[pixel]
    for i in range(len(peaks)):
        peaks[i] = abs(summits[peaks[i]])


@subkernel
def flood(window: Window, labels: Array, start: int, level: float, new: int, queue: Array) -> int:
    """Relabel what is joined to `start`, has its label and reaches `level`.

    Returns how many pixels that is, which begin `queue`. A negative label is never replaced.
    """
    old, done, count = labels[start], 0, 1
    if old < 0:
        return 0
    labels[start], queue[0] = new, start
    while done < count:
        for near in _around(queue[done], window.width):
            if labels[near] == old and window.heights[near] >= level:
                labels[near], queue[count], count = new, near, count + 1
        done += 1
    return count


@subkernel
def _spread(
    window: Window, peak: int, visits: Array, visit: int, queue: Array, high: Array, count: int
) -> int:
    """Add what is above a peak's level to the first `count` of `high`. Returns the new count."""
    rise, _ = rise_of(window, peak)
    level, ratio, width = _level(window, peak, rise), max(rise / PLAIN, 1.0), window.width
    run_mm = min(_LEAST_RUN_MM * math.pow(ratio, _RUN_POWER), _MOST_RUN_MM)
    queue[0], done, waiting = peak, 0, 1
    if not visits[peak]:
        high[count], count = peak, count + 1
    visits[peak] = visit
    while done < waiting:
        for near in _around(queue[done], width):
            if window.heights[near] >= level and visits[near] != visit:
                across_px, down_px = near % width - peak % width, near // width - peak // width
                if square_mm2(window, float(across_px), float(down_px)) <= run_mm * run_mm:
                    if not visits[near]:
                        high[count], count = near, count + 1
                    visits[near], queue[waiting], waiting = visit, near, waiting + 1
        done += 1
    return count


@subkernel
def _level(window: Window, peak: int, rise: float) -> float:
    half = max((rise - _PEAK_NOISE) / 2, _LEAST_LEVEL)
    return float(window.heights[peak] - rise + min(half, _MOST_LEVEL * rise))


@subkernel
def _watershed(window: Window, pixels: Array, summits: Array, rises: Array) -> None:
    """Note each pixel's summit, and its rise. A slight bump is part of the higher one beside it."""
    heights = window.heights
    _sort_falling(pixels, heights)
    for pixel in pixels:
        uphill = 0
        for near in _around(pixel, window.width):
            if summits[near] and heights[near] > heights[uphill]:
                uphill = near
        summits[pixel] = _summit(summits, uphill) if uphill else pixel
        if not uphill:
            rises[pixel], _ = rise_of(window, pixel)
        for near in _around(pixel, window.width):
            if summits[near] and summits[near] != summits[pixel]:
                low, high = _summit(summits, near), _summit(summits, pixel)
                if heights[low] > heights[high]:
                    low, high = high, low
                if heights[low] - heights[pixel] < max(_DIP_SHARE * rises[low], _LEAST_DIP):
                    summits[low] = high
    for pixel in pixels:
        summits[pixel] = _summit(summits, pixel)


@subkernel
def _summit(summits: Array, pixel: int) -> int:
    while summits[pixel] != pixel:
        summits[pixel] = summits[summits[pixel]]
        pixel = summits[pixel]
    return pixel


@subkernel
def _is_cast(window: Window, pixels: Array) -> bool:
    end, farthest_mm2, width = pixels[0], 0.0, window.width
    for _ in range(2):  # The pixel farthest from any other is one end.
        x, y = end % width, end // width
        for pixel in pixels:
            square = square_mm2(window, float(pixel % width - x), float(pixel // width - y))
            if square > farthest_mm2:
                end, farthest_mm2 = pixel, square
    length_px = math.sqrt(farthest_mm2 / (window.x_mm * window.y_mm)) + 1
    return length_px * length_px >= _CAST * len(pixels)


@subkernel
def _sort_falling(pixels: Array, values: Array) -> None:
    """Shell's sort. Numba's own would add a second to the first run on every machine."""
    gap = len(pixels)
    while gap > 1:
        gap = gap // 3 + 1
        for i in range(gap, len(pixels)):
            pixel, at = pixels[i], i
            while at >= gap and values[pixels[at - gap]] < values[pixel]:
                pixels[at], at = pixels[at - gap], at - gap
            pixels[at] = pixel


@subkernel
def _around(pixel: int, width: int) -> tuple[int, ...]:
    above, below = pixel - width, pixel + width
    return above - 1, above, above + 1, pixel - 1, pixel + 1, below - 1, below, below + 1
