"""Find each proposal's calcifications on the stored pixels, and outline them."""

import math

import numpy as np

from microcalc.compiled import kernel, subkernel
from microcalc.detection.parting import PLAIN, climb, flood, no_parts, part
from microcalc.detection.terrain import (
    FRAME,
    RINGS_MM,
    Terrain,
    Window,
    open_share,
    rise_of,
    square_mm2,
    window_on,
)
from microcalc.detection.tracing import trace_outline
from microcalc.records import Array

_PLAIN_RING_MM, _CLEAR_SHARE = 0.5, 0.6
"""A plain neighbour fits within this radius or is higher, and is clear on most of its sides."""
_BESIDE_MM, _PLAIN_BESIDE = 1.2, 0.9 * PLAIN
"""This near a spot, a neighbour needs less to count."""
_HALF_SPOT_MM, _ON_SPOT_MM = 0.1, 0.5
_MARGINS_MM = (0.9, 1.8, 4.0)
"""Around a group's spots and their reach. The next is tried if a calcification is cut off."""

Found = list[tuple[float, float, float, float, int, int]]
"""Each calcification's x, y, score and contrast, its group, and the end of its corners."""


def outline(terrain: Terrain, spots: Array, starts: Array, noise: Array) -> tuple[Found, Array]:
    """Outline what groups of spots lie on, and their plain neighbours.

    A calcification that two groups would share goes to the earlier one.

    Args:
        spots: Rows of x, y, score and how far away a neighbour may lie, in mm; group by group.
            The first on a calcification gives it its score.
        starts: Each group's first row, and then the count of rows.
        noise: Each group's, in stored grey levels.

    Returns:
        The calcifications, group by group, and the (x, y) of all their corners.
    """
    height, width = terrain.pixels.shape
    taken = np.zeros((height, width // 8 + 1), np.uint8)  # A bit for each pixel.
    found, corners = _outline(terrain, spots, starts, noise, taken)
    return found, np.array(corners, float).reshape(-1, 2) - 0.5


@kernel
def _outline(
    terrain: Terrain, spots: Array, starts: Array, noise: Array, taken: Array
) -> tuple[Found, list[int]]:
    found: Found = []
    corners, (height, width) = [], terrain.pixels.shape
    for group in range(len(noise)):
        start, stop = starts[group], starts[group + 1]
        for room_mm in _MARGINS_MM:
            margin_mm = spots[start, 3] + room_mm
            left, right = _span(spots[start:stop, 0], margin_mm / terrain.x_mm, width)
            top, bottom = _span(spots[start:stop, 1], margin_mm / terrain.y_mm, height)
            window = window_on(terrain, left, top, right, bottom, noise[group])
            peaks = np.empty(len(window.heights) + stop - start, np.int64)
            peaks = peaks[: _find_peaks(window, spots, start, stop, peaks)]
            parts = no_parts(len(window.heights))
            part(window, peaks, parts)
            if not _is_cut(parts.labels, window.width):
                break

        labels, rises, _, queue, turns = parts
        for i in range(len(peaks)):
            summit = peaks[i]
            body = queue[: flood(window, labels, summit, FRAME, -summit, queue)]
            if len(body) and _take(window, body, taken):
                for turn in turns[: trace_outline(labels, window.width, body, turns)]:
                    corners.append(window.left + turn % window.width)
                    corners.append(window.top + turn // window.width)
                x, y = _middle(window, body, summit, labels)
                score = spots[start + i, 2] if start + i < stop else 0.0
                found.append((x, y, score, np.float64(rises[summit]), group, len(corners) // 2))
    return found, corners


@subkernel
def _span(places: Array, margin: float, length: int) -> tuple[int, int]:
    low, high = math.inf, -math.inf
    for place in places:
        low, high = min(low, place), max(high, place)
    return max(int(low - margin), 0), min(math.ceil(high + margin), length - 1)


@subkernel
def _find_peaks(window: Window, spots: Array, start: int, stop: int, peaks: Array) -> int:
    """Note those of the proposal's spots, then the plain ones nearest to them, and count them."""
    count, heights = 0, window.heights
    for i in range(start, stop):
        peaks[count], count = _peak_of(window, spots[i, 0], spots[i, 1]), count + 1
    for pixel in range(len(heights) if spots[start, 3] else 0):
        top = heights[pixel]
        is_high = top >= _PLAIN_BESIDE and top >= max(heights[pixel - 1], heights[pixel + 1])
        if (
            is_high
            and climb(window, pixel) == pixel
            and _is_neighbour(window, pixel, spots, start, stop)
        ):
            peaks[count], count = pixel, count + 1
    return count


@subkernel
def _peak_of(window: Window, x_px: float, y_px: float) -> int:
    """A spot stands for a whole working pixel, so the climb starts at the best place in that."""
    x, y, width, best = x_px - window.left, y_px - window.top, window.width, 0
    across, down = max(_HALF_SPOT_MM / window.x_mm, 0.5), max(_HALF_SPOT_MM / window.y_mm, 0.5)
    for row in range(max(math.ceil(y - down), 0), min(int(y + down) + 1, window.rows)):
        for column in range(max(math.ceil(x - across), 0), min(int(x + across) + 1, width)):
            if window.heights[row * width + column] > window.heights[best]:
                best = row * width + column
    return climb(window, best)


@subkernel
def _is_neighbour(window: Window, peak: int, spots: Array, start: int, stop: int) -> bool:
    """Whether a peak is plain, and the nearest spot that can reach it is one of the group's."""
    rise, ring = rise_of(window, peak)
    if (
        rise < _PLAIN_BESIDE
        or open_share(window, peak, ring, window.heights[peak] - rise / 2) < _CLEAR_SHARE
    ):
        return False
    x, y = window.left + peak % window.width, window.top + peak // window.width
    nearest, least_mm2 = -1, math.inf
    for i in range(len(spots)):
        square, reach_mm = (
            square_mm2(window, spots[i, 0] - x, spots[i, 1] - y),
            max(spots[i, 3], _ON_SPOT_MM),
        )
        if square < min(least_mm2, reach_mm * reach_mm):
            nearest, least_mm2 = i, square
    # The wider a bump of mere tissue, the higher it is.
    is_plain = rise >= PLAIN * math.sqrt(RINGS_MM[ring] / _PLAIN_RING_MM)
    return start <= nearest < stop and (is_plain or least_mm2 <= _BESIDE_MM * _BESIDE_MM)


@subkernel
def _is_cut(labels: Array, width: int) -> bool:
    """Whether a calcification reaches the frame."""
    total = 0
    for row_start in range(0, len(labels), width):
        total += labels[row_start + 1] + labels[row_start + width - 2]
    for x in range(width):
        total += labels[width + x] + labels[len(labels) - 2 * width + x]
    return total > 0


@subkernel
def _take(window: Window, body: Array, taken: Array) -> bool:
    """Claim its pixels, unless one of them has been claimed."""
    for claim in range(2):
        for pixel in body:
            x, y = window.left + pixel % window.width, window.top + pixel // window.width
            if taken[y, x // 8] & (1 << x % 8):
                return False
            taken[y, x // 8] |= claim << x % 8
    return True


@subkernel
def _middle(window: Window, body: Array, summit: int, labels: Array) -> tuple[float, float]:
    """Its centroid or, where a bend puts that beside it, its summit."""
    x, y, width = 0.0, 0.0, window.width
    for pixel in body:
        x, y = x + pixel % width, y + pixel // width
    x, y = window.left + x / len(body), window.top + y / len(body)
    # A half rounds to the even pixel, so round where a user will: in the image, not the window.
    if labels[(round(y) - window.top) * width + round(x) - window.left] != -summit:
        return float(window.left + summit % width), float(window.top + summit // width)
    return x, y
