"""The grey level that parts air from tissue."""

import numpy as np

from microcalc.detection.pixels.grids import NO_TISSUE, quantile
from microcalc.errors import Refusal
from microcalc.records import Array

# Air is told in steps: this many lie between the darkest cell and bright tissue.
_STEPS = 32
_DARK_STEPS, _TISSUE_OVER_CROWD_STEPS = 14, 3
_ABOVE_BLACK_STEPS, _ABOVE_AIR_STEPS, _FLAT_STEPS = 0.5, 1.6, 0.8
_FLAT_SHARE_OF_TISSUE = 0.3
# From no sign of air to a sure one: a crowd's share of the cells, and how many times too rough
# for air it is.
_CROWD_SHARES = 0.04, 0.12
_EXCESS_ROUGHNESS = 1.2, 0.8
# The shares of black cells from which there is any black padding, and air must be part of it.
_SOME_PADDING, _MUCH_PADDING = 0.01, 0.15
# Between these levels, a crowd above much black turns from air into smooth fat.
_FAT_STEPS = 2.5, 3.5
# In a crop of fewer cells, about 16 mm a side, tissue beside a bright lesion would pass for air.
FEWEST_CELLS_WITH_AIR = 100


def air_threshold(levels: Array, roughness: Array, bright_rank: float) -> float:
    """The grey level above which a cell is not air. A crop may have none.

    Air is black, or a crowd of cells at one dark level that is far flatter than what is brighter.
    A doubtful crowd raises the threshold only part of the way, so that the mask never jumps.
    """
    shown = (roughness > 0) & (levels > levels.min(initial=np.inf))
    if not shown.any():
        raise Refusal(NO_TISSUE)
    if len(levels) < FEWEST_CELLS_WITH_AIR:
        return -np.inf
    darkest = float(levels.min())
    padding = np.count_nonzero((levels == darkest) & (roughness == 0)) / len(levels)
    heights = levels[shown] - darkest
    step = quantile(heights, bright_rank) / _STEPS
    level, sureness = _dark_crowd(heights / step, roughness[shown] / step)
    # Where the scanner has blacked out the air, a crowd above black may well be smooth fat.
    if padding > _MUCH_PADDING:
        sureness *= 1 - _ramp(level, *_FAT_STEPS)
    if not sureness and padding <= _SOME_PADDING:
        return -np.inf
    above_crowd = level + _ABOVE_AIR_STEPS
    return darkest + step * (_ABOVE_BLACK_STEPS + sureness * (above_crowd - _ABOVE_BLACK_STEPS))


def _dark_crowd(steps: Array, roughness: Array) -> tuple[float, float]:
    """The commonest dark level, and how surely the cells near it are air, from 0 to 1."""
    counts = np.bincount(np.minimum(steps, _STEPS).astype(np.intp), minlength=_STEPS)
    level = float(np.argmax(counts[:_DARK_STEPS] + counts[1 : _DARK_STEPS + 1]) + 1)
    # The bins only say roughly where the crowd is. Its median does not depend on their edges.
    for _ in range(2):
        crowd = np.abs(steps - level) <= 1
        if not crowd.any():
            return level, 0
        level = quantile(steps[crowd], 0.5)
    brighter = quantile(roughness[steps > level + _TISSUE_OVER_CROWD_STEPS], 0.5)
    excess = quantile(roughness[crowd], 0.5) / min(_FLAT_STEPS, _FLAT_SHARE_OF_TISSUE * brighter)
    return level, min(_ramp(crowd.mean(), *_CROWD_SHARES), _ramp(excess, *_EXCESS_ROUGHNESS))


def _ramp(value: float, none: float, full: float) -> float:
    """0 up to `none`, 1 from `full` on, and a straight line between."""
    return float(min(max((value - none) / (full - none), 0), 1))
