"""Cross-validation: every image scored by a model that has seen nothing of its patient."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from microcalc.detection import Trace
from microcalc.detection.prepare import prepare
from microcalc.errors import MicrocalcError
from microcalc.models import Model
from microcalc.results import Input, Outcome, Record, Run, export
from microcalc.training.calibrating import FalseMarks, calibrated, false_marks
from microcalc.training.sources import Source, in_parallel, split_by_patient


def split(sources: Sequence[Source], folds: int, seed: int) -> list[list[Source]]:
    """The `sources` in so many `folds` of whole patients, all of whom the table must name.

    Example:
        first, second, third = split(sources, folds=3, seed=0)
    """
    if nameless := [source.case.image for source in sources if not source.case.patient]:
        raise MicrocalcError(
            f"folds are split by patient, but {nameless[0]} has none; fill in the patient column"
        )
    patients = len({source.patient for source in sources})
    if not 2 <= folds <= patients:
        raise MicrocalcError(f"folds must be from 2 to the number of patients, {patients}")
    return split_by_patient(sources, folds, np.random.default_rng(seed))


class Fold(NamedTuple):
    """A model, the images that it did not learn from, and its marks on the normal ones."""

    model: Model
    left_out: list[Source]
    false_marks: list[FalseMarks]

    @classmethod
    def of(cls, model: Model, left_out: list[Source]) -> Self:
        """The fold, with its false marks found by running the `model` on the `left_out` images."""
        return cls(model, left_out, false_marks(model, left_out))


def pooled(folds: Iterable[Fold]) -> list[FalseMarks]:
    """All the folds' false marks, as if they were one model's.

    Models of one recipe differ far less in their false marks than sets of patients do.
    """
    return [image for fold in folds for image in fold.false_marks]


def cross_calibrated(folds: list[Fold]) -> list[Fold]:
    """Each model calibrated on the other folds, so that its images have no say in their scores."""
    return [
        fold._replace(model=calibrated(fold.model, pooled(f for f in folds if f is not fold)))
        for fold in folds
    ]


def write_results(folds: list[Fold], results: Path) -> None:
    """Make the results folder `results`, of each fold's findings on its left-out images."""
    outcomes = [o for f in folds for o in in_parallel(partial(_outcome, f.model), f.left_out)]
    kinds = {kind for fold in folds for kind in fold.model.calibration.kinds}
    root = Path(os.path.commonpath([outcome.input.path.parent for outcome in outcomes]))
    run = Run(root, f"{len(folds)} folds", calibrated_on=tuple(sorted(kinds)), min_score=0)
    with Record.create(results, run) as record:
        for outcome in outcomes:
            record.add(outcome)
        export(record)


def _outcome(model: Model, source: Source) -> Outcome:
    case, image = source.case, source.read()
    given = Input(case.image.absolute(), None, case.spacing_mm, case.invert, patient=source.patient)
    return Outcome.analysed(given, image, Trace(prepare(image), model).findings())
