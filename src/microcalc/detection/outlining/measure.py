"""Outline and measure calcifications, at the image's own resolution."""

from itertools import pairwise

import numpy as np

from microcalc.detection.outlining.outline import outline
from microcalc.detection.prepare import Tissue
from microcalc.polygons import Outline
from microcalc.records import Array, Calcification

# A shift of one pixel moves a faint speck's odds by a factor of 1.6, but its contrast by only 2 %.
# So the odds are multiplied by a power of the contrast, within limits, as fibres are bright too.
_EVEN_CONTRAST, _CONTRAST_POWER = 6.0, 6
_LEAST_GAIN, _MOST_GAIN = 1e-3, 7.0

_TURNS = np.exp(1j * np.pi * np.arange(8) / 8)[:, None]
"""The directions in which an outline's width is taken."""


def measure(tissue: Tissue, peaks: Array, taken: Array) -> tuple[Calcification, ...]:
    """The calcifications that peaks lie on, each scored by its best peak and its contrast.

    Args:
        peaks: Rows of (x, y, probability), in working pixels.
        taken: The pixels that are spoken for, as `assign` takes and updates them.
    """
    if not len(peaks):
        return ()
    peaks = peaks[np.argsort(-peaks[:, 2], kind="stable")]
    found = outline(tissue, peaks[:, :2], taken)
    pixel_mm, bounds = np.array(tissue.image.spacing[::-1]), np.append(0, found.counts.cumsum())
    size_mm, *others = _sizes(found.corners, bounds, pixel_mm)
    scores = _scores(peaks[found.peaks, 2], found.contrasts)
    fields = np.array([*found.xy.T, scores, size_mm, found.contrasts, *others])
    return tuple(map(Calcification, *fields.tolist(), _outlines(found.corners, bounds)))


def _scores(probabilities: Array, contrasts: Array) -> Array:
    gains = np.clip((contrasts / _EVEN_CONTRAST) ** _CONTRAST_POWER, _LEAST_GAIN, _MOST_GAIN)
    scores: Array = gains * probabilities / (gains * probabilities + 1 - probabilities)
    return scores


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
