"""Before and after, on patients who had no say in either."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from microcalc.detection import Trace
from microcalc.detection.prepare import prepare
from microcalc.errors import MicrocalcError
from microcalc.evaluation import Estimate, Froc, ImageScores, match_proposals
from microcalc.evaluation.resampling import RESAMPLES, estimate, unless_flat, widen
from microcalc.evaluation.significance import paired_test
from microcalc.models import Calibration, Model
from microcalc.models.calibration import DEFAULT_RATE
from microcalc.records import DEFAULT_MIN_SCORE, Array
from microcalc.training.folds import Fold, cross_calibrated
from microcalc.training.sources import Source, in_parallel, unseen

COMPARISON = "comparison.md"

_SIGNIFICANT = 0.05


class Change(NamedTuple):
    """One figure under both models. `p` is from a paired test by patient."""

    name: str
    before: Estimate
    after: Estimate
    is_better: bool
    p: float
    form: str
    """The format of its numbers."""

    def __str__(self) -> str:
        before, after = (_with_interval(each, self.form) for each in (self.before, self.after))
        told = "Better" if self.is_better else "Worse"
        verdict = told if self.p < _SIGNIFICANT else "No clear difference"
        return f"- {self.name}: {before} before, {after} after. {verdict} (p = {self.p:.3f})."


def compare(before: Model, folds: list[Fold], kept: Calibration | None, retrained: bool) -> str:
    """A few sentences on how each fold's model does beside an earlier one, on its left-out images.

    Args:
        before: The earlier model. The patients that it has seen are not counted.
        folds: The new models. Each is calibrated on the other folds, as the final model was on all.
        kept: The calibration that they take instead, if the final model did.
        retrained: Whether their networks differ from its, and not just their scores.

    Example:
        print(compare(load_model(), folds, kept=None, retrained=True))
    """
    if kept:
        folds = [fold._replace(model=replace(fold.model, calibration=kept)) for fold in folds]
    else:
        try:
            folds = cross_calibrated(folds)
        except MicrocalcError:  # Part of the normal images gave too few marks.
            folds = []
    pairs = [
        pair
        for fold in folds
        for pair in in_parallel(
            partial(_scores, models=(before, fold.model)),
            (s for s in unseen(fold.left_out, before) if s.case.kind in ("normal", "cluster")),
        )
    ]
    if len({old.patient for old, _ in pairs}) < 2:
        return (
            f"Before and after cannot be compared: too few patients are new to the model "
            f"{before.name} and could be left out.\n"
        )
    return verdict([old for old, _ in pairs], [new for _, new in pairs], before.name, retrained)


def verdict(
    before: Sequence[ImageScores], after: Sequence[ImageScores], name: str, retrained: bool
) -> str:
    """`compare`, from the scores of the same images under the model `name` and after it."""
    old, new = Froc(before), Froc(after)
    changes = _at_the_default_threshold(old, new)
    changes += [_at_the_same_rate(old, new)] if retrained else []
    changes = [change for change in changes if not np.isnan(change.before.value)]
    lines = [
        f"The model {name} (before) and the new one (after), on {old.patients} patients left out.",
        f"Normal images: {old.images}. Located clusters: {len(old.cluster_scores)}.",
        "Brackets hold 95 % intervals from resampling patients.",
        "",
        *map(str, changes),
    ]
    if not any(change.p < _SIGNIFICANT for change in changes):
        lines += ["", "These data cannot tell the two apart."]
    if not len(old.cluster_scores):
        lines += ["", "With no located cluster, they say nothing on how many clusters are found."]
    return "\n".join(lines) + "\n"


def _scores(source: Source, models: Sequence[Model]) -> list[ImageScores]:
    case, tissue, scores = source.case, prepare(source.read()), []
    for model in models:
        marks = Trace(tissue, model).clusters
        found = match_proposals(marks, case.clusters, tissue.image.spacing).cluster_scores
        false = [mark.score for mark in marks] if case.kind == "normal" else None
        scores.append(ImageScores(source.patient, found, false))
    return scores


def _at_the_default_threshold(before: Froc, after: Froc) -> list[Change]:
    before, after = (Froc(map(_marked, curve.image_scores)) for curve in (before, after))
    rate_p, found_p = paired_test(before, after, _shortfalls)
    nearer, more = _shortfalls(after) < _shortfalls(before)
    (old_rate, old_found), (new_rate, new_found) = _estimates(before), _estimates(after)
    name = f"False marks per normal image, where {DEFAULT_RATE} is meant"
    return [
        Change(name, old_rate, new_rate, nearer, rate_p, ".2f"),
        Change("Clusters marked", old_found, new_found, more, found_p, ".0%"),
    ]


def _marked(image: ImageScores) -> ImageScores:
    """Only what reaches the default threshold, as the paired test sees ranks and not scores."""

    def cut(scores: ArrayLike) -> Array:
        return np.where(np.greater_equal(scores, DEFAULT_MIN_SCORE), scores, -np.inf)

    false = None if image.false_marks is None else cut(image.false_marks)
    return ImageScores(image.patient, cut(image.clusters), false)


def _shortfalls(marked: Froc, weights: Array | None = None) -> Array:
    rate, found = marked.at(-np.inf, weights)
    return np.array([abs(rate - DEFAULT_RATE), 1 - found])


def _estimates(marked: Froc) -> tuple[Estimate, Estimate]:
    rate, found = estimate(lambda w: np.array(marked.at(-np.inf, w)), marked.patients, RESAMPLES, 0)
    return unless_flat(rate), widen(found, marked.patients_with_clusters)


def _at_the_same_rate(before: Froc, after: Froc) -> Change:
    """A lower threshold marks more clusters too; only better networks gain here."""
    (old,), (new,) = (curve.intervals([DEFAULT_RATE]) for curve in (before, after))
    (p,) = paired_test(before, after, lambda froc, w: froc.sensitivity([DEFAULT_RATE], w))
    name = f"Clusters found when each is held to {DEFAULT_RATE} false marks"
    return Change(name, old, new, new.value > old.value, p, ".0%")


def _with_interval(figure: Estimate, form: str) -> str:
    value, low, high = (format(number, form) for number in figure)
    return f"{value} ({'too few for an interval' if np.isnan(figure.low) else f'{low} to {high}'})"
