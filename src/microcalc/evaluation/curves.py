"""FROC and ROC from plain scores. Every figure takes patients' weights, so it can be resampled."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from microcalc.errors import MicrocalcError
from microcalc.evaluation.resampling import (
    RESAMPLES,
    Estimate,
    assured_share,
    estimate,
    number_patients,
    widen,
)
from microcalc.records import Array

RATES = (0.05, 0.125, 0.25, 0.5, 1.0, 2.0)
"""The false marks per image at which sensitivity is given by default."""

_ROUNDING = 1e-9  # 0.29 * 100 is just under 29.
_LOWEST = np.finfo(float).min


class ImageScores(NamedTuple):
    """What one image adds to a FROC curve.

    Attributes:
        patient: Anything that is equal for one person's images.
        clusters: The score with which each true cluster is found; -inf for one that no mark finds.
        false_marks: The false marks' scores, or None if false marks are not counted on this image.
        area: What its false marks are divided by: 1 for a rate per image, or its area in cm2.

    Example:
        ImageScores("patient 1", clusters=[0.9, -math.inf], false_marks=[0.4])
    """

    patient: Hashable
    clusters: ArrayLike = ()
    false_marks: ArrayLike | None = None
    area: float = 1.0


class Froc:
    """Clusters found against false marks per image, in steps, without interpolation.

    Every figure is NaN when there is no cluster, or no image on which false marks count. The
    methods' `weights` say how often each patient counts, in the order in which they first appear.

    Args:
        images: Each image's scores.
        complete: False if some threshold cut the marks off. Rates beyond theirs then give NaN.

    Example:
        froc = Froc([ImageScores("a", [0.9, 0.5]), ImageScores("b", false_marks=[0.7])])
        froc.sensitivity([0.5, 1]), froc.mean_sensitivity(), froc.partial_area()
    """

    def __init__(self, images: Iterable[ImageScores], *, complete: bool = True) -> None:
        self.image_scores = images = list(images)
        owners, self.patients = number_patients(image.patient for image in images)
        counted = [image.false_marks for image in images if image.false_marks is not None]
        counts = np.array([image.false_marks is not None for image in images], bool)
        self._areas = np.bincount(owners, counts * [image.area for image in images])
        self._true = _Pool([image.clusters for image in images], owners)
        self._false = _Pool(counted, owners[counts])
        self.cluster_scores, self.false_scores = self._true.scores, self._false.scores
        self._first_too_many = np.append(self.false_scores, -np.inf)
        self.images, self.area = len(counted), float(self._areas.sum())
        self.patients_with_clusters = len(set(self._true.owners))
        self.fewest_patients = _fewest(self._true.owners, owners[counts])
        self.complete = complete

    def measurable(self, rates: Sequence[float] = RATES) -> Array:
        """Whether each rate amounts to at least one false mark on these images, or is 0.

        Any rate in between would only pass the figure at 0 off as its own.
        """
        return np.asarray((np.multiply(rates, self.area) >= 1 - _ROUNDING) | np.equal(rates, 0))

    def thresholds(self, rates: Sequence[float] = RATES, weights: Array | None = None) -> Array:
        """The lowest threshold that keeps within each rate: just over the first mark too many."""
        weights = self._or_once(weights)
        area = (weights * self._areas).sum()
        allowed = np.floor(np.asarray(rates) * area + _ROUNDING).astype(int)
        kept = np.searchsorted(weights[self._false.owners].cumsum(), allowed, side="right")
        lowest = np.nextafter(self._first_too_many[kept], np.inf)
        return np.where(self._reaches(rates) & (area > 0), lowest, np.nan)

    def sensitivity(self, rates: Sequence[float] = RATES, weights: Array | None = None) -> Array:
        """The share of clusters found with no more than each rate of false marks per image."""
        return self.found(self.thresholds(rates, weights), weights)

    def mean_sensitivity(
        self, rates: Sequence[float] = RATES, weights: Array | None = None
    ) -> float:
        """The mean of `sensitivity` over the rates."""
        return float(self.sensitivity(rates, weights).mean())

    def partial_area(
        self, max_rate: float = RATES[-1], weights: Array | None = None, whole: "Froc | None" = None
    ) -> float:
        """The area under the steps from 0 to `max_rate`, over that rate, so that 1 is perfect.

        For a subgroup, `whole` is the curve whose false marks set the rates.
        """
        weights, whole = self._or_once(weights), whole or self
        counts = weights[self._true.owners]
        if not (counts.any() and max_rate > 0 and whole._reaches(max_rate)):
            return np.nan
        # A cluster lifts the curve from the rate at its own score onwards.
        found = self.cluster_scores > -np.inf
        onsets = whole.false_rate(np.where(found, self.cluster_scores, np.inf), weights)
        return float((found * np.maximum(1 - onsets / max_rate, 0)) @ counts / counts.sum())

    def intervals(
        self, rates: Sequence[float] = RATES, resamples: int = RESAMPLES, seed: int = 0
    ) -> list[Estimate]:
        """The sensitivities with their 95 % intervals; NaN at a rate that is not `measurable`."""

        def statistic(weights: Array) -> Array:
            return np.where(self.measurable(rates), self.sensitivity(rates, weights), np.nan)

        estimates = estimate(statistic, self.patients, resamples, seed, self.fewest_patients)
        assured = assured_share(np.multiply(rates, self.area)).tolist()
        return [*map(widen, estimates, repeat(self.patients_with_clusters), assured)]

    def curve(self) -> tuple[Array, Array, Array]:
        """Each distinct score from the top, with the rate and the sensitivity at or above it."""
        scores = np.unique(np.concatenate([self.cluster_scores, self.false_scores]))[::-1]
        scores = scores[np.isfinite(scores)]
        return scores, *self.at(scores)

    def at(self, min_score: ArrayLike, weights: Array | None = None) -> tuple[Array, Array]:
        """The false marks per image and the sensitivity at each threshold."""
        return self.false_rate(min_score, weights), self.found(min_score, weights)

    def false_rate(self, min_score: ArrayLike, weights: Array | None = None) -> Array:
        """The false marks per image at each threshold."""
        weights = self._or_once(weights)
        false = self._false.total_from(min_score, weights)
        return np.asarray(false / ((weights * self._areas).sum() or np.nan))[()]

    def found(self, min_score: ArrayLike, weights: Array | None = None) -> Array:
        """The sensitivity at each threshold."""
        weights = self._or_once(weights)
        found = self._true.total_from(min_score, weights)
        return np.asarray(found / (weights[self._true.owners].sum() or np.nan))[()]

    def _reaches(self, rates: ArrayLike) -> Array:
        within = np.multiply(rates, self.area) <= len(self.false_scores) + _ROUNDING
        return np.asarray(within | self.complete)

    def _or_once(self, weights: Array | None) -> Array:
        return np.ones(self.patients, int) if weights is None else weights


class Roc:
    """How well one score per image or exam tells those with calcifications from normal ones.

    Args:
        scores: One for each image or exam, on any scale where higher is surer.
        positive: Whether each has calcifications.
        patients: Each one's patient. `weights` follow the order in which they first appear.

    Example:
        Roc([0.9, 0.2, 0.4], [True, False, False], ["a", "a", "b"]).area()
    """

    def __init__(self, scores: ArrayLike, positive: ArrayLike, patients: Iterable[Hashable]):
        self.scores, self.positive = np.asarray(scores, float), np.asarray(positive, bool)
        self.owners, self.patients = number_patients(patients)
        negated, self._ranks = np.unique(-self.scores, return_inverse=True)
        self._levels = -negated
        self.fewest_patients = _fewest(self.owners[self.positive], self.owners[~self.positive])

    def curve(self, weights: Array | None = None) -> tuple[Array, Array, Array]:
        """Each distinct score from +inf down, with the false- and true-positive rates there."""
        counts = np.ones(len(self.owners)) if weights is None else weights[self.owners]
        false, true = (
            np.bincount(self._ranks + 1, counts * chosen, len(self._levels) + 1).cumsum()
            for chosen in (~self.positive, self.positive)
        )
        levels = np.append(np.inf, self._levels)
        return levels, false / (false[-1] or np.nan), true / (true[-1] or np.nan)

    def area(self, weights: Array | None = None) -> float:
        """The area under the curve; ties count half. NaN unless both classes are there."""
        _, false, true = self.curve(weights)
        return float(np.trapezoid(true, false)) if len(self.owners) else np.nan

    def intervals(
        self, rates: Sequence[float], resamples: int = RESAMPLES, seed: int = 0
    ) -> list[Estimate]:
        """The sensitivities at these false-positive rates, with their 95 % intervals."""

        def statistic(weights: Array) -> Array:
            _, false, true = self.curve(weights)
            return np.where(np.isnan(false[-1]), np.nan, np.interp(rates, false, true))

        positives = len(set(self.owners[self.positive]))
        estimates = estimate(statistic, self.patients, resamples, seed, self.fewest_patients)
        assured = assured_share(np.multiply(rates, np.sum(~self.positive))).tolist()
        return [*map(widen, estimates, repeat(positives), assured)]


def _fewest(with_lesions: Array, without: Array) -> int:
    """The patients in the smaller group. Normals count half: a few hold most of the false marks."""
    sizes = len(np.unique(with_lesions)), (len(np.unique(without)) + 1) // 2
    return min(filter(None, sizes), default=0)


class _Pool:
    """All the images' `scores` from the best down, and the patients who are their `owners`."""

    def __init__(self, per_image: list[ArrayLike], owners: Array) -> None:
        arrays = [np.asarray(scores, float) for scores in per_image]
        scores = np.concatenate([np.empty(0), *arrays])
        if np.isnan(scores).any():
            raise MicrocalcError("a score is NaN")
        order = np.argsort(-scores, kind="stable")
        self.scores, self._rising = scores[order], -scores[order]
        self.owners = np.repeat(owners, np.array([*map(len, arrays)], int))[order]

    def total_from(self, min_score: ArrayLike, weights: Array) -> Array:
        """The weighted count of the scores at or above each threshold."""
        lowest = np.maximum(min_score, _LOWEST)  # No threshold lets in a miss, at -inf.
        unknown = np.isnan(lowest)
        kept = self._rising.searchsorted(-lowest, "right") * ~unknown
        totals = np.concatenate([[0], weights[self.owners[: kept.max(initial=0)]].cumsum()])
        return np.where(unknown, np.nan, totals[kept])
