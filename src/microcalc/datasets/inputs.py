"""An image to analyse, and what a table of images says about each."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from microcalc.datasets.exams import said_in
from microcalc.datasets.names import unspell
from microcalc.datasets.tables import FRAME, Row, column_name, joined, read_frame, read_table
from microcalc.errors import MicrocalcError
from microcalc.polygons import Outline
from microcalc.readers import read
from microcalc.records import Acquisition, Circle, Mammogram

if TYPE_CHECKING:
    from pandas import DataFrame

_YES_OR_NO = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}

# A column copied from DICOM, such as PixelSpacing, is not among the pixel sizes: it would override
# headers with a size that still has to be divided by the magnification.
_PIXEL_SIZE = re.compile(
    r"(pixel_)?spacing|(spacing|pixel_?(spacing|size|pitch))_?(in_)?[(\[]?mm[)\]]?"
)
_MAYBE_PIXEL_SIZE = re.compile(r"spacing(?!_source)|(px|pixel)_?(size|pitch)|(per_|/)(px|pixel)")


@dataclass(frozen=True, slots=True)
class Input:
    """A file, how to read it, and what a table says about it.

    Attributes:
        path: The file.
        spacing_mm: The pixel size, if the file states none.
        override_spacing_mm: A table's pixel size, which replaces the file's. It is a pair, between
            rows and between columns, only if the two differ.
        invert: The file is a negative, with nothing in it to say so.
        patient: A table's name for the person. It groups images, and is not stored as text.
        listed_as: The table's `image` cell, just as it is written there; several if they differ.
        cells: Those of the table's cells that are to be kept with the results.
        exam: A table's name for the exam, within that patient. It is not stored as text either.
        side, view, view_modifier: A table's, such as `L` and `CC`, which replace the file's.
        regions: Those that are to be measured.

    Example:
        image = Input(Path("film.png"), spacing_mm=0.05).read()
    """

    path: Path
    spacing_mm: float | None = None
    override_spacing_mm: float | tuple[float, float] | None = None
    invert: bool = False
    patient: str = field(default="", repr=False)
    listed_as: tuple[str, ...] = ()
    cells: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    exam: str = field(default="", repr=False)
    side: str = ""
    view: str = ""
    view_modifier: str = ""
    regions: tuple[Circle | Outline, ...] = ()

    @property
    def options(self) -> dict[str, Any]:
        """The keywords for `read` and `read_header`."""
        return {
            "spacing_mm": self.spacing_mm,
            "override_spacing_mm": self.override_spacing_mm,
            "invert": self.invert,
        }

    def described(self, by_file: Acquisition) -> Acquisition:
        """What its file says, with the table's side and view."""
        if not (self.side or self.view or self.view_modifier):
            return by_file
        return replace(
            by_file,
            kind="specimen" if self.view == "SPECIMEN" else by_file.kind,
            side=self.side or by_file.side,
            view=self.view or by_file.view,
            view_modifier=self.view_modifier or by_file.view_modifier,
        )

    def read(self) -> Mammogram:
        """Read the file with these options. Raises `Refusal` if it cannot be analysed."""
        return read(self.path, **self.options)


def read_inputs(
    table: "Path | DataFrame",
    spacing_mm: float | None = None,
    *,
    invert: bool = False,
    keep: Sequence[str] = (),
) -> list[Input]:
    """One input for each image of a table or a data frame.

    `spacing_mm` and `invert` are the call's own options, and `keep` names the columns to keep.
    """
    path, rows = rows_of(table, ["image"])
    columns = rows[0].cells.keys() if rows else ()
    if spacing_mm is not None and not _spacing_column(columns):
        for column in filter(_MAYBE_PIXEL_SIZE.search, columns):
            raise MicrocalcError(
                f"{path} has a column {column}, which --spacing-mm would stand in for; "
                "head it spacing_mm if it holds pixel sizes in millimetres, or else rename it"
            )
    kept = {name: column_name(name) for name in keep if column_name(name) in columns}
    return [
        replace(
            item,
            spacing_mm=spacing_mm,
            invert=invert or item.invert,
            listed_as=tuple(dict.fromkeys(row.cells["image"] for row in own)),
            cells={name: joined(row[column] for row in own) for name, column in kept.items()},
        )
        for item, own in listed_images(path, rows)
    ]


def rows_of(table: "Path | DataFrame", required: Sequence[str]) -> tuple[Path, list[Row]]:
    """What a table or a data frame is called, and its rows."""
    if isinstance(table, Path):
        return table, list(read_table(table, required))
    return FRAME, list(read_frame(table, required))


def listed_images(table: Path, rows: Sequence[Row]) -> Iterator[tuple[Input, list[Row]]]:
    """Each image of a table, with its rows, which must agree about it."""
    folder, images = table.parent.resolve(), dict[Path, list[Row]]()
    for row in rows:
        name = row.text("image")
        if name.casefold().rstrip(":") in ("total", "grand total") and not (folder / name).exists():
            continue
        if "\0" in name:
            raise row.error(f"image {name!r} holds a NUL character, as no file name can")
        images.setdefault(file_named(folder, name), []).append(row)
    if not images:
        raise MicrocalcError(f"{table} lists no images")
    spacing_column = _spacing_column(rows[0].cells) or "spacing_mm"
    for path, own in images.items():
        yield _input(path, own, spacing_column), own


def file_named(folder: Path, name: str) -> Path:
    """The file that a cell of a table in this folder names."""
    if "\\" in name:
        # Unless it spells out a byte or is part of the name, the table was made on Windows.
        there = (each for each in (unspell(name), name) if os.path.lexists(folder / each))
        name = next(there, name.replace("\\", "/"))
    return Path(os.path.normpath(folder / name))


def _spacing_column(columns: Iterable[str]) -> str | None:
    found = list(filter(_PIXEL_SIZE.fullmatch, columns))
    if "spacing_mm" in found:
        return "spacing_mm"
    if len(found) > 1:
        raise MicrocalcError(
            f"the columns {found[0]} and {found[1]} both give a pixel size; "
            "head the one to use spacing_mm"
        )
    return next(iter(found), None)


def _input(path: Path, rows: list[Row], spacing_column: str) -> Input:
    said: dict[str, Any] = {}
    first: dict[str, Row] = {}
    for row in rows:
        own: dict[str, Any] = {name: value for name, value in said_in(row).items() if value}
        if row[spacing_column]:
            own["override_spacing_mm"] = _spacing(row, spacing_column)
        if row["invert"]:
            own["invert"] = _yes_or_no(row, "invert")
        for name, value in own.items():
            earlier = first.setdefault(name, row)
            if said.setdefault(name, value) != value:
                column = spacing_column if name == "override_spacing_mm" else name
                raise row.error(f"{column} differs from {earlier.place}, for one image")
    if "override_spacing_mm" not in said and (lone := [r for r in rows if r["spacing_y_mm"]]):
        raise lone[0].error("spacing_y_mm needs spacing_mm, the distance between columns")
    return Input(path, **said)


def _spacing(row: Row, column: str) -> float | tuple[float, float]:
    x_mm = row.number(column)
    y_mm = row.number("spacing_y_mm") if row["spacing_y_mm"] else x_mm
    return x_mm if y_mm == x_mm else (y_mm, x_mm)


def _yes_or_no(row: Row, column: str) -> bool:
    if (answer := _YES_OR_NO.get(row[column].casefold())) is None:
        raise row.error(f"{column} must be yes or no, not {row[column]!r}")
    return answer
