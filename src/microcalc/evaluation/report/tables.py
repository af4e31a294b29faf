"""The report's CSV tables."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from microcalc.datasets.tables import write_table
from microcalc.datasets.truth import partly_reviewed
from microcalc.evaluation.evaluating import Evaluation
from microcalc.records import Array

Rows = Iterator[list[object]]


def write_tables(evaluation: Evaluation, folder: Path) -> None:
    tables = {
        "figures": ("scope detector measure group rate size value low high p_value", _figures),
        "outcomes": ("image detector outcome x_px y_px radius_px score trained_on", _outcomes),
        "left_out": ("image detector from reason", _left_out),
        "froc": ("scope detector min_score false_marks sensitivity", _frocs),
        "roc": ("scope detector unit min_score false_positive_rate sensitivity", _rocs),
    }
    of_singles = {
        "calcification_outcomes": (
            "image detector outcome x_px y_px score dice trained_on",
            _calcification_outcomes,
        ),
        "calcification_froc": (
            "scope detector min_score false_calcifications sensitivity",
            _calcification_frocs,
        ),
    }
    for name in of_singles:
        (folder / f"{name}.csv").unlink(missing_ok=True)
    if evaluation.everything.calcification_frocs:
        tables |= of_singles
    for name, (columns, rows) in tables.items():
        write_table(folder / f"{name}.csv", columns.split(), rows(evaluation))


def _number(value: float) -> float | None:
    return round(value, 6) if math.isfinite(value) else None


def _figures(evaluation: Evaluation) -> Rows:
    for scope, figures in evaluation.scopes.items():
        for row in figures.rows:
            about = row.detector, row.measure, row.group, row.rate, row.size
            yield [scope, *about, *map(_number, (*row.estimate, row.p_value))]


def _outcomes(evaluation: Evaluation) -> Rows:
    thresholds = [evaluation.protocol.threshold(folder) for folder in evaluation.results]
    for image in evaluation.everything.images:
        trained_on = "yes" if image.trained_on else "no"
        each = zip(
            evaluation.everything.detectors, image.marked, image.matches, thresholds, strict=True
        )
        for detector, marked, found, threshold in each:
            start = marked.name, detector
            for true, score in zip(image.case.clusters, found.cluster_scores.tolist(), strict=True):
                best = score if math.isfinite(score) else None
                outcome = "miss" if best is None or best < threshold else "hit"
                yield [*start, outcome, true.x_px, true.y_px, true.radius_px, best, trained_on]
            if image.counted:
                false = marked.marks[~found.hits & (marked.marks[:, 2] >= threshold)]
                for x_px, y_px, score in false.tolist():
                    place = round(x_px, 2), round(y_px, 2), None
                    yield [*start, "false_mark", *place, score, trained_on]


def _calcification_outcomes(evaluation: Evaluation) -> Rows:
    for image in evaluation.everything.images:
        trained_on = "yes" if image.trained_on else "no"
        each = zip(evaluation.everything.detectors, image.marked, image.singles, strict=False)
        for detector, marked, specks in each:
            start, found = (marked.name, detector), specks.reports
            scores, dice = found.true_scores.tolist(), found.true_dice.tolist()
            for true, score, overlap in zip(image.case.calcifications, scores, dice, strict=True):
                outcome = "hit" if math.isfinite(score) else "miss"
                numbers = map(_number, (true.x_px, true.y_px, score, overlap))
                yield [*start, outcome, *numbers, trained_on]
            for speck in found.false_calcifications.tolist() if image.breast_cm2 else ():
                yield [*start, "false_calcification", *map(_number, speck), None, trained_on]


def _left_out(evaluation: Evaluation) -> Rows:
    for case in evaluation.absent:
        yield [case.image, None, "all figures", "not in the results"]
    for image in evaluation.everything.images:
        for detector, marked in zip(evaluation.everything.detectors, image.marked, strict=True):
            if marked.status != "analysed":
                reason = f"{marked.status}: {marked.reason}".removesuffix(": ")
                yield [marked.name, detector, "false marks and ROC", reason]
        name = image.marked[0].name
        if partly_reviewed(image.case):
            yield [name, None, "false marks", "only partly reviewed"]
        if image.unmeasured:
            yield [name, None, "false calcifications", image.unmeasured]
        if evaluation.everything.calcification_frocs and not image.singles:
            yield [name, None, "single calcifications", "the truth lists none, nor calls it normal"]
        if image.exam is None:
            yield [name, None, "ROC per exam", "another view of its exam is missing"]
        if image.trained_on:
            yield [name, None, "headline", "a model learnt from this patient"]


def _frocs(evaluation: Evaluation) -> Rows:
    for scope, figures in evaluation.scopes.items():
        for detector, froc in zip(figures.detectors, figures.frocs, strict=True):
            yield from _corners([scope, detector], *froc.curve())


def _calcification_frocs(evaluation: Evaluation) -> Rows:
    for scope, figures in evaluation.scopes.items():
        for detector, froc in zip(figures.detectors, figures.calcification_frocs, strict=False):
            yield from _corners([scope, detector], *froc.curve())


def _rocs(evaluation: Evaluation) -> Rows:
    for scope, figures in evaluation.scopes.items():
        for unit, rocs in figures.rocs.items():
            for detector, roc in zip(figures.detectors, rocs, strict=True):
                yield from _corners([scope, detector, unit], *roc.curve())


def _corners(start: list[object], scores: Array, false: Array, true: Array) -> Rows:
    """The points of a curve, less those within a level stretch."""
    kept = (np.diff(true, prepend=-1) != 0) | (np.diff(true, append=-1) != 0)
    for score, *rates in np.c_[scores, false, true][kept].tolist():
        yield [*start, score if math.isfinite(score) else None, *map(_number, rates)]
