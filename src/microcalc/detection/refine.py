"""Stage 5: where the scanner resolves more than the working pixels, look again at each spot."""

import numpy as np

from microcalc.ammlp import Perceptron
from microcalc.detection.classify import Spots
from microcalc.detection.features.close_ups import write_close_ups
from microcalc.detection.features.patches import PATCH_VALUES
from microcalc.detection.pixels.grids import quantile
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.records import Array

DETAIL_MM = 0.1

_LEAST_LOG_ODDS = -4


def refine(spots: Spots, tissue: Tissue, network: Perceptron | None) -> Spots:
    if network is None or not tissue.has_detail:
        return spots
    spots = worth_a_look(spots)
    return Spots.judged(spots, network.logits(detail_features(spots, tissue)))


def worth_a_look(spots: Spots) -> Spots:
    return spots[np.flatnonzero(np.maximum(*spots.log_odds.T) > _LEAST_LOG_ODDS)]


def detail_features(spots: Spots, tissue: Tissue) -> Array:
    """A patch of fine pixels, its grain, and what the working pixels showed."""
    step_x, step_y = (step * DETAIL_MM / WORKING_MM for step in tissue.step_px)
    noise = tissue.noise_at(spots.xy) / tissue.gain
    centres = tissue.to_stored(spots.xy)
    patches = np.empty((len(noise), PATCH_VALUES + 1), np.float32)
    write_close_ups(tissue.image.pixels, centres, step_x, step_y, noise, patches)
    # One patch's grain is a rough measure, so the image's own stands beside it.
    grain = patches[:, -1:]
    typical = np.full_like(grain, quantile(grain[:, 0], 0.5) if len(grain) else 0)
    seen = [np.arcsinh(spots.log_odds / 2), np.log1p(spots.heights) - 1]
    return np.hstack([patches, typical, *seen, 2 * tissue.surroundings_at(spots.xy)])
