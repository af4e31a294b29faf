"""The one detector."""

import os
from dataclasses import dataclass

from microcalc.detection.checks import check_image
from microcalc.detection.classify import Spots, classify
from microcalc.detection.confirm import confirm
from microcalc.detection.describe import describe
from microcalc.detection.enhance import enhance
from microcalc.detection.group import Proposals, group
from microcalc.detection.prepare import Tissue, prepare
from microcalc.detection.refine import refine
from microcalc.detection.segment import Candidates, segment
from microcalc.models import Model, load_model
from microcalc.records import DEFAULT_MIN_SCORE, Array, Cluster, Findings, Mammogram


@dataclass(frozen=True)
class Trace:
    """Each stage's output. Until `clusters`, positions are working pixels of `tissue`."""

    tissue: Tissue
    enhanced: Array
    candidates: Candidates
    spots: Spots
    proposals: Proposals
    clusters: tuple[Cluster, ...]


def trace(image: Mammogram, model: Model | str | os.PathLike[str] = "default") -> Trace:
    """Run the detector, and keep what every stage made."""
    tissue, loaded = prepare(image), load_model(model)
    check_image(tissue, lambda some: _run(some, loaded).clusters)
    return _run(tissue, loaded)


def _run(tissue: Tissue, model: Model) -> Trace:
    enhanced = enhance(tissue, model.stages.enhancement)
    candidates = segment(enhanced, tissue, model.stages.segmentation)
    spots = classify(candidates, tissue, model.stages.classification, model.classifier)
    spots = refine(spots, tissue, model.detail)
    proposals = confirm(group(spots, model.stages.grouping), tissue, model.context)
    clusters = describe(proposals, tissue, model.calibration)
    return Trace(tissue, enhanced, candidates, spots, proposals, clusters)


def detect(
    image: Mammogram,
    model: Model | str | os.PathLike[str] = "default",
    min_score: float = DEFAULT_MIN_SCORE,
) -> Findings:
    """Find the clusters of microcalcifications. Raises `Refusal` if the image shows no tissue."""
    return Findings(trace(image, model).clusters, min_score)
