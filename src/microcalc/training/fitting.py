"""From labelled images to trained networks."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from microcalc import ammlp
from microcalc.ammlp import Perceptron
from microcalc.detection import Trace
from microcalc.errors import MicrocalcError
from microcalc.models import Model
from microcalc.models.picture import PictureNetwork
from microcalc.training.config import Config, PerceptronTraining
from microcalc.training.data import TrainingData
from microcalc.training.examples import Examples, context_examples, detail_examples, spot_examples
from microcalc.training.scenes import Scene
from microcalc.training.sources import Source
from microcalc.training.windows import picture_examples

log = logging.getLogger("microcalc")

Made = TypeVar("Made")

_SPOT_CLASSES = 3
_ROUNDS = (0, 0.4), (0.4, 1)


def fit(sources: Sequence[Source], config: Config, seed: int, start: Model | None = None) -> Model:
    """Train the picture network, and then the perceptrons in the detector's order.

    Each perceptron learns from what those before it let through, and from the real calcifications
    that the picture network has found.
    """
    first, second, third, fourth = np.random.default_rng(seed).spawn(4)
    model, data = start or Model(config.stages), TrainingData.of(sources, config)
    if config.trains_picture:
        model = replace(model, picture=_fit_picture(data, config, model, fourth))
    data = data.taught_by(model.picture)

    if config.classifier.scenes or not model.classifier:
        log.info("Training the spot classifier")
        examples = data.patterns(_traced(spot_examples, model), config.classifier.scenes, first)
        network = _learn(examples, config.classifier, _SPOT_CLASSES, first, model.classifier)
        model = replace(model, classifier=network)

    if config.detail.scenes:
        log.info("Training the detail network")
        fine = replace(data, digital_share=1)
        examples = fine.patterns(_traced(detail_examples, model), config.detail.scenes, second)
        network = _learn(examples, config.detail, _SPOT_CLASSES, second, model.detail)
        model = replace(model, detail=network)

    if config.context.scenes:
        log.info("Training the context network")
        examples = data.patterns(_traced(context_examples, model), config.context.scenes, third)
        model = replace(model, context=_learn(examples, config.context, 1, third, model.context))

    return replace(model, seen=model.seen | data.pixel_hashes)


def _fit_picture(
    data: TrainingData, config: Config, model: Model, rng: Generator
) -> PictureNetwork:
    """In two rounds. The second learns from the first's real calcifications and its mistakes."""
    from microcalc.training.picture import Trainer

    trainer, network = Trainer(config.picture, rng, model.picture), model.picture
    for number, (first, last) in enumerate(_ROUNDS, 1):
        log.info("Training the picture network, round %d of %d", number, len(_ROUNDS))
        extract = _traced(picture_examples, replace(model, picture=network))
        scenes = math.ceil(config.context.scenes * (last - first))
        network = trainer.train(data.taught_by(network).windows(extract, scenes, rng), first, last)
    assert network
    return network


def _traced(
    extract: Callable[[Trace, Scene, Generator], Made], model: Model
) -> Callable[[Scene, Generator], Made]:
    return lambda scene, rng: extract(Trace(scene.tissue, model), scene, rng)


def _learn(
    examples: list[Examples],
    training: PerceptronTraining,
    outputs: int,
    rng: Generator,
    start: Perceptron | None,
) -> Perceptron:
    if not any(labels.any() for _, labels in examples):
        raise MicrocalcError("no planted cluster was among the examples; ask for more scenes")
    patterns, labels = (np.concatenate(part) for part in zip(*examples, strict=True))
    examples.clear()
    start = start or Perceptron.random((patterns.shape[1], *training.ammlp.hidden, outputs), rng)
    return ammlp.train(patterns, labels, training.ammlp, rng, start)
