"""Stage 4: the perceptron tells calcifications from tissue and from their mimics."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from microcalc.ammlp import Perceptron
from microcalc.detection.features.patches import PATCH_VALUES, write_patches
from microcalc.detection.prepare import Tissue
from microcalc.detection.segment import Candidates
from microcalc.models.settings import Classification
from microcalc.records import Array

TISSUE, CALCIFICATION, MIMIC = range(3)
"""The classes. A mimic is a coarse calcification, a calcified artery or a foreign object."""

_WINDOWS_PX = (3, 5, 7, 9)
_MOST_LOG_ODDS = 30


@dataclass(frozen=True)
class Spots:
    """Candidates with their log-odds, against tissue, of being a calcification and a mimic."""

    xy: Array
    heights: Array
    log_odds: Array
    probabilities: Array
    """Columns for calcification and mimic."""

    @classmethod
    def judged(cls, peaks: Candidates | Self, logits: Array) -> Self:
        """The `peaks` with a network's verdict: its `logits` for the three classes."""
        log_odds = logits[:, CALCIFICATION:] - logits[:, :CALCIFICATION]
        ratios = np.exp(np.minimum(log_odds, _MOST_LOG_ODDS))
        return cls(peaks.xy, peaks.heights, log_odds, ratios / (1 + ratios[:, :1] + ratios[:, 1:]))

    def __getitem__(self, chosen: Array) -> Self:
        return type(self)(*(array.take(chosen, axis=0) for array in vars(self).values()))


def classify(candidates: Candidates, features: Array, network: Perceptron | None) -> Spots:
    logits = network.logits(features) if network else np.zeros((len(features), 3), np.float32)
    return Spots.judged(candidates, logits)


def spot_features(xy: Array, tissue: Tissue, settings: Classification) -> Array:
    if settings.features == "window":
        return _window_features(xy, tissue)
    surroundings = tissue.surroundings_at(xy)
    features = np.empty((len(xy), PATCH_VALUES + surroundings.shape[1] + 1), np.float32)
    write_patches(tissue.pixels, xy, tissue.noise_at(xy), features)
    features[:, PATCH_VALUES:-1], features[:, -1] = 2 * surroundings, tissue.has_detail
    return features


def _window_features(xy: Array, tissue: Tissue) -> Array:
    """Per window, the centre's height over the window's mean, and the window's deviation."""
    (x, y), columns = xy.T, []
    for side in _WINDOWS_PX:
        windows = sliding_window_view(tissue.pixels, (side, side))[y - side // 2, x - side // 2]
        columns += [tissue.pixels[y, x] - windows.mean(axis=(1, 2)), windows.std(axis=(1, 2))]
    features: Array = np.arcsinh(np.stack(columns, axis=1) / tissue.noise_at(xy)[:, None]) - 1
    return features.astype(np.float32)
