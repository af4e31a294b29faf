"""Whether compression, smoothing or too few grey levels have taken away calcifications.

It is measured on the pixels, so it shows also after a JPEG was cropped, or saved in another format.
"""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from microcalc.detection.pixels.grids import quantile
from microcalc.detection.prepare import Tissue
from microcalc.errors import Refusal
from microcalc.geometry import Spacing
from microcalc.records import Array

# docs/inputs.md gives the clusters that are left on either side of these limits.
_LEAST_NOISE_IN_LEVELS = 0.5
_FEWEST_LEVELS = 20
_MOST_ERASED = 0.865
_MOST_TEXTURE_OVER_NOISE = 2.9
# Grain leaves many pixels above or below all four neighbours, whatever is done to the grey scale,
# and smoothing leaves few. In coarse pixels, any smoothing is as wide as a speck.
_FEWEST_COARSE_PEAKS, _FEWEST_FINE_PEAKS = 0.01, 0.025
# Fine pixels also lack peaks after JPEG or enlarging, but then keep their roughness across 0.2 mm.
_LEAST_GRAIN_OVER_NOISE = 0.44
# Coarse pixels with less texture than this are plainly sharp, which spares counting their peaks.
_SHARP_TEXTURE_OVER_NOISE = 1.6

# A small crop of saturated film is as smooth as that. But it lies many levels above black, and
# lacks no more cosines in JPEG's blocks than astride them.
_SMALL_CROP_CELLS = 400
_FEW_LEVELS = 70
_MORE_THAN_ASTRIDE = 0.05

_PATCHES, _BLOCK_PX = 96, 8
_COSINES = cv2.dct(np.eye(_BLOCK_PX, dtype=np.float32), flags=cv2.DCT_ROWS)
_FINEST_FROM_EACH_COLUMN = np.array(
    [np.pad(_COSINES[:, -1], (column, _BLOCK_PX - column)) for column in range(_BLOCK_PX)]
)
# Where calcifications differ most from tissue, in cycles per millimetre. Even a good JPEG drops
# what is finer than a third of a cycle per pixel.
_LOWEST_FREQUENCY, _HIGHEST_FREQUENCY, _HIGHEST_PER_PX = 0.8, 2.5, 0.34
# Rounding the pixels leaves a cosine that was zero below this many grey levels.
_ZERO = 0.75


def check_detail(tissue: Tissue) -> None:
    if cause := _what_is_lost(tissue):
        raise Refusal(f"{cause}; use the original, or a lossless export at full depth")


def _what_is_lost(tissue: Tissue) -> str:
    cells = np.flatnonzero(tissue.cells)
    large = len(cells) > _SMALL_CROP_CELLS
    enough = len(cells) >= _PATCHES
    cells = cells[np.linspace(0, len(cells) - 1, min(_PATCHES, len(cells))).astype(np.intp)]
    patches = _patches(tissue, cells)
    # What is saturated says nothing about the rest.
    if (grainy := np.ptp(patches, axis=(1, 2)) > 0).any():
        cells, patches = cells[grainy], patches[grainy]
    level = _grey_level(patches)
    noise, brightest = quantile(tissue.noise.take(cells), 0.5) / tissue.gain, np.abs(patches).max()
    if large:
        stepped = noise < _LEAST_NOISE_IN_LEVELS * level or brightest < _FEWEST_LEVELS * level
    else:
        stepped = noise < _LEAST_NOISE_IN_LEVELS * level and brightest < _FEW_LEVELS * level
    if stepped:
        return "it has too few grey levels to tell calcifications from the steps between them"
    if _is_overcompressed(patches / level, tissue.image.spacing):
        return "JPEG compression has erased the fine detail in which calcifications show"
    ratios = tissue.surroundings.reshape(tissue.cells.size, -1)[cells]
    grain, texture = (math.exp(quantile(ratios[:, band], 0.5)) for band in (0, 1))
    if large and texture > _MOST_TEXTURE_OVER_NOISE:
        return "compression or enlargement has blurred the detail in which calcifications show"
    if enough and _is_smoothed(patches, grain, texture, fine=tissue.has_detail):
        return "smoothing, such as a median filter, has removed specks as small as calcifications"
    return ""


def _is_smoothed(patches: Array, grain: float, texture: float, *, fine: bool) -> bool:
    if not fine:
        return texture > _SHARP_TEXTURE_OVER_NOISE and _peak_share(patches) < _FEWEST_COARSE_PEAKS
    return grain < _LEAST_GRAIN_OVER_NOISE and _peak_share(patches) < _FEWEST_FINE_PEAKS


def _peak_share(patches: Array) -> float:
    """Of the pixels, those that are brighter than all four neighbours, or darker."""
    centre, above, below = patches[:, 1:-1, 1:-1], patches[:, :-2, 1:-1], patches[:, 2:, 1:-1]
    around = np.array([above, below, patches[:, 1:-1, :-2], patches[:, 1:-1, 2:]])
    return np.count_nonzero((centre > around.max(0)) | (centre < around.min(0))) / centre.size


def _patches(tissue: Tissue, cells: Array) -> Array:
    """The stored pixels at these cells: two blocks a side, and all on one grid of blocks."""
    places = np.column_stack(np.unravel_index(cells, tissue.cells.shape)) + 0.5
    xy = tissue.to_stored((places / tissue.cells.shape * tissue.pixels.shape)[:, ::-1])
    windows = sliding_window_view(tissue.image.pixels, (2 * _BLOCK_PX, 2 * _BLOCK_PX))
    on_grid = windows[::_BLOCK_PX, ::_BLOCK_PX]
    corners = np.clip(xy[:, ::-1] // _BLOCK_PX - 1, 0, np.subtract(on_grid.shape[:2], 1))
    patches: Array = on_grid[*corners.astype(np.intp).T].astype(np.float32)
    return patches


def _grey_level(patches: Array) -> float:
    """The usual step from one grey level in use to the next."""
    steps = np.diff(np.sort(patches[:, ::4], axis=None))
    return quantile(steps[steps > 0], 0.5) if steps.any() else math.inf


def _is_overcompressed(patches: Array, spacing: Spacing) -> bool:
    down, across = (np.arange(_BLOCK_PX) / (2 * _BLOCK_PX * mm) for mm in spacing)
    frequency = np.hypot(down[:, None], across)
    highest = min(_HIGHEST_FREQUENCY, _HIGHEST_PER_PX / max(spacing))
    band = (frequency > _LOWEST_FREQUENCY) & (frequency < highest)

    def erased_share(corner: Array) -> float:
        top, left = corner % _BLOCK_PX
        blocks = patches[:, top : top + _BLOCK_PX, left : left + _BLOCK_PX]
        cosines = (_COSINES.T @ blocks @ _COSINES)[:, band]
        return np.count_nonzero(np.abs(cosines) < _ZERO) / max(cosines.size, 1)

    corner = np.array([_block_start(patches.swapaxes(1, 2)), _block_start(patches)])
    erased = erased_share(corner)
    astride = corner + _BLOCK_PX // 2
    return erased > _MOST_ERASED and erased > erased_share(astride) + _MORE_THAN_ASTRIDE


def _block_start(patches: Array) -> int:
    """The column at which JPEG's blocks start: from there, the finest cosine is weakest."""
    finest = _FINEST_FROM_EACH_COLUMN @ patches[:, ::4].reshape(-1, 2 * _BLOCK_PX).T
    # Capped, so that a few edges cannot outvote the grain.
    return int(np.minimum(np.abs(finest), 1).sum(axis=1).argmin())
