"""The choices behind an evaluation's figures."""

import math
from dataclasses import dataclass
from typing import Literal

from microcalc.datasets.tables import column_name
from microcalc.errors import MicrocalcError
from microcalc.evaluation.curves import RATES
from microcalc.evaluation.marks import Results
from microcalc.evaluation.matching import DEFAULT_RULE, HitRule
from microcalc.evaluation.resampling import RESAMPLES
from microcalc.records import DEFAULT_MIN_SCORE

CALCIFICATION_RATES = (0.05, 0.1, 0.2, 0.4, 1.0)
"""The false calcifications per square centimetre at which sensitivity is given by default."""

_MAX_RATE = 1000
_MAX_RESAMPLES = 100_000


@dataclass(frozen=True)
class Protocol:
    """How to measure.

    Attributes:
        rule: When a mark finds a true cluster.
        false_marks: The images on which false marks count: `normals`, or `all` whose clusters are
            known.
        rates: The false marks per image at which to give sensitivity.
        by: Extra columns of the truth table to break the figures down by.
        min_score: The threshold for the list of hits and misses. Left out, it is the product's
            default for a record, and takes in every mark of another detector's tables.
        resamples, seed: The draws behind the intervals and the p-values.
        false_calcifications: The images on which false calcifications count: `normals`, or `all`
            whose single calcifications are known.
        calcification_rates: The false ones per cm2 of breast at which to give sensitivity.
        calcification_mm: How far a calcification's centre may lie from the true one that it finds.

    Example:
        Protocol(HitRule("circle"), false_marks="all", rates=(0.5, 1), by=("density",))
    """

    rule: HitRule = DEFAULT_RULE
    false_marks: Literal["normals", "all"] = "normals"
    rates: tuple[float, ...] = RATES
    by: tuple[str, ...] = ()
    min_score: float | None = None
    resamples: int = RESAMPLES
    seed: int = 0
    false_calcifications: Literal["normals", "all"] = "all"
    calcification_rates: tuple[float, ...] = CALCIFICATION_RATES
    calcification_mm: float = 0.35

    def __post_init__(self) -> None:
        for what, where, field, unit in (
            ("marks", self.false_marks, "rates", "image"),
            (
                "calcifications",
                self.false_calcifications,
                "calcification_rates",
                "square centimetre",
            ),
        ):
            if where not in ("normals", "all"):
                raise MicrocalcError(f"false {what} count on normals or all, not {where!r}")
            rates = getattr(self, field)
            if not (rates and all(0 <= rate <= _MAX_RATE for rate in rates)):
                raise MicrocalcError(
                    f"a rate must be from 0 to {_MAX_RATE} false {what} per {unit}"
                )
            object.__setattr__(self, field, tuple(sorted(set(rates))))
        if self.min_score is not None and not math.isfinite(self.min_score):
            raise MicrocalcError(f"--min-score must be a number, not {self.min_score}")
        if not 0 <= self.resamples <= _MAX_RESAMPLES or self.seed < 0:
            raise MicrocalcError(
                f"--resamples must be from 0 to {_MAX_RESAMPLES}, and --seed at least 0"
            )
        if not 0 < self.calcification_mm < math.inf:
            raise MicrocalcError(
                f"--calcification-mm must be above 0, not {self.calcification_mm:g}"
            )
        object.__setattr__(self, "by", tuple(dict.fromkeys(map(column_name, self.by))))

    def threshold(self, results: Results) -> float:
        """The score from which one detector's marks are listed as hits or false marks."""
        if self.min_score is not None:
            return self.min_score
        return DEFAULT_MIN_SCORE if results.complete else -math.inf
