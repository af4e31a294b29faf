"""The stored pixels around a spot at 0.1 mm, as the detail network's input."""

import numpy as np

from microcalc.compiled import kernel, subkernel
from microcalc.detection.features.patches import write_patch
from microcalc.detection.pixels.peaks import REACH_PX
from microcalc.detection.pixels.resampling import resample
from microcalc.records import Array

_SLACK_PX = 1
_SIDE_PX = 2 * (REACH_PX + _SLACK_PX) + 1
# A close-up holds the working noise as this many grey levels, around mid-grey.
_NOISE_LEVELS, _MID_GREY = 100, 2**15
_FINE_OVER_WORKING_NOISE = 1.5
_LEAST_GRAIN = 0.1
_SPOT_REACH_PX = 2


@kernel
def write_close_ups(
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
