"""The truth table: a table of images that also says what each holds."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal, cast, get_args

from microcalc.columns import POLYGON
from microcalc.datasets.exams import HEADINGS
from microcalc.datasets.inputs import Input, listed_images
from microcalc.datasets.names import spell
from microcalc.datasets.tables import Row, joined, parted, read_table, write_table
from microcalc.polygons import Outline
from microcalc.records import Case, Circle, Lesion, Reason, Remark, TrueCalcification

COLUMNS = ("image", "patient", "spacing_mm", "kind", "x_px", "y_px", "radius_px")
REVIEWED = "reviewed"
"""An extra column. It says `partly` of an image that may hold clusters which no row locates."""

REMARKS = {"rejected_as": "reason", "cluster_label": "label", "cluster_note": "note"}
"""Optional columns about a row's own circle, and the fields of `Remark` that they fill."""
OWN_COLUMNS = (*COLUMNS, "invert", *REMARKS)

OUTLINE = "outline"

FEWEST_IN_CLUSTER = 5
"""So many single calcifications make a cluster. One with fewer was not listed speck by speck."""

CaseKind = Literal["cluster", "unlocated", "other", "normal", "partial"]

# From a row's kind to its image's. Among several rows, the first in this order wins.
_KINDS: dict[str, CaseKind] = {
    "cluster": "cluster",
    "unlocated": "unlocated",
    "other": "other",
    "normal": "normal",
    "rejected": "partial",
    "calcification": "partial",
}


def read_truth(path: Path | str) -> list[Case]:
    """One case per image, in the table's order. Columns of the user's own become `extras`.

    Args:
        path: A CSV table with the columns `image` and `kind`.

    Raises:
        MicrocalcError: A row is wrong. The message names its line.

    Example:
        sum(len(case.clusters) for case in read_truth("truth.csv"))
    """
    rows = list(read_table(path, ["image", "kind"]))
    # In a table without single calcifications, a column of this name is the user's own.
    taken = [OUTLINE] if any(row["kind"].casefold() == "calcification" for row in rows) else []
    return [_case(listed, own, taken) for listed, own in listed_images(Path(path), rows)]


def write_truth(cases: Iterable[Case], path: Path | str) -> None:
    """Write a truth table whose image paths are relative to it.

    Args:
        cases: One for each image.
        path: The CSV file, which is replaced if it exists.

    Example:
        write_truth([Case(Path("a.png"), "normal", patient="1")], "truth.csv")
    """
    cases = list(cases)
    folder = Path(path).parent.resolve()
    columns = [
        *COLUMNS,
        *dict.fromkeys(name for case in cases for name in _optional_cells(case)),
        *(REMARKS if any(case.remarks for case in cases) else ()),
        *([OUTLINE] if any(case.calcifications for case in cases) else ()),
    ]
    rows = (row for case in cases for row in _rows(case, folder))
    write_table(path, columns, (map(row.get, columns) for row in rows))


def extras_of(listed: Input, row: Row, but: Collection[str] = ()) -> dict[str, str]:
    """A row's cells in the user's own columns, and its exam, side and view by those names."""
    said = {name: getattr(listed, name) for name in HEADINGS}
    cells = {name: row[name] for name in row.cells}
    cells |= {name: value for name, value in said.items() if value or name in cells}
    return {name: cell for name, cell in cells.items() if name not in (*OWN_COLUMNS, *but)}


def region_of(row: Row) -> Circle | Outline | None:
    """A `cluster` row's outline or else its circle. Other rows have none."""
    return (row.polygon(OUTLINE) or _circle(row)) if _kind(row) == "cluster" else None


def partly_reviewed(case: Case) -> bool:
    """If so, a mark away from its clusters is not known to be false."""
    return case.kind == "partial" or _said_to_be_partly_reviewed(case)


def lists_every_calcification(case: Case) -> bool:
    """If so, one that is found away from them and from its clusters is known to be false."""
    listed = case.kind == "normal" or (bool(case.calcifications) and case.kind != "unlocated")
    return listed and not _said_to_be_partly_reviewed(case)


def _said_to_be_partly_reviewed(case: Case) -> bool:
    return "partly" in case.extras.get(REVIEWED, "").casefold()


def merge(parts: Sequence[Case]) -> Case:
    """One case from several about one image. A circle that is there twice counts once."""
    if len(parts) == 1:
        return parts[0]
    extras = {
        name: _joined({part.extras.get(name, "") for part in parts})
        for name in dict.fromkeys(name for part in parts for name in part.extras)
    }
    if {"cluster", "unlocated"} <= {part.kind for part in parts}:
        extras[REVIEWED] = "partly"
    return replace(
        min(parts, key=lambda part: [*_KINDS.values()].index(part.kind)),
        clusters=tuple(dict.fromkeys(circle for part in parts for circle in part.clusters)),
        rejected=tuple(dict.fromkeys(circle for part in parts for circle in part.rejected)),
        extras=extras,
        remarks=gather_remarks(each for part in parts for each in part.remarks.items()),
        calcifications=tuple(dict.fromkeys(each for part in parts for each in part.calcifications)),
        lesion_extras=dict(_lesion_extras(parts, extras)),
    )


def _joined(cells: set[str]) -> str:
    """`write_truth` writes joined cells, which must not be joined twice."""
    return joined(chain(*map(parted, cells))) if len(cells) > 1 else min(cells)


def _lesion_extras(
    parts: Sequence[Case], extras: dict[str, str]
) -> Iterator[tuple[Lesion, dict[str, str]]]:
    differing = [name for name, cell in extras.items() if parted(cell)[1:] and name != REVIEWED]
    for part in parts:
        for lesion in part.lesions:
            cells = {name: part.extras_at(lesion).get(name, "") for name in differing}
            if own := {name: cell for name, cell in cells.items() if cell != extras[name]}:
                yield lesion, own


def gather_remarks(said: Iterable[tuple[Circle, Remark]]) -> dict[Circle, Remark]:
    """One remark for each circle about which anything is said."""
    remarks: dict[Circle, Remark] = {}
    for circle, new in said:
        old = remarks.get(circle, Remark())
        remarks[circle] = Remark(
            old.reason or new.reason, joined([old.label, new.label]), joined([old.note, new.note])
        )
    return {circle: remark for circle, remark in remarks.items() if remark != Remark()}


def _case(listed: Input, rows: list[Row], taken: list[str]) -> Case:
    parts = [_part(listed, row, taken) for row in rows]
    lines = {part.kind: row for part, row in zip(parts, rows, strict=True)}
    case = merge(parts)
    if "normal" in lines and case.kind != "normal":
        raise lines["normal"].error(f"normal, but line {lines[case.kind].line} says {case.kind}")
    return case


def _part(listed: Input, row: Row, taken: list[str]) -> Case:
    """What one row says."""
    kind = _KINDS[word := _kind(row)]
    if kind == "normal" and (row["x_px"] or row["y_px"]):
        raise row.error("a normal image has no position; clear x_px and y_px, or change kind")
    if isinstance(spacing_mm := listed.override_spacing_mm, tuple):
        raise row.error(
            "a truth table cannot state unequal pixel sizes; "
            "clear spacing_mm and spacing_y_mm, so that the file's own are used"
        )
    if spacing_mm is not None and spacing_mm <= 0:
        raise row.error(f"spacing_mm must be above 0, not {spacing_mm:g}")
    return Case(
        listed.path,
        kind,
        listed.patient,
        spacing_mm,
        clusters=(_circle(row),) if kind == "cluster" else (),
        rejected=(_circle(row),) if word == "rejected" else (),
        extras=extras_of(listed, row, but=taken),
        invert=listed.invert,
        remarks=_remarks(row, word),
        calcifications=(_calcification(row),) if word == "calcification" else (),
    )


def _kind(row: Row) -> str:
    if (word := row.text("kind").casefold()) not in _KINDS:
        raise row.error(f"kind must be one of {', '.join(_KINDS)}, not {row['kind']!r}")
    return word


def _calcification(row: Row) -> TrueCalcification:
    circle = _circle(row, radius_px=None if row["radius_px"] else 0.0)
    return TrueCalcification(circle.x_px, circle.y_px, circle.radius_px, row.polygon(OUTLINE))


def _circle(row: Row, radius_px: float | None = None) -> Circle:
    x_px, y_px = row.number("x_px"), row.number("y_px")
    circle = Circle(x_px, y_px, row.number("radius_px") if radius_px is None else radius_px)
    if min(circle.x_px, circle.y_px) < -0.5 or circle.radius_px < 0:
        raise row.error("x_px, y_px and radius_px cannot be negative")
    return circle


def _remarks(row: Row, kind: str) -> dict[Circle, Remark]:
    reason, label, note = (row[column] for column in REMARKS)
    if not (reason or label or note):
        return {}
    if reason.casefold() not in get_args(Reason):
        known = ", ".join(filter(None, get_args(Reason)))
        raise row.error(f"rejected_as must be empty or one of {known}, not {reason!r}")
    if reason and kind != "rejected":
        raise row.error("only a rejected mark has a reason; clear rejected_as, or change kind")
    if (label or note) and kind != "cluster":
        raise row.error("only a cluster has a cluster_label or cluster_note; use another column")
    return {_circle(row): Remark(cast(Reason, reason.casefold()), label, note)}


def _optional_cells(case: Case) -> dict[str, str]:
    return {"invert": "yes", **case.extras} if case.invert else {**case.extras}


def _rows(case: Case, folder: Path) -> Iterator[dict[str, object]]:
    name = spell(Path(os.path.relpath(case.image, folder)).as_posix())
    image = {"image": name, "patient": case.patient, "spacing_mm": case.spacing_mm}
    image |= _optional_cells(case)

    def place(kind: str, lesion: Lesion) -> dict[str, object]:
        cells = {name: _short(getattr(lesion, name)) for name in ("x_px", "y_px", "radius_px")}
        return {**image, **case.lesion_extras.get(lesion, {}), "kind": kind, **cells}

    if case.kind not in ("cluster", "partial"):
        yield {**image, "kind": case.kind}
    for kind, circles in ("cluster", case.clusters), ("rejected", case.rejected):
        for circle in circles:
            said = case.remarks.get(circle, Remark())
            # One circle can be both a rejected proposal and an added cluster.
            said = Remark(said.reason) if kind == "rejected" else replace(said, reason="")
            cells = {column: getattr(said, field) for column, field in REMARKS.items()}
            yield place(kind, circle) | cells
    for each in case.calcifications:
        outline = POLYGON.show(each.outline) if each.outline else None
        yield place("calcification", each) | {OUTLINE: outline}


def _short(px: float) -> float:
    return int(px) if px == int(px) else round(px, 2)
