"""Stage 3: cluster the enhanced pixels; the peaks in the brightest classes are the candidates."""

import math
from dataclasses import dataclass

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.patches import REACH_PX
from microcalc.detection.prepare import Tissue
from microcalc.models.settings import Segmentation
from microcalc.records import Array
from microcalc.segmentation import kmeans, nearest, som

_SAMPLES = 3000
_BRIGHTEST_START = (5, 2.6, 9, 1.4)
# In units of the noise. Without a ceiling, a few very bright pixels would have the brightest class
# to themselves, and hide every faint spot.
_CEILING = np.float32([[8], [5], [12], [2.5]])
_LEAST_BRIGHT_SHARE = 0.015
_SHARPNESS_WEIGHT = 3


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
    shares = np.bincount(nearest(vectors, prototypes)).cumsum() / len(vectors)
    enough = np.count_nonzero(shares <= 1 - _LEAST_BRIGHT_SHARE)
    first_bright = max(min(len(prototypes) - settings.bright_classes, enough), 0)

    # Peaks lower than the centre of the class beneath the bright ones need no measuring.
    least = max(prototypes[max(first_bright - 1, 0), 0], 1)
    xy = _peaks(enhanced, np.where(tissue.cells, least * tissue.noise, np.inf))
    heights = measure_heights(enhanced, xy, tissue.noise_at(xy))
    kept = np.flatnonzero(classes(heights, prototypes) >= first_bright)
    kept = kept[_clear_of_air(tissue.pixels, xy.take(kept, axis=0), tissue.air)]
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
    xy = np.empty((len(y), len(x), 2), np.int32)
    xy[..., 0], xy[..., 1] = x, y[:, None]
    xy = xy.reshape(-1, 2)
    return xy.compress(tissue.cells.take(tissue.cell_of(xy)), axis=0)


def _prototypes(vectors: Array, settings: Segmentation) -> Array:
    count = math.prod(settings.grid)
    # Starting from even steps of brightness takes chance out of the result.
    start = np.linspace(0.1, 1, count)[:, None] ** 1.5 * _BRIGHTEST_START
    if settings.method == "som":
        prototypes = som(vectors, settings.grid, start=start)
    else:
        prototypes = kmeans(vectors, count, start=start, tolerance=1e-3)
    return prototypes[np.argsort(prototypes.sum(axis=1))]


@kernel
def measure_heights(enhanced: Array, xy: Array, noise: Array) -> Array:
    """Over the noise: each pixel, its 3 x 3 mean, its 5 x 5 mean and its 3 x 3 deviation."""
    vectors = np.empty((len(xy), 4), np.float32)
    for i in range(len(xy)):
        left, top = np.uint32(xy[i, 0] - 2), np.uint32(xy[i, 1] - 2)
        wide = near = squares = 0
        for row in range(5):
            for column in range(5):
                value = np.int64(enhanced[top + np.uint32(row), left + np.uint32(column)])
                wide += value
                if 0 < row < 4 and 0 < column < 4:
                    near += value
                    squares += value * value
        vectors[i, 0] = enhanced[xy[i, 1], xy[i, 0]] / noise[i]
        vectors[i, 1] = near / (9 * noise[i])
        vectors[i, 2] = wide / (25 * noise[i])
        vectors[i, 3] = math.sqrt(9 * squares - near * near) / (9 * noise[i])
    return vectors


@kernel
def _peaks(enhanced: Array, floors: Array) -> Array:
    """The pixels that are above their cell's floor, and no lower than any neighbour."""
    height, width = enhanced.shape
    inner = max(width - 2 * REACH_PX, 0)
    found, count = np.empty((enhanced.size, 2), np.int32), 0
    floor, floor_row = np.empty(inner, np.uint16), -1
    flags = np.zeros(inner // 8 * 8 + 8, np.uint8)
    words = flags.view(np.uint64)
    for y in range(REACH_PX, height - REACH_PX):
        row = int((y + 0.5) * floors.shape[0] / height)
        if row != floor_row:
            floor_row = row
            for x in range(inner):
                floor[x] = min(
                    floors[row, int((x + REACH_PX + 0.5) * floors.shape[1] / width)], 65535
                )
        a = enhanced[y - 1, REACH_PX - 1 :]
        b = enhanced[y, REACH_PX - 1 :]
        c = enhanced[y + 1, REACH_PX - 1 :]
        for x in range(inner):
            above, below = max(a[x], a[x + 1], a[x + 2]), max(c[x], c[x + 1], c[x + 2])
            around = max(max(above, below), max(b[x], b[x + 2]))
            flags[x] = (b[x + 1] >= around) & (b[x + 1] > floor[x])
        # Peaks are rare, so look for them eight at a time.
        for word in range(len(words)):
            if words[word]:
                for x in range(8 * word, 8 * word + 8):
                    found[count, 0], found[count, 1] = x + REACH_PX, y
                    count += flags[x]
    return found[:count]


@kernel
def _clear_of_air(pixels: Array, xy: Array, air: float) -> Array:
    """Whether each patch lies wholly on tissue. The cells are too coarse to follow a film's edge."""
    clear = np.empty(len(xy), np.bool_)
    for i in range(len(xy)):
        left, right = xy[i, 0] - REACH_PX, xy[i, 0] + REACH_PX
        top, bottom = pixels[xy[i, 1] - REACH_PX], pixels[xy[i, 1] + REACH_PX]
        clear[i] = min(top[left], top[right], bottom[left], bottom[right]) > air
    return clear
