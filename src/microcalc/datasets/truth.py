"""The truth table: a table of images that also says what each holds."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from microcalc.datasets.inputs import Input, listed_images
from microcalc.datasets.names import spell
from microcalc.datasets.tables import Row, joined, read_table, write_table
from microcalc.records import Case, Circle

COLUMNS = ("image", "patient", "spacing_mm", "kind", "x_px", "y_px", "radius_px")
REVIEWED = "reviewed"
"""An extra column. It says `partly` of an image that may hold clusters which no row locates."""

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
    rows = (row for case in cases for row in _rows(case, folder, extras))
    write_table(path, [*COLUMNS, *extras], rows)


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
    )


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
        extras={name: row[name] for name in row.cells if name not in (*COLUMNS, "invert")},
        invert=listed.invert,
    )


def _circle(row: Row) -> Circle:
    circle = Circle(row.number("x_px"), row.number("y_px"), row.number("radius_px"))
    if min(circle.x_px, circle.y_px) < -0.5 or circle.radius_px < 0:
        raise row.error("x_px, y_px and radius_px cannot be negative")
    return circle


def _optional_cells(case: Case) -> dict[str, str]:
    return {"invert": "yes", **case.extras} if case.invert else {**case.extras}


def _rows(case: Case, folder: Path, extras: list[str]) -> Iterator[list[object]]:
    name = spell(Path(os.path.relpath(case.image, folder)).as_posix())
    start = [name, case.patient, case.spacing_mm]
    end = [_optional_cells(case).get(column, "") for column in extras]
    if case.kind not in ("cluster", "partial"):
        yield [*start, case.kind, None, None, None, *end]
    for kind, circles in ("cluster", case.clusters), ("rejected", case.rejected):
        for circle in circles:
            yield [*start, kind, *map(_short, (circle.x_px, circle.y_px, circle.radius_px)), *end]


def _short(px: float) -> float:
    return int(px) if px == int(px) else round(px, 2)
