"""Whether two detectors differ on the same patients by more than chance.

If they are equally good, it is chance which of them gave a patient which results. So the results
are swapped for a random half of the patients, many times, and the p-value is the share of swaps
that set the two at least as far apart as they are.

Swapping needs one scale of scores, and ranking them among the false marks hides how much luck
there is in each detector's thresholds. So a small p-value must also hold against the spread of the
difference over draws of patients, which set those thresholds anew.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from microcalc.errors import MicrocalcError
from microcalc.evaluation.curves import Froc, ImageScores, Roc
from microcalc.evaluation.resampling import RESAMPLES, resampled, two_sided_p
from microcalc.records import Array

Curve = TypeVar("Curve", Froc, Roc)

_ROUNDING = 1e-12
_SMALL_P = 0.25


def paired_test(
    first: Curve,
    second: Curve,
    figure: Callable[[Curve, Array], ArrayLike],
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Array:
    """The two-sided p-value for a difference between two detectors, whatever their scores' scales.

    Args:
        first: One detector's `Froc` or `Roc`.
        second: The other's, of the same images in the same order.
        figure: Gives a figure, or an array of them, from a curve and its patients' weights. It must
            depend on the order of the scores alone.
        resamples: The number of swaps, and of draws. No p-value is under 1 / (1 + resamples).
        seed: Their seed.

    Returns:
        A p-value for each figure; NaN where a detector has no figure.

    Example:
        paired_test(ours, theirs, lambda froc, weights: froc.mean_sensitivity(weights=weights))
    """
    both = _pooled(first, second)

    def lead(weights: Array) -> Array:
        return np.asarray(np.subtract(figure(first, weights), figure(second, weights)))

    def apart(swapped: Array) -> Array:
        weights = np.concatenate([1 - swapped, swapped])
        return np.asarray(np.abs(np.subtract(figure(both, weights), figure(both, 1 - weights))))

    seen, random = np.abs(lead(np.ones(first.patients, int))), np.random.default_rng(seed)
    draws = np.ma.masked_invalid(resampled(lead, first.patients, resamples, seed))
    spread = np.ma.filled(draws.std(axis=0), np.inf)
    by_draws = two_sided_p(seen / (spread + _ROUNDING), first.fewest_patients)
    swaps = (random.integers(0, 2, first.patients) for _ in range(resamples))
    by_swaps = 1 - sum(apart(swapped) < seen - _ROUNDING for swapped in swaps) / (1 + resamples)
    return np.where(resamples, np.maximum(by_swaps, np.minimum(by_draws, _SMALL_P)), np.nan)


def _pooled(first: Curve, second: Curve) -> Curve:
    """One curve in which each patient appears twice, with scores replaced by their ranks."""
    if _layout(first) != _layout(second):
        raise MicrocalcError("a paired test needs both detectors' scores for the same images")
    if isinstance(first, Froc):
        return Froc(_ranked_images(first, 0) + _ranked_images(second, 1))
    ranks = [_rank(np.sort(roc.scores[~roc.positive]), roc.scores) for roc in (first, second)]
    owners = np.concatenate([first.owners, first.owners + first.patients])
    return Roc(np.concatenate(ranks), np.tile(first.positive, 2), owners.tolist())


def _layout(curve: Froc | Roc) -> list[object]:
    if isinstance(curve, Roc):
        return [curve.owners.tolist(), curve.positive.tolist()]
    return [(i.patient, np.size(i.clusters), i.false_marks is None) for i in curve.image_scores]


def _ranked_images(froc: Froc, detector: int) -> list[ImageScores]:
    false_scores = froc.false_scores[::-1].copy()

    def ranked(scores: ArrayLike) -> Array:
        return np.where(np.equal(scores, -np.inf), -np.inf, _rank(false_scores, scores))

    return [
        ImageScores(
            (detector, image.patient),
            ranked(image.clusters),
            None if image.false_marks is None else ranked(image.false_marks),
            image.area,
        )
        for image in froc.image_scores
    ]


def _rank(false_scores: Array, scores: ArrayLike) -> Array:
    """Minus the number of the rising false scores above each score, with ties counting half."""
    scores = np.asarray(scores, float)
    below = false_scores.searchsorted(scores, "left") + false_scores.searchsorted(scores, "right")
    return np.asarray(below / 2 - len(false_scores))
