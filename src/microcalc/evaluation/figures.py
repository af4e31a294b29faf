"""The figures of one set of images, for each detector and for their differences."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from microcalc.evaluation.curves import Froc, Roc
from microcalc.evaluation.judging import Judged
from microcalc.evaluation.resampling import Estimate


class Figure(NamedTuple):
    """One figure, and a row of `figures.csv`.

    Attributes:
        measure: What it is, such as `sensitivity` or `partial_area`.
        group: Such as `density: C`; empty for the whole set.
        rate: The false marks per image, or false calcifications per cm2. None for a figure at the
            threshold or over a whole curve.
        detector: A detector's name, or `A minus B` for a difference.
        size: The clusters, calcifications, images or exams behind it.
        estimate: Its value and its 95 % interval. Shares are from 0 to 1.
        p_value: That of the paired test, for a difference in sensitivity or in a curve's area.

    Example:
        value, low, high = figures.get("mean_sensitivity").estimate
    """

    measure: str
    group: str
    rate: float | None
    detector: str
    size: int
    estimate: Estimate
    p_value: float = float("nan")


@dataclass(frozen=True)
class Figures:
    """Every figure and curve of one set of images.

    Attributes:
        images: Each image with its truth and its marks.
        detectors: Their names. Each list of curves is in this order.
        frocs: The curves of clusters.
        rocs: Those per `image` and per `exam`.
        calcification_frocs: Those of single calcifications; none unless the truth has some.
        rows: The figures.

    Example:
        figures = evaluate("truth.csv", "results").headline
        figures.get("sensitivity", rate=0.25).estimate
    """

    images: list[Judged]
    detectors: list[str]
    frocs: list[Froc]
    rocs: dict[str, list[Roc]]
    calcification_frocs: list[Froc]
    rows: list[Figure]

    @property
    def differences(self) -> list[str]:
        """The names of the first detector's differences from each of the others."""
        return difference_names(self.detectors)

    def get(
        self, measure: str, rate: float | None = None, group: str = "", detector: str | None = None
    ) -> Figure:
        """The row with these fields, by default the first detector's. Raises KeyError if none."""
        return self._index[measure, group, rate, detector or self.detectors[0]]

    @cached_property
    def _index(self) -> dict[tuple[str, str, float | None, str], Figure]:
        return {row[:4]: row for row in self.rows}


def difference_names(detectors: list[str]) -> list[str]:
    return [f"{detectors[0]} minus {other}" for other in detectors[1:]]
