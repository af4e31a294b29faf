"""Each image of a truth table with the marks on it, and what they count as."""

import math
from collections import Counter
from collections.abc import Hashable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from microcalc.datasets.tables import column_name
from microcalc.datasets.truth import partly_reviewed
from microcalc.errors import MicrocalcError
from microcalc.evaluation.curves import RATES, ImageScores
from microcalc.evaluation.details import read_details
from microcalc.evaluation.marks import NO_DETAIL, Detail, Marked, Results
from microcalc.evaluation.matching import DEFAULT_RULE, HitRule, Match, match
from microcalc.evaluation.resampling import RESAMPLES
from microcalc.records import DEFAULT_MIN_SCORE, Case

_COUNTED_KINDS = {"normals": ("normal",), "all": ("normal", "other", "cluster")}


@dataclass(frozen=True)
class Protocol:
    """How to measure. `by` names extra columns of the truth table.

    `min_score` is the threshold for the list of hits and misses. Left out, it is the product's
    default for a record, and takes in every mark of another detector's tables.
    """

    rule: HitRule = DEFAULT_RULE
    false_marks: Literal["normals", "all"] = "normals"
    rates: tuple[float, ...] = RATES
    by: tuple[str, ...] = ()
    min_score: float | None = None
    resamples: int = RESAMPLES
    seed: int = 0

    def __post_init__(self) -> None:
        if self.false_marks not in _COUNTED_KINDS:
            raise MicrocalcError(f"false marks count on normals or all, not {self.false_marks!r}")
        if not (self.rates and all(0 <= rate <= 1000 for rate in self.rates)):
            raise MicrocalcError("a rate must be from 0 to 1000 false marks per image")
        if self.min_score is not None and not math.isfinite(self.min_score):
            raise MicrocalcError(f"--min-score must be a number, not {self.min_score}")
        if not 0 <= self.resamples <= 100_000 or self.seed < 0:
            raise MicrocalcError("--resamples must be from 0 to 100000, and --seed at least 0")
        object.__setattr__(self, "rates", tuple(sorted(set(self.rates))))
        object.__setattr__(self, "by", tuple(dict.fromkeys(map(column_name, self.by))))

    def threshold(self, results: Results) -> float:
        if self.min_score is not None:
            return self.min_score
        return DEFAULT_MIN_SCORE if results.complete else -math.inf


@dataclass(frozen=True, slots=True)
class Judged:
    """One image. `marked` and `matches` have an item for each results folder.

    False marks are `counted` on it if its truth allows that and every detector analysed it. Its
    `exam` is None if the truth table or a results folder lacks another view of that exam.
    """

    case: Case
    marked: tuple[Marked, ...]
    matches: tuple[Match, ...]
    patient: Hashable
    exam: Hashable | None
    counted: bool
    trained_on: bool

    @property
    def analysed(self) -> bool:
        return all(image.status == "analysed" for image in self.marked)

    def scores(self, detector: int) -> ImageScores:
        found = self.matches[detector]
        false = self.marked[detector].marks[~found.hits, 2] if self.counted else None
        return ImageScores(self.patient, found.cluster_scores, false)


def judge(
    cases: list[Case], results: list[Results], pairs: list[dict[Path, Marked]], protocol: Protocol
) -> list[Judged]:
    """The images that every results folder lists."""
    seen = frozenset().union(*(folder.seen for folder in results))
    learnt = [_learnt(cases, *both, seen) for both in zip(results, pairs, strict=True)]
    listed = [case for case in cases if all(case.image in pair for pair in pairs)]
    absent = {_stated_exam(case) for case in cases if not all(case.image in p for p in pairs)}
    absent.discard(("", ""))
    views = Counter(pairs[0][case.image].exam for case in listed)
    matches = [_matches(listed, *both, protocol.rule) for both in zip(results, pairs, strict=True)]
    judged = []
    for case, *found in zip(listed, *matches, strict=True):
        marked = tuple(pair[case.image] for pair in pairs)
        patient, study = _patient(case, marked[0]), marked[0].exam
        whole = _stated_exam(case) not in absent and views[study] >= results[0].views.get(study, 0)
        known = case.kind in _COUNTED_KINDS[protocol.false_marks] and not partly_reviewed(case)
        judged.append(
            Judged(
                case,
                marked,
                tuple(found),
                patient,
                exam=(patient, case.extras.get("exam") or study) if whole else None,
                counted=known and all(image.status == "analysed" for image in marked),
                trained_on=any(_patient(case, m) in s for m, s in zip(marked, learnt, strict=True)),
            )
        )
    return judged


def _stated_exam(case: Case) -> tuple[str, str]:
    return case.patient, case.extras.get("exam", "")


def _learnt(
    cases: list[Case], results: Results, pair: dict[Path, Marked], seen: frozenset[str]
) -> set[Hashable]:
    """The patients with a `seen` image, be it one that the truth table leaves out."""
    keys = {image.patient for image in results.images if image.facts.pixel_hash in seen} - {""}
    return {
        _patient(case, image)
        for case in cases
        if (image := pair.get(case.image))
        and (image.facts.pixel_hash in seen or image.patient in keys)
    }


def _patient(case: Case, image: Marked) -> Hashable:
    """The widest group known to be one person's."""
    known = case.patient, image.patient, case.extras.get("exam"), image.exam, case.image
    return next((source, key) for source, key in enumerate(known) if key)


def _matches(
    cases: list[Case], results: Results, pair: dict[Path, Marked], rule: HitRule
) -> list[Match]:
    details = read_details(results, (pair[case.image] for case in cases if case.clusters))
    with closing(details):
        return [
            _match(case, pair[case.image], next(details) if case.clusters else NO_DETAIL, rule)
            for case in cases
        ]


def _match(case: Case, image: Marked, detail: Detail, rule: HitRule) -> Match:
    if image.status != "analysed":  # Its clusters are missed, and it needs no pixel size for that.
        return match((), case.clusters, None, HitRule("circle"))
    height, width = image.facts.shape or (math.inf, math.inf)
    if beyond := [true for true in case.clusters if true.x_px > width or true.y_px > height]:
        raise MicrocalcError(
            f"{image.name} has {width} x {height} pixels, yet the truth puts a cluster at "
            f"({beyond[0].x_px:g}, {beyond[0].y_px:g}); give positions in the image as stored"
        )
    spacing_mm = case.spacing_mm or image.facts.spacing
    try:
        return match(image.marks, case.clusters, spacing_mm, rule, detail.calcifications)
    except MicrocalcError as error:
        raise MicrocalcError(f"{image.name}: {error}") from error
