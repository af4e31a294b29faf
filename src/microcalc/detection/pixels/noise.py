"""How rough the tissue is, place by place: the yardstick for every contrast."""

import cv2
import numpy as np

from microcalc.compiled import kernel, subkernel
from microcalc.detection.pixels.grids import DISC, NO_TISSUE, quantile
from microcalc.errors import Refusal
from microcalc.records import Array

SPANS_PX = (1, 2, 5)
"""Roughness is measured across these distances: grain, a calcification's size, and texture."""

_LOWEST_SHARE = 0.3
_SMOOTHING_CELLS = 1.8
_NEIGHBOURHOOD_CELLS, _SHRINK = 15, 3
_OUTLIER_OVER_USUAL = 1.5
# A drawing is rough only along its lines; noise alone is no rougher across a longer span.
_LEAST_ROUGH_SHARE, _LEAST_TEXTURE_OVER_NOISE = 0.05, 1.05
_FEWEST_CELLS = 36
"""In a crop with fewer, real tissue can be that even."""


def local_noise(pixels: Array, cells: Array) -> tuple[Array, Array]:
    """Each cell's noise, and four numbers for its surroundings that hold on any grey scale.

    They are the logarithms of grain and of texture over the noise, that of the noise over the
    breast's typical noise, and the share of the neighbourhood that is not tissue.
    """
    roughness: Array = np.zeros((*cells.shape, len(SPANS_PX)), np.float32)
    _measure(pixels, roughness)
    steady = cv2.medianBlur(roughness, 3)
    grainy = (steady[..., 0] > 0).view(np.uint8)
    tissue = cells & grainy
    broad = cv2.erode(grainy, DISC) & cells
    if np.count_nonzero(broad) <= _LEAST_ROUGH_SHARE * np.count_nonzero(cells):
        raise Refusal(NO_TISSUE)
    typical, wide = (quantile(steady[..., band][tissue > 0], 0.5) for band in (1, 2))
    if cells.size >= _FEWEST_CELLS and wide <= _LEAST_TEXTURE_OVER_NOISE * typical:
        raise Refusal(NO_TISSUE)

    roughness = _without_outliers(roughness, _usual(steady, tissue, typical))
    weight = tissue.astype(np.float32)
    weighted = cv2.merge([band * weight for band in cv2.split(roughness)] + [weight])
    *sums, share = cv2.split(
        cv2.GaussianBlur(weighted, (11, 11), _SMOOTHING_CELLS, borderType=cv2.BORDER_CONSTANT)
    )
    # Where film saturates there is next to no noise, and one grey level would look like a spot.
    lowest = _LOWEST_SHARE * typical
    grain, noise, texture = (np.maximum(total / (share + 1e-6), lowest) for total in sums)
    ratios = [np.log(grain / noise), np.log(texture / noise), np.log(noise / typical)]
    return noise, cv2.merge([*ratios, 1 - share])


def _usual(roughness: Array, tissue: Array, typical: float) -> Array:
    """The median over about 24 mm, taken on a coarser grid."""
    logarithm = cv2.log(roughness / typical + 1e-3)
    outside = np.full_like(logarithm, cv2.mean(logarithm, tissue)[:3])
    filled, size = cv2.copyTo(logarithm, tissue, outside), tissue.shape[::-1]
    coarse_size = [-(-side // _SHRINK) for side in size]
    coarse = cv2.resize(filled, coarse_size, interpolation=cv2.INTER_AREA)
    usual = cv2.medianBlur(coarse, _NEIGHBOURHOOD_CELLS // _SHRINK)
    return cv2.resize(typical * np.exp(usual), size)


def _without_outliers(roughness: Array, usual: Array) -> Array:
    """Keep a lesion or a wire from counting as noise, which would drown it and all beside it."""
    # The further a cell lies above the outliers' limit, the nearer it is put to the usual.
    folded = np.maximum(usual, 2 * _OUTLIER_OVER_USUAL * usual - roughness)
    kept: Array = np.minimum(roughness, folded)
    return kept


@kernel
def _measure(pixels: Array, roughness: Array) -> None:
    """Per cell and span, the mean distance of a pixel from the mean of its four neighbours."""
    height, width = pixels.shape
    rows, columns, _ = roughness.shape
    for band, span in enumerate(SPANS_PX):
        sums = np.empty(width - 2 * span, np.int32)
        for row in range(rows):
            top, bottom = _cell_bounds(row, rows, height, span)
            sums[:] = 0
            for y in range(top, bottom):
                above, below = pixels[y - span, span:], pixels[y + span, span:]
                left, centre, right = pixels[y], pixels[y, span:], pixels[y, 2 * span :]
                for x in range(len(sums)):
                    around = np.int32(above[x] + below[x] + left[x] + right[x])
                    sums[x] += np.int32(abs(np.int32(4 * centre[x] - around)))
            for column in range(columns):
                start, stop = _cell_bounds(column, columns, width, span)
                total = 0
                for x in range(start - span, stop - span):
                    total += sums[np.uint32(x)]
                roughness[row, column, band] = total / max(4 * (bottom - top) * (stop - start), 1)


@subkernel
def _cell_bounds(cell: int, cells: int, length: int, margin: int) -> tuple[int, int]:
    start, stop = int(cell * length / cells + 0.5), int((cell + 1) * length / cells + 0.5)
    return max(start, margin), min(stop, length - margin)
