"""Stage 8: the picture network judges the proposals that matter, beside the context network."""

from dataclasses import replace

import numpy as np

from microcalc.ammlp import Perceptron
from microcalc.detection.group import Proposals
from microcalc.detection.maps import Maps, maps_around, pooled
from microcalc.detection.prepare import Tissue
from microcalc.models import Model
from microcalc.records import Array

_MIMIC_PROBABILITY, _MIMIC_HEIGHT = 0.7, 9
_LUMP_HEIGHT, _LUMP_BULK = 35, 14
"""Bulk is a spot's 5 x 5 mean over the noise. Dust has the height, and a ligament the bulk."""


def map_proposals(proposals: Proposals, tissue: Tissue, model: Model, *also: Array) -> Maps | None:
    """The maps around the proposals that stand a chance, whatever else is bright, and `also`."""
    if model.picture is None:
        return None
    settings, spots = model.stages.examination, proposals.spots
    likely = proposals.evidence >= np.log(settings.min_probability / (1 - settings.min_probability))
    likely[np.argsort(-proposals.evidence)[: settings.fewest]] = True
    height, _, bulk, _ = spots.heights.T
    mimic = (spots.probabilities[:, 1] > _MIMIC_PROBABILITY) & (height > _MIMIC_HEIGHT)
    bright = mimic | ((height > _LUMP_HEIGHT) & (bulk > _LUMP_BULK))
    places = np.vstack([proposals.centres[likely], spots.xy[bright], *also])
    return maps_around(places, tissue, model.picture)


def examine(
    proposals: Proposals, tissue: Tissue, maps: Maps | None, join: Perceptron | None
) -> Proposals:
    """The proposals that the picture network saw, with both networks' evidence joined."""
    if maps is None:
        return proposals
    seen = maps.seen(proposals)
    features = join_features(seen, tissue, maps)
    evidence = join.logits(features)[:, 0] if join else features[:, :2].mean(axis=1)
    return replace(seen, evidence=evidence)


def join_features(proposals: Proposals, tissue: Tissue, maps: Maps) -> Array:
    """The two networks' log-odds and a 1; then the same times what shifts the trust between them.

    That is whether the pixels are fine, and how likely a foreign object lies there.
    """
    picture, foreign = (pooled(each, proposals.centres) for each in (maps.cluster, maps.foreign))
    plain = np.column_stack([proposals.evidence, picture, np.ones_like(picture)])
    return np.hstack([plain, plain * tissue.has_detail, plain / (1 + np.exp(-foreign[:, None]))])
