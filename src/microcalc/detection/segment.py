"""Stage 3: cluster the enhanced pixels; the peaks in the brightest classes are the candidates."""

import math
from dataclasses import dataclass

import numpy as np

from microcalc.detection.pixels.peaks import REACH_PX, clear_of_air, find_peaks, measure_heights
from microcalc.detection.prepare import Tissue
from microcalc.models.settings import Segmentation
from microcalc.records import Array
from microcalc.segmentation import kmeans, nearest, som

_SAMPLES = 2000
# The classes start at these shares of the brightest one's usual centre, closer where it is dark.
_BRIGHTEST_START, _DARKEST_START, _START_POWER = (5, 2.6, 9, 1.4), 0.1, 1.5
_TOLERANCE = 1e-3
# In units of the noise. Without a ceiling, a few very bright pixels would have the brightest class
# to themselves, and hide every faint spot.
_CEILING = np.array([[8], [5], [12], [2.5]], np.float32)
_LEAST_BRIGHT_SHARE = 0.015
_SHARPNESS_WEIGHT = 3
_PLAIN_BRIGHTNESS = 16
"""A sum of the four values. It is about where the brightest of twelve classes begins on average."""
_LEAST_HEIGHT_SHARE = 0.25
_LEAST_SHARPNESS, _TALL = 2.7, 7.0
"""Over half the peaks are blunter and lower than this, and hardly any that a cluster needs."""


@dataclass(frozen=True)
class Candidates:
    xy: Array
    """Working pixels, sorted from the top row down."""
    heights: Array
    """The four values that `measure_heights` gives for each."""
    prototypes: Array
    """The classes' centres, from the darkest to the brightest."""


def segment(enhanced: Array, tissue: Tissue, settings: Segmentation) -> Candidates:
    sample = _lattice(tissue)
    vectors = _vectors(measure_heights(enhanced, sample, tissue.noise_at(sample)))
    prototypes = _prototypes(vectors, settings)
    # However the classes fall, the brightest part of the tissue is always looked at.
    shares = np.bincount(nearest(vectors, prototypes)).cumsum() / len(vectors)
    enough = int(np.count_nonzero(shares <= 1 - _LEAST_BRIGHT_SHARE))
    first_bright = max(min(len(prototypes) - settings.bright_classes, enough), 0)

    # Peaks lower than the centre of the class beneath the bright ones need no measuring.
    least = max(prototypes[max(first_bright - 1, 0), 0], 1)
    plain = _PLAIN_BRIGHTNESS if settings.keep_plain_peaks else np.inf
    least = min(least, plain * _LEAST_HEIGHT_SHARE)
    xy = find_peaks(enhanced, np.where(tissue.cells, least * tissue.noise, np.inf))
    heights = measure_heights(enhanced, xy, tissue.noise_at(xy))
    vectors = _vectors(heights)
    # A peak brighter than a bright class's centre counts, whichever centre happens to be nearest.
    brighter = vectors.sum(axis=1) >= min(prototypes[first_bright].sum(), plain)
    bright = (nearest(vectors, prototypes) >= first_bright) | brighter
    # Finer pixels may yet show a speck where the working ones show a blunt peak.
    if settings.keep_plain_peaks and not tissue.has_detail:
        height, _, bulk, _ = heights.T
        bright &= (height - bulk > _LEAST_SHARPNESS) | (height > _TALL)
    kept = np.flatnonzero(bright)
    kept = kept[clear_of_air(tissue.pixels, xy.take(kept, axis=0), tissue.air)]
    return Candidates(xy.take(kept, axis=0), heights.take(kept, axis=0), prototypes)


def classes(heights: Array, prototypes: Array) -> Array:
    return nearest(_vectors(heights), prototypes)


def _vectors(heights: Array) -> Array:
    """A pixel's four values: top-hat, 3 x 3 mean, sharpness, and 3 x 3 deviation.

    Sharpness, the height over the 5 x 5 mean, tells a faint speck from tissue best, so weighs most.
    """
    planes = heights.T.copy()
    planes[2] = _SHARPNESS_WEIGHT * np.maximum(planes[0] - planes[2], 0)
    return np.minimum(planes, _CEILING, out=planes).T


def _lattice(tissue: Tissue) -> Array:
    """Evenly spread pixels of tissue, the same ones however the image is mirrored."""
    step = math.sqrt(tissue.pixels.size * tissue.cells.mean() / _SAMPLES)
    y, x = (
        np.linspace(REACH_PX, n - 1 - REACH_PX, math.ceil(n / max(step, 1)) + 2).round()
        for n in tissue.pixels.shape
    )
    xy: Array = np.empty((len(y), len(x), 2), np.int32)
    xy[..., 0], xy[..., 1] = x, y[:, None]
    xy = xy.reshape(-1, 2)
    return xy.compress(tissue.cells.take(tissue.cell_of(xy)), axis=0)


def _prototypes(vectors: Array, settings: Segmentation) -> Array:
    count = math.prod(settings.grid)
    # Starting from fixed steps of brightness takes chance out of the result.
    start = np.linspace(_DARKEST_START, 1, count)[:, None] ** _START_POWER * _BRIGHTEST_START
    if settings.method == "som":
        prototypes = som(vectors, settings.grid, start=start)
    else:
        prototypes = kmeans(vectors, count, start=start, tolerance=_TOLERANCE)
    return prototypes[np.argsort(prototypes.sum(axis=1))]
