"""Export: one answer for each DICOM study, at a false-flag rate of its own."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import PurePath
from typing import Literal, NamedTuple

from microcalc.results.store import Entry

FALSE_FLAG_RATE = 0.1
"""The share of normal exams that may be flagged, whatever their number of views."""

_ORDINARY_VIEWS = ("film", "digital", "synthetic", "unknown")


class Exam(NamedTuple):
    """`views` counts positions of the breast, and `clusters` is at the run's threshold."""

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
    return [_assess(images, missing) for images, missing in group_exams(entries)]


def group_exams(entries: Iterable[Entry]) -> list[tuple[list[Entry], int]]:
    """Each exam's images, and how many files of an unknown study may belong to it."""
    exams, nameless = defaultdict(list), []
    for entry in entries:
        if entry.exam:
            exams[entry.exam].append(entry)
        elif entry.facts.shape is None:
            nameless.append(entry)
    missing = _missing_views(nameless, exams) if exams and nameless else Counter()
    return [(images, missing[exam]) for exam, images in exams.items()]


def _missing_views(nameless: Iterable[Entry], exams: Mapping[str, list[Entry]]) -> Counter[str]:
    """Charge the files whose study is unknown to the exams that they may belong to.

    A file that a stopped run has not reached may belong to any exam, wherever it lies. A damaged
    one belongs to an exam that has the nearest folder to itself. If its patient is known, either
    is charged to that patient's exams only, however many they are.
    """
    below = defaultdict(set)
    for exam, images in exams.items():
        for entry in images:
            for place in _places(entry.patient, entry.image):
                below[place].add(exam)
    nearest = Counter[tuple[str, PurePath, bool]]()
    for entry in nameless:
        pending = entry.status == "pending"
        places = _places(entry.patient, PurePath(entry.image).name if pending else entry.image)
        nearest[*next(place for place in places if place in below), pending] += 1
    missing = Counter[str]()
    for (patient, folder, pending), count in nearest.items():
        near = below[patient, folder]
        if len(near) == 1:
            missing.update(dict.fromkeys(near, count))
        elif patient or pending:
            missing.update(near)
    return missing


def _places(patient: str, image: str) -> Iterator[tuple[str, PurePath]]:
    """An image's folders from the nearest up: first as its patient's, and then as anyone's."""
    return product(dict.fromkeys([patient, ""]), PurePath(image).parents)


def _assess(images: Sequence[Entry], missing: int) -> Exam:
    ordinary = [entry for entry in images if entry.facts.acquisition.kind in _ORDINARY_VIEWS]
    distinct = {entry.facts.pixel_hash or entry.image: entry for entry in ordinary}.values()
    views = _count_views(distinct)
    unanalysed = missing + sum(entry.status != "analysed" for entry in ordinary)
    scores = [entry.score for entry in ordinary if entry.score is not None]
    score = exam_score(max(scores), views) if scores else None
    # An exam that expects f false marks has one with a probability of at most f, however alike
    # its views are.
    flagged = score is not None and score >= 1 / (1 + FALSE_FLAG_RATE)
    return Exam(
        exam=images[0].exam,
        patient=images[0].patient,
        status="flagged" if flagged else "incomplete" if unanalysed or not scores else "clear",
        score=score,
        views=views,
        unanalysed=unanalysed,
        clusters=_count_clusters(distinct) if scores else None,
    )


def _position(entry: Entry) -> tuple[str, str, str] | None:
    about = entry.facts.acquisition
    return (about.side, about.view, about.view_modifier) if about.side and about.view else None


def _count_views(images: Iterable[Entry]) -> int:
    """The images of one position are one view, since more views make the same mark count for less.

    One whose position is unknown may be the raw, processed or synthetic twin of any other. So it is
    a further view only beside the images of its own form.
    """
    positions = set[object]()
    forms: dict[tuple[bool, bool], set[object]] = defaultdict(set)
    for entry in images:
        about, position = entry.facts.acquisition, _position(entry)
        positions.add(position)
        forms[about.raw, about.kind == "synthetic"].add(position or entry.image)
    return max(len(views) for views in (positions - {None}, *forms.values()))


def _count_clusters(images: Iterable[Entry]) -> int:
    """Twins show the same clusters, so a view has as many as the image of it with the most."""
    most = Counter[object]()
    for entry in images:
        view = _position(entry) or entry.image
        most[view] = max(most[view], entry.clusters or 0)
    return most.total()
