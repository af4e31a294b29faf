"""One answer for each DICOM study, at a false-flag rate of its own."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Literal, NamedTuple

from microcalc.results.entries import PENDING, Entry

FALSE_FLAG_RATE = 0.1
"""The share of normal exams that may be flagged, whatever their number of views."""

_ORDINARY_VIEWS = ("film", "digital", "unknown")


class Exam(NamedTuple):
    """`views` counts exposures, and `clusters` those of them at the run's threshold."""

    exam: str
    patient: str
    status: Literal["flagged", "clear", "incomplete"]
    score: float | None
    views: int
    unanalysed: int
    clusters: int | None


def exam_score(best: float, views: int) -> float:
    """1 / (1 + f), f being the false marks per normal *exam* at the level of its best mark.

    An image's score is 1 / (1 + f) for one view, and false marks add up over the views.
    """
    return best / (best + views * (1 - best))


def assess_exams(entries: Iterable[Entry]) -> list[Exam]:
    """The exams among `entries`, in the order in which they first appear."""
    exams, nameless = defaultdict(list), []
    for entry in entries:
        if entry.exam:
            exams[entry.exam].append(entry)
        elif entry.shape is None:
            nameless.append(entry)
    missing = _missing_views(nameless, exams) if exams and nameless else Counter()
    return [_assess(images, missing[exam]) for exam, images in exams.items()]


def _missing_views(nameless: Iterable[Entry], exams: Mapping[str, list[Entry]]) -> Counter[str]:
    """Charge the files whose study could not be read to the exams that lie nearest to them.

    A damaged file belongs to an exam that has the folder to itself. A file that a stopped run has
    not reached may belong to any exam there.
    """
    below = defaultdict(set)
    for exam, images in exams.items():
        for folder in {folder for entry in images for folder in PurePath(entry.image).parents}:
            below[folder].add(exam)
    places = Counter(
        (next(f for f in PurePath(entry.image).parents if f in below), entry.reason == PENDING)
        for entry in nameless
    )
    missing = Counter[str]()
    for (folder, pending), count in places.items():
        if len(below[folder]) == 1:
            missing.update(dict.fromkeys(below[folder], count))
        elif pending:
            missing.update(below[folder])
    return missing


def _assess(images: Sequence[Entry], missing: int) -> Exam:
    ordinary = [entry for entry in images if entry.acquisition.kind in _ORDINARY_VIEWS]
    unanalysed = missing + sum(entry.status != "analysed" for entry in ordinary)
    views = _once_per_exposure(ordinary)
    scores = [entry.score for entry in views if entry.score is not None]
    keys = images[0].exam, images[0].patient
    if not scores:
        return Exam(*keys, "incomplete", None, len(views), unanalysed, None)
    score = exam_score(max(scores), len(views))
    # An exam that expects f false marks has one with a probability of at most f, however alike
    # its views are.
    flagged = score >= 1 / (1 + FALSE_FLAG_RATE)
    counts = len(views), unanalysed, sum(entry.clusters or 0 for entry in views)

    if flagged:
        return Exam(*keys, "flagged", score, *counts)
    return Exam(*keys, "incomplete" if unanalysed else "clear", score, *counts)


def _once_per_exposure(images: Iterable[Entry]) -> list[Entry]:
    """Leave out copies, and of each side and view keep the processed images or the raw ones."""
    distinct = {entry.pixel_hash or entry.image: entry for entry in images}
    positions: dict[object, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for entry in distinct.values():
        about = entry.acquisition
        position = (about.side, about.view) if about.side and about.view else entry.image
        positions[position][about.raw].append(entry)
    # Of two equal sets `max` takes the first, which is the processed one.
    return [entry for sets in positions.values() for entry in max(sets, key=_completeness)]


def _completeness(images: list[Entry]) -> tuple[int, int]:
    return sum(entry.status == "analysed" for entry in images), len(images)
