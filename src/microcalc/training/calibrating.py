"""Scores fitted to the false marks on normal images that a model has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from microcalc.detection import trace
from microcalc.models import Calibration, Model
from microcalc.records import Array, Kind
from microcalc.training.sources import Source, in_parallel, unseen

FEWEST_NORMALS = 20


class FalseMarks(NamedTuple):
    """The proposals in one normal image."""

    evidence: Array
    kind: Kind


def new_normals(sources: Sequence[Source], model: Model | None) -> list[Source]:
    return [source for source in unseen(sources, model) if source.case.kind == "normal"]


def false_marks(model: Model, sources: Sequence[Source]) -> list[FalseMarks]:
    def in_one(source: Source) -> FalseMarks:
        return FalseMarks(trace(source.read(), model).proposals.evidence, source.kind)

    return in_parallel(in_one, new_normals(sources, model))


def calibrated(model: Model, images: Sequence[FalseMarks]) -> Model:
    evidence = np.concatenate([np.empty(0), *(image.evidence for image in images)])
    kinds = tuple(sorted({image.kind for image in images}))
    return replace(model, calibration=Calibration.fit(evidence, len(images), kinds))
