"""A detector's output, from our record or from any detector's CSV tables."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from microcalc import layout
from microcalc.datasets.exams import heading_of
from microcalc.datasets.tables import Row, read_table
from microcalc.errors import MicrocalcError
from microcalc.geometry import Spacing
from microcalc.polygons import Outline
from microcalc.records import Array, Facts, Status
from microcalc.results import Input, Record, assess_exams

_STATUSES = get_args(Status)


class Detail(NamedTuple):
    """What one image's marks are made of.

    Attributes:
        calcifications: A row of (x_px, y_px, its mark's row number or -1) for each.
        scores, outlines: Each calcification's own.
        areas_mm2: Each mark's, as far as the detector states it; else 0.
        has_scattered: Whether `Findings.scattered` is reported beside the marks.
    """

    calcifications: Array
    scores: Array
    outlines: Sequence[Outline]
    areas_mm2: Array
    has_scattered: bool = False


NO_DETAIL = Detail(np.empty((0, 3)), np.empty(0), (), np.empty(0))


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Marked:
    """One image of a results folder. `marks` has a row of (x_px, y_px, score) for each mark.

    `score` is the image's own, which a table may give even if a threshold has left it no mark.
    """

    name: str
    status: str
    reason: str
    marks: Array
    facts: Facts
    patient: str
    exam: str
    score: float
    input: Input | None = None
    detail: Detail = NO_DETAIL


@dataclass(frozen=True)
class Results:
    """A record is `complete`: it holds every proposal. Tables may stop at any threshold.

    `views` counts the ordinary views of each exam in a record.
    """

    folder: Path
    images: list[Marked]
    complete: bool
    seen: frozenset[str] = frozenset()
    views: dict[str, int] = field(default_factory=dict)


def read_results(folder: Path) -> Results:
    if (folder / layout.RECORD).is_file():
        return _from_record(folder)
    if (folder / "images.csv").is_file() and (folder / "clusters.csv").is_file():
        return _from_tables(folder)
    raise MicrocalcError(
        f"{folder} is not a results folder: it needs {layout.RECORD}, or both clusters.csv (image, "
        "x_px, y_px, score) and images.csv (image, status), which tells an image without marks "
        "from one that was not analysed"
    )


def _from_record(folder: Path) -> Results:
    with Record.open(folder) as record:
        if record.run.regions:
            raise MicrocalcError(
                f"{folder} holds regions that were given to measure, and no marks to judge; "
                "evaluate the results of detect"
            )
        # Entries first: during a run, an image that has one then has its marks too.
        entries = list(record.entries())
        marks = _by_image(
            (mark.image, (mark.x_px, mark.y_px, mark.score)) for mark in record.marks()
        )
        images = [
            Marked(
                name=entry.image,
                status=entry.status,
                reason=entry.reason,
                marks=marks[entry.image],
                facts=entry.facts,
                patient=entry.patient,
                exam=entry.exam,
                score=_best(marks[entry.image]),
                input=entry.input,
            )
            for entry in entries
        ]
        views = {exam.exam: exam.views for exam in assess_exams(entries)}
        return Results(folder, images, complete=True, seen=record.run.seen, views=views)


def _from_tables(folder: Path) -> Results:
    rows: dict[str, Row] = {}
    for row in read_table(folder / "images.csv", ["image", "status"]):
        if row["status"].casefold() not in _STATUSES:
            raise row.error(f"status must be one of {', '.join(_STATUSES)}, not {row['status']!r}")
        first = rows.setdefault(_name(row), row)
        # Our own table repeats an image's row for each way in which the inputs spelt it.
        if row.cells | {"input": ""} != first.cells | {"input": ""}:
            raise row.error(f"{row['image']} is ambiguous, as line {first.line} lists it too")

    def listed(row: Row) -> str:
        if (name := _name(row)) not in rows:
            raise row.error(f"images.csv does not list {row['image']}")
        return name

    tabled = {name: _Tabled() for name in rows}
    for row in read_table(folder / "clusters.csv", ["image", "x_px", "y_px", "score"]):
        tabled[listed(row)].add_mark(row)
    if (folder / "calcifications.csv").is_file():
        for row in read_table(folder / "calcifications.csv", ["image", "x_px", "y_px"]):
            tabled[listed(row)].add_calcification(row)
    marks = {name: np.reshape(own.marks, (-1, 3)) for name, own in tabled.items()}
    images = [
        Marked(
            name=name,
            status=row["status"].casefold(),
            reason=row["reason"],
            marks=marks[name],
            facts=Facts(spacing=_spacing(row), pixel_hash=row["pixel_hash"]),
            patient=row[heading_of("patient", row.cells)],
            exam=row[heading_of("exam", row.cells)],
            score=row.number("score") if row["score"] else _best(marks[name]),
            detail=tabled[name].detail(),
        )
        for name, row in rows.items()
    ]
    return Results(folder, images, complete=False)


class _Tabled:
    """One image's rows of `clusters.csv` and `calcifications.csv`, as they are read."""

    def __init__(self) -> None:
        self.marks, self._areas_mm2 = array("d"), array("d")
        self._calcifications, self._scores = array("d"), array("d")
        self._outlines: list[Outline] = []
        self._numbers: dict[str, int | None] = {}

    def add_mark(self, row: Row) -> None:
        if label := _mark_name(row):
            self._numbers[label] = None if label in self._numbers else len(self._areas_mm2)
        self.marks.extend(map(row.number, ("x_px", "y_px", "score")))
        self._areas_mm2.append(row.number("area_mm2") if row["area_mm2"] else 0)

    def add_calcification(self, row: Row) -> None:
        """One without a score takes its mark's."""
        if (owner := self._numbers.get(_mark_name(row), -1)) is None:
            raise row.error(f"clusters.csv has two marks named {row['cluster']} on this image")
        inherited = self.marks[3 * owner + 2] if owner >= 0 else 0
        self._calcifications.extend((row.number("x_px"), row.number("y_px"), owner))
        self._scores.append(row.number("score") if row["score"] else inherited)
        self._outlines.append(row.polygon("outline"))

    def detail(self) -> Detail:
        rows = np.reshape(self._calcifications, (-1, 3))
        return Detail(rows, np.array(self._scores), self._outlines, np.array(self._areas_mm2))


def _mark_name(row: Row) -> str:
    # pandas writes 7 as 7.0 in a column with gaps, as calcifications without a mark leave.
    return row["cluster"].removesuffix(".0")


def _best(marks: Array) -> float:
    return float(marks[:, 2].max(initial=-np.inf))


def _name(row: Row) -> str:
    return row.text("image").replace("\\", "/").removeprefix("./")


def _spacing(row: Row) -> Spacing | None:
    if not row["spacing_mm"] or row["status"].casefold() != "analysed":
        return None
    x_mm = row.number("spacing_mm")
    spacing = Spacing(row.number("spacing_y_mm") if row["spacing_y_mm"] else x_mm, x_mm)
    if min(spacing) <= 0:
        raise row.error("the pixel size must be above 0")
    return spacing


def _by_image(marks: Iterable[tuple[str, tuple[float, ...]]]) -> dict[str, Array]:
    lists = defaultdict(list)
    for name, mark in marks:
        lists[name].append(mark)
    arrays = {name: np.array(rows, float) for name, rows in lists.items()}
    return defaultdict(lambda: np.empty((0, 3)), arrays)
