"""From labelled images to trained networks."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from microcalc import ammlp
from microcalc.ammlp import Perceptron
from microcalc.detection import Trace
from microcalc.errors import MicrocalcError
from microcalc.models import Model
from microcalc.training.config import Config, PerceptronTraining
from microcalc.training.examples import (
    Examples,
    context_examples,
    detail_examples,
    reasoned_rejections,
    spot_examples,
)
from microcalc.training.scenes import Scene, backgrounds, labelled_examples, planted_examples
from microcalc.training.sources import Source
from microcalc.training.windows import Windows, picture_examples

log = logging.getLogger("microcalc")

Made = TypeVar("Made")

_SPOT_CLASSES = 3
_REAL_SHARE, _MOST_REPEATS = 0.1, 8


def fit(sources: Sequence[Source], config: Config, seed: int, start: Model | None = None) -> Model:
    """Train the networks in the detector's order, each on what those before it let through."""
    first, second, third, fourth = np.random.default_rng(seed).spawn(4)
    tissue = backgrounds(sources)
    labelled = [s for s in sources if config.real_labels and (s.case.clusters or s.case.rejected)]
    reasoned = [s for s in labelled if reasoned_rejections(s.case)]
    planted = partial(planted_examples, tissue, planting=config.planting)
    digital_share, model = config.digital_share, start or Model(config.stages)

    if config.classifier.scenes or not model.classifier:
        log.info("Training the spot classifier")
        extract = _traced(spot_examples, model)
        examples = planted(
            extract, config.classifier.scenes, digital_share=digital_share, rng=first
        )
        examples += _repeated(labelled_examples(reasoned, extract, first), examples)
        network = _learn(examples, config.classifier, _SPOT_CLASSES, first, model.classifier)
        model = replace(model, classifier=network)

    if config.detail.scenes:
        log.info("Training the detail network")
        extract = _traced(detail_examples, model)
        examples = planted(extract, config.detail.scenes, digital_share=1, rng=second)
        fine = [source for source in reasoned if source.has_detail]
        examples += _repeated(labelled_examples(fine, extract, second), examples)
        network = _learn(examples, config.detail, _SPOT_CLASSES, second, model.detail)
        model = replace(model, detail=network)

    if config.context.scenes:
        log.info("Training the context network")
        both = _traced(partial(_proposal_examples, windows=config.picture.epochs > 0), model)
        made = planted(both, config.context.scenes, digital_share=digital_share, rng=third)
        examples = [patterns for patterns, _ in made]
        real = labelled_examples(labelled, _traced(context_examples, model), third)
        examples += _repeated(real, examples)
        model = replace(model, context=_learn(examples, config.context, 1, third, model.context))

        if config.picture.epochs:
            from microcalc.training.picture import train_picture

            log.info("Training the picture network")
            windows = [windows for _, windows in made if windows]
            model = replace(
                model, picture=train_picture(windows, config.picture, fourth, model.picture)
            )

    return replace(model, seen=model.seen | {source.pixel_hash for source in tissue + labelled})


def _traced(
    extract: Callable[[Trace, Scene, Generator], Made], model: Model
) -> Callable[[Scene, Generator], Made]:
    return lambda scene, rng: extract(Trace(scene.tissue, model), scene, rng)


def _proposal_examples(
    trace: Trace, scene: Scene, rng: Generator, windows: bool
) -> tuple[Examples, Windows | None]:
    """The two judges of proposals share their scenes, which take longest to make."""
    patterns = context_examples(trace, scene, rng)
    return patterns, picture_examples(trace, scene, rng.spawn(1)[0]) if windows else None


def _repeated(real: list[Examples], planted: list[Examples]) -> list[Examples]:
    """A few real labels are shown several times, or the planted ones would drown them."""
    few, many = (sum(len(labels) for _, labels in examples) for examples in (real, planted))
    return real * int(np.clip(_REAL_SHARE * many / max(few, 1), 1, _MOST_REPEATS))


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
