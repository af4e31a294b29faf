"""The truth table: a table of images that also says what each holds."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, cast, get_args

from microcalc.datasets.inputs import Input, listed_images
from microcalc.datasets.names import spell
from microcalc.datasets.tables import Row, joined, read_table, write_table
from microcalc.records import Case, Circle, Reason, Remark

COLUMNS = ("image", "patient", "spacing_mm", "kind", "x_px", "y_px", "radius_px")
REVIEWED = "reviewed"
"""An extra column. It says `partly` of an image that may hold clusters which no row locates."""

REMARKS = {"rejected_as": "reason", "cluster_label": "label", "cluster_note": "note"}
"""Optional columns about a row's own circle, and the fields of `Remark` that they fill."""
OWN_COLUMNS = (*COLUMNS, "invert", *REMARKS)

CaseKind = Literal["cluster", "unlocated", "other", "normal", "partial"]

# From a row's kind to its image's. Among several rows, the first in this order wins.
_KINDS: dict[str, CaseKind] = {
    "cluster": "cluster",
    "unlocated": "unlocated",
    "other": "other",
    "normal": "normal",
    "rejected": "partial",
}


def read_truth(path: Path | str) -> list[Case]:
    """One case per image, in the table's order. Columns of the user's own become `extras`."""
    rows = list(read_table(path, ["image", "kind"]))
    return [_case(listed, own) for listed, own in listed_images(Path(path), rows)]


def write_truth(cases: Iterable[Case], path: Path | str) -> None:
    """Write a truth table whose image paths are relative to it."""
    cases = list(cases)
    folder = Path(path).parent.resolve()
    extras = list(dict.fromkeys(name for case in cases for name in _optional_cells(case)))
    remarks = REMARKS if any(case.remarks for case in cases) else {}
    rows = (row for case in cases for row in _rows(case, folder, extras, remarks.values()))
    write_table(path, [*COLUMNS, *extras, *remarks], rows)


def partly_reviewed(case: Case) -> bool:
    """If so, a mark away from its clusters is not known to be false."""
    return case.kind == "partial" or "partly" in case.extras.get(REVIEWED, "").casefold()


def merge(parts: Sequence[Case]) -> Case:
    """One case from several about one image. A circle that is there twice counts once."""
    if len(parts) == 1:
        return parts[0]
    extras = {
        name: joined(part.extras.get(name, "") for part in parts)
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
    )


def gather_remarks(said: Iterable[tuple[Circle, Remark]]) -> dict[Circle, Remark]:
    """One remark for each circle about which anything is said."""
    remarks: dict[Circle, Remark] = {}
    for circle, new in said:
        old = remarks.get(circle, Remark())
        remarks[circle] = Remark(
            old.reason or new.reason, joined([old.label, new.label]), joined([old.note, new.note])
        )
    return {circle: remark for circle, remark in remarks.items() if remark != Remark()}


def _case(listed: Input, rows: list[Row]) -> Case:
    parts = [_part(listed, row) for row in rows]
    lines = {part.kind: row for part, row in zip(parts, rows, strict=True)}
    case = merge(parts)
    if "normal" in lines and case.kind != "normal":
        raise lines["normal"].error(f"normal, but line {lines[case.kind].line} says {case.kind}")
    return case


def _part(listed: Input, row: Row) -> Case:
    """What one row says."""
    kind = _KINDS.get(row.text("kind").casefold())
    if kind is None:
        raise row.error(f"kind must be one of {', '.join(_KINDS)}, not {row['kind']!r}")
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
        rejected=(_circle(row),) if kind == "partial" else (),
        extras={name: row[name] for name in row.cells if name not in OWN_COLUMNS},
        invert=listed.invert,
        remarks=_remarks(row, kind),
    )


def _circle(row: Row) -> Circle:
    circle = Circle(row.number("x_px"), row.number("y_px"), row.number("radius_px"))
    if min(circle.x_px, circle.y_px) < -0.5 or circle.radius_px < 0:
        raise row.error("x_px, y_px and radius_px cannot be negative")
    return circle


def _remarks(row: Row, kind: CaseKind) -> dict[Circle, Remark]:
    reason, label, note = (row[column] for column in REMARKS)
    if not (reason or label or note):
        return {}
    if reason.casefold() not in get_args(Reason):
        known = ", ".join(filter(None, get_args(Reason)))
        raise row.error(f"rejected_as must be empty or one of {known}, not {reason!r}")
    if reason and kind != "partial":
        raise row.error("only a rejected mark has a reason; clear rejected_as, or change kind")
    if (label or note) and kind != "cluster":
        raise row.error("only a cluster has a cluster_label or cluster_note; use another column")
    return {_circle(row): Remark(cast(Reason, reason.casefold()), label, note)}


def _optional_cells(case: Case) -> dict[str, str]:
    return {"invert": "yes", **case.extras} if case.invert else {**case.extras}


def _rows(
    case: Case, folder: Path, extras: list[str], remarks: Collection[str]
) -> Iterator[list[object]]:
    name = spell(Path(os.path.relpath(case.image, folder)).as_posix())
    start = [name, case.patient, case.spacing_mm]
    end = [_optional_cells(case).get(column, "") for column in extras]
    if case.kind not in ("cluster", "partial"):
        yield [*start, case.kind, None, None, None, *end, *[None] * len(remarks)]
    for kind, circles in ("cluster", case.clusters), ("rejected", case.rejected):
        for circle in circles:
            place = map(_short, (circle.x_px, circle.y_px, circle.radius_px))
            said = case.remarks.get(circle, Remark())
            # One circle can be both a rejected proposal and an added cluster.
            said = Remark(said.reason) if kind == "rejected" else replace(said, reason="")
            yield [*start, kind, *place, *end, *(getattr(said, field) for field in remarks)]


def _short(px: float) -> float:
    return int(px) if px == int(px) else round(px, 2)
