"""Intervals from resampling patients, whose images and clusters are not independent."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from microcalc.records import Array

RESAMPLES = 1000

_TAIL = 0.025  # On each side of a 95 % interval.
_FEWEST_PATIENTS = 7  # The allowance for small groups grows no further below this.

Statistic = Callable[[Array], Array]
"""Figures, from the number of times that each patient is counted; NaN where there is none."""


class Estimate(NamedTuple):
    """A figure and its 95 % interval. NaN stands for what cannot be given.

    Attributes:
        value: The figure on the patients as they are.
        low, high: The interval's ends, from draws of patients.

    Example:
        value, low, high = froc.intervals([0.25])[0]
    """

    value: float
    low: float
    high: float


def number_patients(patients: Iterable[Hashable]) -> tuple[Array, int]:
    """Each image's patient as 0, 1, 2 and so on, and how many patients there are."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(p, len(numbers)) for p in patients], int), len(numbers)


def draw_patients(patients: int, resamples: int, seed: int) -> Iterator[Array]:
    """How often each patient counts, in each draw with replacement. One patient gives no draws."""
    random = np.random.default_rng(seed)
    for _ in range(resamples if patients > 1 else 0):
        yield np.bincount(random.integers(0, patients, patients), minlength=patients)


def resampled(statistic: Statistic, patients: int, resamples: int, seed: int) -> Array:
    """The figures in each draw, along the first axis."""
    return np.array([statistic(weights) for weights in draw_patients(patients, resamples, seed)])


def two_sided_p(deviations: ArrayLike, fewest: int) -> Array:
    """The chance of so many of the draws' standard deviations, by Student's t.

    `fewest` counts the patients of the smaller group that the figure rests on.
    """
    n = max(fewest, _FEWEST_PATIENTS)
    return np.asarray(2 * special.stdtr(n - 1, -np.abs(deviations) * np.sqrt((n - 1) / n)))


def estimate(
    statistic: Statistic, patients: int, resamples: int, seed: int, fewest: int | None = None
) -> list[Estimate]:
    """Percentile intervals. A draw that gives no figure, having no cluster say, is left out.

    Draws from a small group vary too little, so the percentiles move out as in `two_sided_p`.
    """
    values = statistic(np.ones(patients, int))
    draws = resampled(statistic, patients, resamples, seed).reshape(-1, len(values))
    n = max(fewest or patients, _FEWEST_PATIENTS)
    tail = special.ndtr(special.stdtrit(n - 1, _TAIL) / np.sqrt((n - 1) / n))
    estimates = []
    for value, column in zip(values, draws.T, strict=True):
        column = column[~np.isnan(column)]
        usable = len(column) and not np.isnan(value)
        low, high = np.quantile(column, (tail, 1 - tail)) if usable else (np.nan, np.nan)
        estimates.append(Estimate(float(value), float(low), float(high)))
    return estimates


def ratios(totals: Array, counts: Array, owners: Array) -> Statistic:
    """The sum of each column of `totals` over that of `counts`. Both have a row for each image."""
    sums = np.zeros((owners.max() + 1, 2, totals.shape[1]))
    np.add.at(sums, owners, np.stack([totals, counts], axis=1))

    def statistic(weights: Array) -> Array:
        total, count = np.einsum("p,pij", weights, sums)
        return np.asarray(total / np.where(count > 0, count, np.nan))

    return statistic


def assured_share(false_marks: ArrayLike) -> Array:
    """How much of a sensitivity is certain at a rate that amounts to so many false marks.

    No draw has a false mark above the best one seen, yet by the exact Poisson bound there could be
    3.7 of them. Up to that many, a curve is known only to lie above its chord.
    """
    return np.asarray(np.minimum(np.divide(false_marks, -np.log(_TAIL)), 1))


def widen(sensitivity: Estimate, patients: int, assured: float = 1) -> Estimate:
    """If all clusters are found, or none, the draws agree, however few the patients.

    The interval then reaches at least to the exact binomial bound for that many patients.
    Its lower end is then cut to the `assured_share`.
    """
    value, low, high = sensitivity
    bound = _TAIL ** (1 / max(patients, 1))
    low = min(low, bound) if value == 1 else low
    high = max(high, 1 - bound) if value == 0 else high
    return unless_flat(Estimate(value, low * assured, high))


def unless_flat(figure: Estimate) -> Estimate:
    """Draws that agree show too few cases, not certainty, so they give no interval."""
    flat = np.isclose(figure.low, figure.high, rtol=1e-12, atol=0)
    return Estimate(figure.value, np.nan, np.nan) if flat else figure
