"""From each detector's statistic to its figures, and to the first one's lead over the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from microcalc.evaluation.curves import Froc, Roc
from microcalc.evaluation.figures import Figure, difference_names
from microcalc.evaluation.resampling import Statistic, estimate, unless_flat, widen
from microcalc.evaluation.significance import Curve, paired_test
from microcalc.records import Array


class Label(NamedTuple):
    """What one of a statistic's values is.

    A share of lesions has the `patients` who have them and, at a rate, its `assured_share`.
    """

    measure: str
    group: str
    rate: float | None
    size: int
    patients: int | None = None
    assured: float = 1


@dataclass(frozen=True)
class Pairing:
    """The detectors' names, and the draws that they share."""

    detectors: list[str]
    resamples: int
    seed: int

    def figures(
        self,
        labels: Sequence[Label],
        statistics: Sequence[Statistic],
        curve: Froc | Roc,
        p_values: Sequence[Array] = (),
    ) -> Iterator[Figure]:
        """`p_values` has those of the first few labels, for each difference.

        The `curve` is any detector's, and says which patients there are to draw.
        """

        def together(weights: Array) -> Array:
            first, *others = (statistic(weights) for statistic in statistics)
            return np.concatenate([first, *others, *(first - other for other in others)])

        estimates = iter(
            estimate(together, curve.patients, self.resamples, self.seed, curve.fewest_patients)
        )
        for name in self.detectors:
            for (measure, group, rate, size, owners, assured), own in zip(
                labels, estimates, strict=False
            ):
                checked = unless_flat(own) if owners is None else widen(own, owners, assured)
                yield Figure(measure, group, rate, name, size, checked)
        for other, name in enumerate(difference_names(self.detectors)):
            tested = iter(p_values[other].tolist() if p_values else ())
            for (measure, group, rate, size, *_), lead in zip(labels, estimates, strict=False):
                # Two detectors that agree in every draw do have a difference of exactly nothing.
                checked = unless_flat(lead) if lead.value else lead
                yield Figure(measure, group, rate, name, size, checked, next(tested, np.nan))

    def p_values(
        self, curves: Sequence[Curve], figures: Callable[[Curve, Array], ArrayLike]
    ) -> list[Array]:
        return [paired_test(curves[0], c, figures, self.resamples, self.seed) for c in curves[1:]]
