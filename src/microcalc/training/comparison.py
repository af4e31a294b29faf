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
from microcalc.evaluation.resampling import RESAMPLES, draw_patients, estimate, unless_flat, widen
from microcalc.evaluation.significance import paired_test
from microcalc.models import Calibration, Model
from microcalc.models.calibration import DEFAULT_RATE
from microcalc.records import DEFAULT_MIN_SCORE, Array
from microcalc.training.folds import Fold, cross_calibrated
from microcalc.training.sources import Source, in_parallel, unseen

COMPARISON = "comparison.md"

_SIGNIFICANT = 0.05


class Change(NamedTuple):
    """One figure under both models.

    Attributes:
        is_better: Whether it is better after.
        p: The p-value, by patient, for one model being better than the other.
        form: The format of its numbers.
        has_moved: Whether the two clearly differ, as rates either side of their aim may do though
            neither is better.
    """

    name: str
    before: Estimate
    after: Estimate
    is_better: bool
    p: float
    form: str
    has_moved: bool = False

    def __str__(self) -> str:
        before, after = (_with_interval(each, self.form) for each in (self.before, self.after))
        if self.p < _SIGNIFICANT:
            verdict = "Better" if self.is_better else "Worse"
        else:
            verdict = "Changed, but not clearly better" if self.has_moved else "No clear difference"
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
        unknown = "which is better" if any(c.has_moved for c in changes) else "the two apart"
        lines += ["", f"These data cannot tell {unknown}."]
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
    moved_p, found_p = paired_test(before, after, _rate_and_found)
    nearer, nearer_p = _nearer(before, after)
    (old_rate, old_found), (new_rate, new_found) = _estimates(before), _estimates(after)
    name = f"False marks per normal image, where {DEFAULT_RATE} is meant"
    more = new_found.value > old_found.value
    return [
        Change(
            name, old_rate, new_rate, nearer, max(moved_p, nearer_p), ".2f", moved_p < _SIGNIFICANT
        ),
        Change(_with_losses(before, after), old_found, new_found, more, found_p, ".0%"),
    ]


def _with_losses(before: Froc, after: Froc) -> str:
    """Clusters that are lost matter, even if they are too few for a test."""
    old, new = (
        np.isfinite(np.concatenate([image.clusters for image in curve.image_scores]))
        for curve in (before, after)
    )
    return f"Clusters marked ({np.sum(old & ~new)} lost, {np.sum(new & ~old)} gained)"


def _marked(image: ImageScores) -> ImageScores:
    """Only what reaches the default threshold, as the paired test sees ranks and not scores."""

    def cut(scores: ArrayLike) -> Array:
        return np.where(np.greater_equal(scores, DEFAULT_MIN_SCORE), scores, -np.inf)

    false = None if image.false_marks is None else cut(image.false_marks)
    return ImageScores(image.patient, cut(image.clusters), false)


def _rate_and_found(marked: Froc, weights: Array) -> Array:
    return np.array(marked.at(-np.inf, weights))


def _nearer(before: Froc, after: Froc) -> tuple[bool, float]:
    """Whether the false marks are nearer to their aim after, and a p-value from drawing patients.

    A paired test shows only that the rate has moved. Whether that was the right way depends on how
    many speckled patients happen to be among these.
    """

    def gain(weights: Array | None = None) -> float:
        old, new = (abs(c.false_rate(-np.inf, weights) - DEFAULT_RATE) for c in (before, after))
        return float(old - new)

    gains = np.array([*map(gain, draw_patients(before.patients, RESAMPLES, 0))])
    gains = gains[~np.isnan(gains)]
    against = min((gains <= 0).sum(), (gains >= 0).sum())
    return gain() > 0, min(2 * (against + 1) / (len(gains) + 1), 1)


def _estimates(marked: Froc) -> tuple[Estimate, Estimate]:
    rate, found = estimate(partial(_rate_and_found, marked), marked.patients, RESAMPLES, 0)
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
