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
_FEWEST_NORMALS = 20
_REAL_SHARE, _MOST_REPEATS = 0.1, 8


def fit(sources: Sequence[Source], config: Config, seed: int, start: Model | None = None) -> Model:
    """Train the networks in the detector's order, each on what those before it let through."""
    split, first, second, third = np.random.default_rng(seed).spawn(4)
    normals = _calibration_images(sources, config, split, start)
    kept_back = {source.patient for source in normals}
    sources = [source for source in sources if source.patient not in kept_back]
    tissue = backgrounds(sources)
    if not tissue:
        raise MicrocalcError("training needs normal images to plant clusters in")
    labelled = [s for s in sources if config.real_labels and (s.case.clusters or s.case.rejected)]
    planted = partial(planted_examples, tissue, planting=config.planting)
    digital_share, model = config.digital_share, start

    if model is None or config.classifier.scenes:
        log.info("Training the spot classifier")
        extract = partial(spot_examples, model.stages if model else config.stages)
        examples = planted(
            extract, config.classifier.scenes, digital_share=digital_share, rng=first
        )
        before = model.classifier if model else None
        network = _learn(examples, config.classifier, _SPOT_CLASSES, first, before)
        model = replace(model, classifier=network) if model else Model(config.stages, network)

    if config.detail.scenes:
        log.info("Training the detail network")
        extract = partial(detail_examples, model)
        examples = planted(extract, config.detail.scenes, digital_share=1, rng=second)
        network = _learn(examples, config.detail, _SPOT_CLASSES, second, model.detail)
        model = replace(model, detail=network)

    if config.context.scenes:
        log.info("Training the context network")
        extract = partial(context_examples, model)
        examples = planted(extract, config.context.scenes, digital_share=digital_share, rng=third)
        examples += _repeated(labelled_examples(labelled, extract, third), examples)
        model = replace(model, context=_learn(examples, config.context, 1, third, model.context))

    model = replace(model, seen=model.seen | {source.pixel_hash for source in tissue + labelled})
    return calibrate(model, normals) if normals else model


def _calibration_images(
    sources: Sequence[Source], config: Config, rng: Generator, start: Model | None
) -> list[Source]:
    normals = keep_back(unseen(sources, start), config.calibration_share, rng)
    if start and len(normals) < _FEWEST_NORMALS:
        log.warning("Too few new normal images to calibrate on; keeping the starting model's scale")
        return []
    if not normals:
        raise MicrocalcError(
            "training needs normal images of at least two patients, to learn from and calibrate on"
        )
    if len(normals) < _FEWEST_NORMALS:
        log.warning("Only %d normal images to calibrate on: the scores will be rough", len(normals))
    return normals


def recalibrated(model: Model, sources: Sequence[Source]) -> Model:
    """The model with scores fitted to the normal images of patients that it has not seen."""
    normals = [source for source in unseen(sources, model) if source.case.kind == "normal"]
    if len(normals) < _FEWEST_NORMALS:
        raise MicrocalcError(
            f"recalibrating needs at least {_FEWEST_NORMALS} normal images of patients that the "
            f"model has not seen; the table has {len(normals)}"
        )
    return calibrate(model, normals)


def calibrate(model: Model, normals: Sequence[Source]) -> Model:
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
