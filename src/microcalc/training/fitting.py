"""From labelled images to a calibrated model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from microcalc import ammlp
from microcalc.ammlp import Perceptron
from microcalc.detection import trace
from microcalc.errors import MicrocalcError
from microcalc.models import Calibration, Model
from microcalc.records import Array
from microcalc.training.config import Config, Lesson
from microcalc.training.examples import context_examples, detail_examples, spot_examples
from microcalc.training.scenes import Examples, backgrounds, labelled_examples, planted_examples
from microcalc.training.sources import Source, in_parallel, keep_back

log = logging.getLogger("microcalc")

_SPOT_CLASSES = 3
_REAL_SHARE, _MOST_REPEATS = 0.1, 8


def fit(sources: Sequence[Source], config: Config, seed: int, start: Model | None = None) -> Model:
    """Train the networks in the detector's order, each on what those before it let through."""
    split, first, second, third = np.random.default_rng(seed).spawn(4)
    fresh = unseen(sources, start)
    _, normals = keep_back(fresh, config.calibration_share, split)
    sources = [s for s in sources if s.patient not in {normal.patient for normal in normals}]
    stages = start.stages if start else config.stages
    digital_share = config.digital_share
    tissue = backgrounds(sources)
    labelled = [s for s in sources if config.real_labels and (s.case.clusters or s.case.rejected)]
    planted = partial(planted_examples, tissue, planting=config.planting)

    log.info("Training the spot classifier")
    extract = partial(spot_examples, stages)
    examples = planted(extract, config.classifier.scenes, digital_share=digital_share, rng=first)
    network = _learn(
        examples, config.classifier, _SPOT_CLASSES, first, getattr(start, "classifier", None)
    )
    model = Model(stages, network)

    if config.detail.scenes:
        log.info("Training the detail network")
        extract = partial(detail_examples, model)
        examples = planted(extract, config.detail.scenes, digital_share=1, rng=second)
        network = _learn(
            examples, config.detail, _SPOT_CLASSES, second, getattr(start, "detail", None)
        )
        model = replace(model, detail=network)

    if config.context.scenes:
        log.info("Training the context network")
        extract = partial(context_examples, model)
        examples = planted(extract, config.context.scenes, digital_share=digital_share, rng=third)
        examples += _repeated(labelled_examples(labelled, extract, third), examples)
        network = _learn(examples, config.context, 1, third, getattr(start, "context", None))
        model = replace(model, context=network)

    seen = {source.pixel_hash for source in tissue + labelled} | (start.seen if start else set())
    return calibrate(replace(model, seen=frozenset(seen)), normals)


def calibrate(model: Model, sources: Sequence[Source]) -> Model:
    """The model with scores fitted to the normal images, of patients that it has not seen."""
    normals = [source for source in unseen(sources, model) if source.case.kind == "normal"]
    if not normals:
        raise MicrocalcError("calibration needs normal images of patients the model has not seen")
    log.info("Calibrating on %d normal images", len(normals))

    def evidence(source: Source) -> Array:
        return trace(source.read(), model).proposals.evidence

    kinds = tuple(sorted({source.kind for source in normals}))
    calibration = Calibration.fit(
        np.concatenate(in_parallel(evidence, normals)), len(normals), kinds
    )
    seen = model.seen | {source.pixel_hash for source in normals}
    return replace(model, calibration=calibration, seen=seen)


def unseen(sources: Sequence[Source], model: Model | None) -> list[Source]:
    """The images of the patients of whom the model has seen nothing."""
    known = {source.patient for source in sources if model and source.pixel_hash in model.seen}
    return [source for source in sources if source.patient not in known]


def _repeated(real: list[Examples], planted: list[Examples]) -> list[Examples]:
    """A few real labels are shown several times, or the planted ones would drown them."""
    few, many = (sum(len(labels) for _, labels in examples) for examples in (real, planted))
    return real * int(np.clip(_REAL_SHARE * many / max(few, 1), 1, _MOST_REPEATS))


def _learn(
    examples: list[Examples], lesson: Lesson, outputs: int, rng: Generator, start: Perceptron | None
) -> Perceptron:
    if not any(labels.any() for _, labels in examples):
        raise MicrocalcError("no planted cluster was among the examples; ask for more scenes")
    patterns, labels = (np.concatenate(part) for part in zip(*examples, strict=True))
    examples.clear()
    log.debug("%s patterns, by class %s", patterns.shape, np.bincount(labels))
    start = start or Perceptron.random((patterns.shape[1], *lesson.ammlp.hidden, outputs), rng)
    return ammlp.train(patterns, labels, lesson.ammlp, rng, start)
