"""Scores fitted to the false marks on normal images that a model has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from microcalc.detection import Trace
from microcalc.detection.prepare import prepare
from microcalc.models import Calibration, Model, Scale
from microcalc.records import Array
from microcalc.training.sources import Source, in_parallel, unseen

FEWEST_NORMALS = 20
_FEWEST_OF_A_SIZE = 6


class FalseMarks(NamedTuple):
    """The proposals in one normal image."""

    source: Source
    evidence: Array


def new_normals(sources: Sequence[Source], model: Model | None) -> list[Source]:
    return [source for source in unseen(sources, model) if source.case.kind == "normal"]


def false_marks(model: Model, sources: Sequence[Source]) -> list[FalseMarks]:
    def in_one(source: Source) -> FalseMarks:
        return FalseMarks(source, Trace(prepare(source.read()), model).proposals.evidence)

    return in_parallel(in_one, new_normals(sources, model))


def calibrated(model: Model, images: Sequence[FalseMarks]) -> Model:
    """Coarse and fine pixels are fitted apart.

    A size with too few images keeps the model's own scale or, if it has none, takes the other's.
    """
    sizes = {
        "coarse": [image for image in images if not image.source.has_detail],
        "fine": [image for image in images if image.source.has_detail],
    }
    most = max(sizes, key=lambda size: len(sizes[size]))
    scales, kinds = {most: _scale(sizes[most])}, {image.source.kind for image in sizes.pop(most)}
    for size, rest in sizes.items():
        own: Scale = getattr(model.calibration, size)
        if len(rest) >= _FEWEST_OF_A_SIZE:
            scales[size] = _scale(rest)
            kinds |= {image.source.kind for image in rest}
        else:
            borrowed = scales[most].model_copy(update={"normal_images": 0})
            scales[size] = own if own.normal_images else borrowed
    return replace(model, calibration=Calibration(**scales, kinds=tuple(sorted(kinds))))


def _scale(images: Sequence[FalseMarks]) -> Scale:
    evidence = np.concatenate([np.empty(0), *(image.evidence for image in images)])
    return Scale.fit(evidence, len(images))
