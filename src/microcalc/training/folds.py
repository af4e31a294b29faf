"""Cross-validation: every image scored by a model that has seen nothing of its patient."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from microcalc.detection import detect
from microcalc.errors import MicrocalcError
from microcalc.models import Model
from microcalc.results import Input, Outcome, Record, Run, export
from microcalc.training.sources import Source, deal, in_parallel

log = logging.getLogger("microcalc")


def split(sources: Sequence[Source], folds: int, seed: int) -> list[list[Source]]:
    if nameless := [source.case.image for source in sources if not source.case.patient]:
        raise MicrocalcError(
            f"folds are split by patient, but {nameless[0]} has none; fill in the patient column"
        )
    patients = len({source.patient for source in sources})
    if not 2 <= folds <= patients:
        raise MicrocalcError(f"folds must be from 2 to the number of patients, {patients}")
    return deal(sources, folds, np.random.default_rng(seed))


def cross_validate(
    parts: list[list[Source]], make: Callable[[list[Source], str], Model], results: Path
) -> None:
    """Have a model made from all but each part, and write its findings on that part."""
    outcomes, kinds = [], set()
    for number, part in enumerate(parts, 1):
        log.info("Fold %d of %d", number, len(parts))
        rest = [source for other in parts if other is not part for source in other]
        model = make(rest, f"model-{number}")
        outcomes += in_parallel(partial(_outcome, model), part)
        kinds |= set(model.calibration.kinds)
    root = Path(os.path.commonpath([outcome.input.path.parent for outcome in outcomes]))
    run = Run(root, f"{len(parts)} folds", calibrated_on=tuple(sorted(kinds)), min_score=0)
    with Record.create(results, run) as record:
        for outcome in outcomes:
            record.add(outcome)
        export(record)


def _outcome(model: Model, source: Source) -> Outcome:
    case, image = source.case, source.read()
    given = Input(case.image.absolute(), None, case.spacing_mm, case.invert, patient=source.patient)
    return Outcome.analysed(given, image, detect(image, model))
