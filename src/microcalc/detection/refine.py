"""Stage 5: where the scanner resolves more than the working pixels, look again at each spot."""

import numpy as np

from microcalc.ammlp import Perceptron
from microcalc.compiled import kernel, subkernel
from microcalc.detection.breast import quantile
from microcalc.detection.classify import Spots
from microcalc.detection.patches import PATCH_VALUES, REACH_PX, write_patch
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.detection.resampling import resample
from microcalc.records import Array

DETAIL_MM = 0.1

_LEAST_ODDS = -4
_SLACK_PX = 1
_SIDE_PX = 2 * (REACH_PX + _SLACK_PX) + 1
# A close-up holds the working noise as this many grey levels, around mid-grey.
_NOISE_LEVELS, _MID_GREY = 100, 2**15
_FINE_OVER_WORKING_NOISE = 1.5
_LEAST_GRAIN = 0.1
_SPOT_REACH_PX = 2


def refine(spots: Spots, tissue: Tissue, network: Perceptron | None) -> Spots:
    if network is None or not tissue.has_detail:
        return spots
    spots = worth_a_look(spots)
    return Spots.judged(spots, network.logits(detail_features(spots, tissue)))


def worth_a_look(spots: Spots) -> Spots:
    return spots[np.flatnonzero(np.maximum(*spots.odds.T) > _LEAST_ODDS)]


def detail_features(spots: Spots, tissue: Tissue) -> Array:
    """A patch of fine pixels, its grain, and what the working pixels showed."""
    step_x, step_y = (step * DETAIL_MM / WORKING_MM for step in tissue.step_px)
    noise = tissue.noise_at(spots.xy) / tissue.gain
    centres = tissue.to_stored(spots.xy)
    patches = np.empty((len(noise), PATCH_VALUES + 1), np.float32)
    _write_close_ups(tissue.image.pixels, centres, step_x, step_y, noise, patches)
    # One patch's grain is a rough measure, so the image's own stands beside it.
    grain = patches[:, -1:]
    typical = np.full_like(grain, quantile(grain[:, 0], 0.5) if len(grain) else 0)
    seen = [np.arcsinh(spots.odds / 2), np.log1p(spots.heights) - 1]
    return np.hstack([patches, typical, *seen, 2 * tissue.surroundings_at(spots.xy)])


@kernel
def _write_close_ups(
    pixels: Array, centres: Array, step_x: float, step_y: float, noise: Array, out: Array
) -> None:
    view, middle = np.empty((_SIDE_PX, _SIDE_PX), np.uint16), _SIDE_PX // 2
    for i in range(len(centres)):
        x, y = centres[i, 0] + 0.5, centres[i, 1] + 0.5
        gain = _NOISE_LEVELS / np.float64(noise[i])
        left, top = x - step_x * _SIDE_PX / 2, y - step_y * _SIDE_PX / 2
        offset = _MID_GREY - gain * pixels[int(y), int(x)]
        resample(pixels, left, top, step_x, step_y, gain, offset, view)

        peak_x = peak_y = middle
        for row in range(middle - _SLACK_PX, middle + _SLACK_PX + 1):
            for column in range(middle - _SLACK_PX, middle + _SLACK_PX + 1):
                if view[row, column] > view[peak_y, peak_x]:
                    peak_x, peak_y = column, row
        write_patch(view, peak_x, peak_y, _FINE_OVER_WORKING_NOISE * _NOISE_LEVELS, out[i])
        out[i, -1] = 2 * np.log(_LEAST_GRAIN + _grain(view) / _NOISE_LEVELS)


@subkernel
def _grain(view: Array) -> float:
    """The mean distance of a pixel from the mean of its neighbours, away from the spot."""
    total, count = np.int64(0), 0
    for y in range(1, _SIDE_PX - 1):
        for x in range(1, _SIDE_PX - 1):
            if max(abs(y - _SIDE_PX // 2), abs(x - _SIDE_PX // 2)) > _SPOT_REACH_PX:
                around = np.int64(view[y - 1, x] + view[y + 1, x] + view[y, x - 1] + view[y, x + 1])
                total += abs(4 * np.int64(view[y, x]) - around)
                count += 4
    return float(total / count)
