"""From labelled images to trained networks."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from microcalc import ammlp
from microcalc.ammlp import Perceptron
from microcalc.errors import MicrocalcError
from microcalc.models import Model
from microcalc.training.config import Config, Lesson
from microcalc.training.examples import context_examples, detail_examples, spot_examples
from microcalc.training.scenes import Examples, backgrounds, labelled_examples, planted_examples
from microcalc.training.sources import Source

log = logging.getLogger("microcalc")

_SPOT_CLASSES = 3
_REAL_SHARE, _MOST_REPEATS = 0.1, 8


def fit(sources: Sequence[Source], config: Config, seed: int, start: Model | None = None) -> Model:
    """Train the networks in the detector's order, each on what those before it let through."""
    first, second, third = np.random.default_rng(seed).spawn(3)
    tissue = backgrounds(sources)
    if not tissue:
        raise MicrocalcError("training needs normal images of at least two patients, to plant in")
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

    return replace(model, seen=model.seen | {source.pixel_hash for source in tissue + labelled})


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
    start = start or Perceptron.random((patterns.shape[1], *lesson.ammlp.hidden, outputs), rng)
    return ammlp.train(patterns, labels, lesson.ammlp, rng, start)
