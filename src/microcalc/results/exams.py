"""Export: one answer for each exam and each breast, at a false-flag rate of its own."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from operator import attrgetter
from pathlib import PurePath
from typing import Literal, NamedTuple

from microcalc.datasets.tables import joined
from microcalc.results.store import Entry

FALSE_FLAG_RATE = 0.1
"""The share of normal exams, or breasts, that may be flagged, whatever their number of views."""

_ORDINARY_VIEWS = ("film", "digital", "synthetic", "unknown")

Group = tuple[list[Entry], int]
"""Some images, and how many files that could not be placed may belong with them."""


class Exam(NamedTuple):
    """The answer for an exam or, with a `side`, for one breast in it.

    `views` counts positions of the breast. Marks and `clusters` are at the run's threshold.
    """

    exam: str
    patient: str
    status: Literal["flagged", "incomplete", "marked", "clear"]
    score: float | None
    views: int
    unanalysed: int
    clusters: int | None
    marked_views: str
    best_image: str
    best_cluster: int | None
    side: str = ""


def exam_score(best: float, views: int) -> float:
    """1 / (1 + f), f being the false marks per normal *exam* at the level of its best mark.

    An image's score is 1 / (1 + f) for one view, and false marks add up over the views.
    """
    return best / (best + views * (1 - best))


def assess_exams(entries: Iterable[Entry]) -> list[Exam]:
    """The exams among `entries`, in the order in which they first appear."""
    return [assess(*exam) for exam in group_exams(entries)]


def group_exams(entries: Iterable[Entry]) -> list[Group]:
    """A biopsy or a CT, which has no ordinary view, is no exam."""
    groups = _group(entries, attrgetter("exam"))
    return [(images, missing) for images, missing in groups if missing or _ordinary(images)]


def group_studies(entries: Iterable[Entry]) -> list[Group]:
    return _group(entries, attrgetter("study"))


def split_sides(images: Sequence[Entry], missing: int) -> dict[str, Group]:
    """An exam's images by side. One of no known side that was not analysed is missing from each."""
    sides = defaultdict(list)
    for entry in images:
        sides[entry.facts.acquisition.side].append(entry)
    shown = sorted(side for side, own in sides.items() if _ordinary(own))
    sideless = _ordinary(sides[""])
    lost = sum(entry.status != "analysed" for entry in sideless)
    if any(shown) and lost == len(sideless):
        shown = [*filter(None, shown)]
    return {side: (sides[side], missing + lost * bool(side)) for side in shown}


def total(images: Iterable[Entry], amount: Callable[[Entry], float | None]) -> float | None:
    """A breast's views show the same tissue, so each side adds the most that one image has.

    An image of no known side adds its own. None if no image has the amount.
    """
    most: dict[str, float] = {}
    for entry in _ordinary(images):
        if (own := amount(entry)) is not None:
            breast = entry.facts.acquisition.side or entry.facts.pixel_hash or entry.image
            most[breast] = max(most.get(breast, own), own)
    return sum(most.values()) if most else None


def assess(images: Sequence[Entry], missing: int, side: str = "") -> Exam:
    ordinary = _ordinary(images)
    views = _count_views({each.facts.pixel_hash or each.image: each for each in ordinary}.values())
    unanalysed = missing + sum(entry.status != "analysed" for entry in ordinary)
    scores = [entry.score for entry in ordinary if entry.score is not None]
    score = exam_score(max(scores), views) if scores else None
    # An exam that expects f false marks has one with a probability of at most f, however alike
    # its views are.
    flagged = score is not None and score >= 1 / (1 + FALSE_FLAG_RATE)
    marked = [entry for entry in images if entry.clusters]
    best = max(_ordinary(marked) or marked, key=lambda entry: entry.score or 0, default=None)
    clusters = total(images, attrgetter("clusters"))
    return Exam(
        exam=images[0].exam,
        patient=images[0].patient,
        status="flagged"
        if flagged
        else "incomplete"
        if unanalysed
        else "marked"
        if best
        else "clear",
        score=score,
        views=views,
        unanalysed=unanalysed,
        clusters=None if clusters is None else int(clusters),
        marked_views=joined(_view_name(entry, with_side=not side) for entry in marked),
        best_image=best.image if best else "",
        best_cluster=1 if best else None,  # An image's clusters are numbered from the best.
        side=side,
    )


def _group(entries: Iterable[Entry], key: Callable[[Entry], Hashable]) -> list[Group]:
    exams, nameless = defaultdict(list), []
    for entry in entries:
        if key(entry):
            exams[key(entry)].append(entry)
        elif entry.facts.shape is None:
            nameless.append(entry)
    missing = _missing_views(nameless, exams) if exams and nameless else Counter()
    return [(images, missing[exam]) for exam, images in exams.items()]


def _missing_views(
    nameless: Iterable[Entry], exams: Mapping[Hashable, list[Entry]]
) -> Counter[Hashable]:
    """Charge the files whose exam is unknown to the exams that they may belong to.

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
    missing = Counter[Hashable]()
    with_views = {exam for exam, images in exams.items() if _ordinary(images)}
    for (patient, folder, pending), count in nearest.items():
        near = below[patient, folder] & with_views or below[patient, folder]
        if len(near) == 1:
            missing.update(dict.fromkeys(near, count))
        elif patient or pending:
            missing.update(near)
    return missing


def _places(patient: str, image: str) -> Iterator[tuple[str, PurePath]]:
    """An image's folders from the nearest up: first as its patient's, and then as anyone's."""
    return product(dict.fromkeys([patient, ""]), PurePath(image).parents)


def _ordinary(images: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in images if entry.facts.acquisition.kind in _ORDINARY_VIEWS]


def _view_name(entry: Entry, *, with_side: bool) -> str:
    about = entry.facts.acquisition
    kind = about.kind * (about.kind not in _ORDINARY_VIEWS)
    words = about.side * with_side, about.view or kind or "unknown", about.view_modifier
    return " ".join(dict.fromkeys(filter(None, (*words, kind))))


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
