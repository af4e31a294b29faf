"""Our own tables: a list of images, and the truth table, which is such a list with findings."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from microcalc.datasets.tables import Row, read_table, write_table
from microcalc.errors import MicrocalcError
from microcalc.records import Case, Circle

COLUMNS = ("image", "patient", "spacing_mm", "kind", "x_px", "y_px", "radius_px")
REVIEWED = "reviewed"
"""An extra column. It says `partly` of an image that may hold clusters which no row locates."""

_YES_OR_NO = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}

CaseKind = Literal["cluster", "unlocated", "other", "normal", "partial"]

# From a row's kind to its image's. Among several rows, the first in this order wins.
_KINDS: dict[str, CaseKind] = {
    "cluster": "cluster",
    "unlocated": "unlocated",
    "other": "other",
    "normal": "normal",
    "rejected": "partial",
}


@dataclass(frozen=True, slots=True)
class Input:
    """One image of a table, by its absolute path."""

    image: Path
    spacing_mm: float | tuple[float, float] | None = None
    """A pair, between rows and between columns, only if the two differ."""
    patient: str = ""
    invert: bool = False


def read_inputs(path: Path | str) -> list[Input]:
    """One entry per image. `spacing_mm`, `spacing_y_mm`, `patient` and `invert` are optional."""
    return [_input(image, rows) for image, rows in _rows_by_image(path, ["image"]).items()]


def read_truth(path: Path | str) -> list[Case]:
    """One case per image, in the table's order. Columns of the user's own become `extras`."""
    return [_case(image, rows) for image, rows in _rows_by_image(path, ["image", "kind"]).items()]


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
        name: " | ".join(sorted({part.extras.get(name, "") for part in parts} - {""}))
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


def _rows_by_image(path: Path | str, required: Sequence[str]) -> dict[Path, list[Row]]:
    folder = Path(path).parent.resolve()
    images: dict[Path, list[Row]] = {}
    for row in read_table(path, required):
        name = row.text("image")
        if name.casefold().rstrip(":") in ("total", "grand total") and not (folder / name).exists():
            continue
        if "\0" in name:
            raise row.error(f"image {name!r} holds a NUL character, as no file name can")
        if "\\" in name and not (folder / name).exists():  # The table was made on Windows.
            name = name.replace("\\", "/")
        images.setdefault(Path(os.path.normpath(folder / name)), []).append(row)
    if not images:
        raise MicrocalcError(f"{path} lists no images")
    return images


def _input(image: Path, rows: list[Row]) -> Input:
    facts: dict[str, Any] = {}
    for column, read in ("spacing_mm", _spacing), ("patient", Row.text), ("invert", _yes_or_no):
        stated = [row for row in rows if row[column]]
        for row in stated:
            if facts.setdefault(column, value := read(row, column)) != value:
                raise row.error(f"{column} differs from line {stated[0].line}, for one image")
    if "spacing_mm" not in facts and (lone := [row for row in rows if row["spacing_y_mm"]]):
        raise lone[0].error("spacing_y_mm needs spacing_mm, the distance between columns")
    return Input(image, **facts)


def _spacing(row: Row, column: str) -> float | tuple[float, float]:
    x_mm = row.number(column)
    y_mm = row.number("spacing_y_mm") if row["spacing_y_mm"] else x_mm
    return x_mm if y_mm == x_mm else (y_mm, x_mm)


def _yes_or_no(row: Row, column: str) -> bool:
    if (answer := _YES_OR_NO.get(row[column].casefold())) is None:
        raise row.error(f"{column} must be yes or no, not {row[column]!r}")
    return answer


def _case(image: Path, rows: list[Row]) -> Case:
    listed = _input(image, rows)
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
    if row["spacing_mm"] and row.number("spacing_mm") <= 0:
        raise row.error(f"spacing_mm must be above 0, not {row['spacing_mm']}")
    if isinstance(listed.spacing_mm, tuple):
        raise row.error(
            "a truth table cannot state unequal pixel sizes; "
            "clear spacing_mm and spacing_y_mm, so that the file's own are used"
        )
    return Case(
        listed.image,
        kind,
        listed.patient,
        listed.spacing_mm,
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
    start = [Path(os.path.relpath(case.image, folder)).as_posix(), case.patient, case.spacing_mm]
    end = [_optional_cells(case).get(name, "") for name in extras]
    if case.kind not in ("cluster", "partial"):
        yield [*start, case.kind, None, None, None, *end]
    for kind, circles in ("cluster", case.clusters), ("rejected", case.rejected):
        for circle in circles:
            yield [*start, kind, *map(_short, (circle.x_px, circle.y_px, circle.radius_px)), *end]


def _short(px: float) -> float:
    return int(px) if px == int(px) else round(px, 2)
