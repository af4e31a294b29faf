"""FROC and ROC from plain scores. Every figure takes patients' weights, so it can be resampled."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from microcalc.errors import MicrocalcError
from microcalc.evaluation.resampling import RESAMPLES, Estimate, estimate, number_patients, widen
from microcalc.records import Array

RATES = (0.05, 0.125, 0.25, 0.5, 1.0, 2.0)

_ROUNDING = 1e-9  # 0.29 * 100 is just under 29.


class ImageScores(NamedTuple):
    """What one image adds to a FROC curve."""

    patient: Hashable
    clusters: ArrayLike = ()
    """The score with which each true cluster is found; -inf for one that no mark finds."""
    false_marks: ArrayLike | None = None
    """The false marks' scores, or None if false marks are not counted on this image."""


class Froc:
    """Clusters found against false marks per image, in steps, without interpolation.

    If the marks are not `complete`, because some threshold cut them off, rates beyond theirs give
    NaN. So does any rate when there is no cluster, or no image on which false marks count.
    """

    def __init__(self, images: Iterable[ImageScores], *, complete: bool = True) -> None:
        images = list(images)
        owners, self.patients = number_patients(image.patient for image in images)
        counted = [image.false_marks for image in images if image.false_marks is not None]
        self._image_owners = owners[[image.false_marks is not None for image in images]]
        self.cluster_scores, self._cluster_owners = _pool([i.clusters for i in images], owners)
        self.false_scores, self._false_owners = _pool(counted, self._image_owners)
        self.images = len(counted)
        self.patients_with_clusters = len(set(self._cluster_owners))
        self.complete = complete

    def thresholds(self, rates: Sequence[float] = RATES, weights: Array | None = None) -> Array:
        """The lowest threshold that keeps within each rate: just over the first mark too many."""
        weights = np.ones(self.patients, int) if weights is None else weights
        images = weights[self._image_owners].sum()
        allowed = np.floor(np.asarray(rates) * images + _ROUNDING).astype(int)
        kept = np.searchsorted(weights[self._false_owners].cumsum(), allowed, side="right")
        lowest = np.nextafter(np.append(self.false_scores, -np.inf)[kept], np.inf)
        reached = np.asarray(rates) * self.images <= len(self.false_scores) + _ROUNDING
        return np.where((reached | self.complete) & (images > 0), lowest, np.nan)

    def sensitivity(self, rates: Sequence[float] = RATES, weights: Array | None = None) -> Array:
        """The share of clusters found with no more than each rate of false marks per image."""
        return self.at(self.thresholds(rates, weights), weights)[1]

    def intervals(
        self, rates: Sequence[float] = RATES, resamples: int = RESAMPLES, seed: int = 0
    ) -> list[Estimate]:
        """The sensitivities with their 95 % intervals."""
        estimates = estimate(lambda w: self.sensitivity(rates, w), self.patients, resamples, seed)
        return [widen(figure, self.patients_with_clusters) for figure in estimates]

    def curve(self) -> tuple[Array, Array, Array]:
        """Each distinct score from the top, with the rate and the sensitivity at or above it."""
        scores = np.unique(np.concatenate([self.cluster_scores, self.false_scores]))[::-1]
        scores = scores[np.isfinite(scores)]
        return scores, *self.at(scores)

    def at(self, min_score: ArrayLike, weights: Array | None = None) -> tuple[Array, Array]:
        """The false marks per image and the sensitivity at each threshold."""
        weights = np.ones(self.patients, int) if weights is None else weights
        false = _total_from(min_score, self.false_scores, self._false_owners, weights)
        found = _total_from(min_score, self.cluster_scores, self._cluster_owners, weights)
        images, clusters = weights[self._image_owners].sum(), weights[self._cluster_owners].sum()
        return false / (images or np.nan), found / (clusters or np.nan)


class Roc:
    """How well one score per image or exam tells those with calcifications from normal ones."""

    def __init__(self, scores: ArrayLike, positive: ArrayLike, patients: Iterable[Hashable]):
        self.positive = np.asarray(positive, bool)
        self._owners, self.patients = number_patients(patients)
        negated, self._ranks = np.unique(-np.asarray(scores, float), return_inverse=True)
        self._levels = -negated

    def curve(self, weights: Array | None = None) -> tuple[Array, Array, Array]:
        """Each distinct score from +inf down, with the false- and true-positive rates there."""
        counts = np.ones(len(self._owners)) if weights is None else weights[self._owners]
        false, true = (
            np.bincount(self._ranks + 1, counts * chosen, len(self._levels) + 1).cumsum()
            for chosen in (~self.positive, self.positive)
        )
        levels = np.append(np.inf, self._levels)
        return levels, false / (false[-1] or np.nan), true / (true[-1] or np.nan)

    def area(self, weights: Array | None = None) -> float:
        """The area under the curve; ties count half. NaN unless both classes are there."""
        _, false, true = self.curve(weights)
        return float(np.trapezoid(true, false)) if len(self._owners) else np.nan


def _pool(per_image: list[ArrayLike], owners: Array) -> tuple[Array, Array]:
    """All the images' scores from the best down, and the patient of each."""
    arrays = [np.asarray(scores, float) for scores in per_image]
    scores = np.concatenate([np.empty(0), *arrays])
    if np.isnan(scores).any():
        raise MicrocalcError("a score is NaN")
    order = np.argsort(-scores, kind="stable")
    return scores[order], np.repeat(owners, np.array([*map(len, arrays)], int))[order]


def _total_from(min_score: ArrayLike, scores: Array, owners: Array, weights: Array) -> Array:
    """The weighted count of the descending scores at or above each threshold."""
    lowest = np.maximum(min_score, np.finfo(float).min)  # No threshold lets in a miss, at -inf.
    kept = np.searchsorted(-scores, -np.nan_to_num(lowest, nan=np.inf), side="right")
    totals = np.append(0, weights[owners[: kept.max(initial=0)]].cumsum())
    return np.where(np.isnan(lowest), np.nan, totals[kept])
