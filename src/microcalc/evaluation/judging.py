"""Each image of a truth table with the marks on it, and what they count as."""

import logging
import math
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from microcalc.datasets.truth import lists_every_calcification, partly_reviewed
from microcalc.errors import Refusal
from microcalc.evaluation.calcifications import SingleMatch, unlisted_clusters
from microcalc.evaluation.curves import ImageScores
from microcalc.evaluation.marks import Marked, Results
from microcalc.evaluation.matching import Match
from microcalc.evaluation.outcomes import Singles, match_images, spacing_of
from microcalc.evaluation.protocol import Protocol
from microcalc.records import Case, Mammogram
from microcalc.results import Input

_COUNTED_KINDS = {"normals": ("normal",), "all": ("normal", "other", "cluster")}
_MM2_PER_CM2 = 100


@dataclass(frozen=True, slots=True)
class Judged:
    """One image. `marked`, `matches` and `singles` have an item for each results folder.

    False marks are `counted` on it if its truth allows that and every detector analysed it. Its
    `exam` is None if the truth table or a results folder lacks another view of that exam.

    It has no `singles` unless its single calcifications are known. False ones count on
    `breast_cm2` of it; `unmeasured` says why not, if they should but the image cannot be read.
    """

    case: Case
    marked: tuple[Marked, ...]
    matches: tuple[Match, ...]
    patient: Hashable
    exam: Hashable | None
    counted: bool
    trained_on: bool
    singles: tuple[Singles, ...] = ()
    breast_cm2: float = 0.0
    unmeasured: str = ""

    @property
    def analysed(self) -> bool:
        return all(image.status == "analysed" for image in self.marked)

    def scores(self, detector: int) -> ImageScores:
        found = self.matches[detector]
        false = self.marked[detector].marks[~found.hits, 2] if self.counted else None
        return ImageScores(self.patient, found.cluster_scores, false)

    def single_scores(self, found: SingleMatch) -> ImageScores:
        false = found.false_calcifications[:, 2] if self.breast_cm2 else None
        return ImageScores(self.patient, found.true_scores, false, self.breast_cm2)


def judge(
    cases: list[Case], results: list[Results], pairs: list[dict[Path, Marked]], protocol: Protocol
) -> Iterator[Judged]:
    """The images that every results folder lists."""
    folders = list(zip(results, pairs, strict=True))
    seen = frozenset().union(*(folder.seen for folder in results))
    learnt = [_learnt(cases, *both, seen) for both in folders]
    listed = [case for case in cases if all(case.image in pair for pair in pairs)]
    absent = {_stated_exam(case) for case in cases if not all(case.image in p for p in pairs)}
    absent.discard(("", ""))
    views = Counter(pairs[0][case.image].exam for case in listed)
    if singly := any(case.calcifications for case in listed):
        logging.getLogger("microcalc").info("Reading the images, to measure each breast's area.")
    matched = [match_images(listed, *both, protocol, singly) for both in folders]
    for case, *found in zip(listed, *matched, strict=True):
        marked = tuple(pair[case.image] for pair in pairs)
        analysed = all(image.status == "analysed" for image in marked)
        patient, study = _patient(case, marked[0]), marked[0].exam
        whole = _stated_exam(case) not in absent and views[study] >= results[0].views.get(study, 0)
        known = case.kind in _COUNTED_KINDS[protocol.false_marks] and not partly_reviewed(case)
        breast_cm2, unmeasured = 0.0, ""
        if singly and analysed and _false_calcifications_count(case, protocol):
            try:
                breast_cm2 = _breast_cm2(case, marked[0])
            except Refusal as refusal:
                unmeasured = str(refusal)
        yield Judged(
            case,
            marked,
            matches=tuple(clusters for clusters, _ in found),
            patient=patient,
            exam=(patient, case.extras.get("exam") or study) if whole else None,
            counted=known and analysed,
            trained_on=any(_patient(case, m) in s for m, s in zip(marked, learnt, strict=True)),
            singles=tuple(specks for _, specks in found if specks),
            breast_cm2=breast_cm2,
            unmeasured=unmeasured,
        )


def read_image(case: Case, image: Marked) -> Mammogram:
    """The truth table's file, read as the detector read it."""
    invert = image.input.invert if image.input else case.invert
    return Input(case.image, override_spacing_mm=spacing_of(case, image), invert=invert).read()


def _false_calcifications_count(case: Case, protocol: Protocol) -> bool:
    wanted = protocol.false_calcifications == "all" or case.kind == "normal"
    return wanted and lists_every_calcification(case)


def _breast_cm2(case: Case, marked: Marked) -> float:
    from microcalc.detection import breast_mask

    image = read_image(case, marked)
    breast = breast_mask(image).view(np.uint8)
    for circle in unlisted_clusters(case):
        cv2.circle(breast, (round(circle.x_px), round(circle.y_px)), round(circle.radius_px), 0, -1)
    return cv2.countNonZero(breast) * math.prod(image.spacing) / _MM2_PER_CM2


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
