"""Stage 7: the context network weighs each proposal's spots together, and their surroundings."""

import math
from dataclasses import replace

import numpy as np

from microcalc.ammlp import Perceptron
from microcalc.detection.breast.mask import CELL_MM
from microcalc.detection.features.patterns import patterns
from microcalc.detection.group import REACH_MM, Proposals
from microcalc.detection.prepare import Tissue
from microcalc.records import Array

# A crop says little of how speckled an image is, so it is pooled with an ordinary piece of film.
_USUAL_SPECKS, _USUAL_CM2 = 3, 10


def confirm(proposals: Proposals, tissue: Tissue, network: Perceptron | None) -> Proposals:
    if network is None:
        return proposals
    return replace(proposals, evidence=network.logits(context_features(proposals, tissue))[:, 0])


def context_features(proposals: Proposals, tissue: Tissue) -> Array:
    """One row a proposal. Only distances enter it, so it is the same in a mirrored image."""
    spots, centres = proposals.spots, proposals.centres
    pattern = patterns(
        centres, spots.xy, spots.log_odds, spots.probabilities, spots.heights, REACH_MM
    )
    # Among lone specks all over a film, a few fall together by chance.
    area_cm2 = np.count_nonzero(tissue.cells) * CELL_MM**2 / 100
    speckle = math.log((proposals.speckle + _USUAL_SPECKS) / (area_cm2 + _USUAL_CM2)) + 1
    whole = np.full((len(centres), 2), (speckle, tissue.has_detail), np.float32)
    return np.hstack([pattern, 2 * tissue.surroundings_at(centres), whole])
