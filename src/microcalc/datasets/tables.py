"""The one CSV reader, for tables as spreadsheets save them, and the one writer."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, repeat, starmap
from pathlib import Path
from typing import TYPE_CHECKING

from microcalc.errors import MicrocalcError
from microcalc.geometry import FINEST_SPACING_MM, MAX_SIDE_MM
from microcalc.polygons import Outline

if TYPE_CHECKING:
    from pandas import DataFrame

FRAME = Path("the data frame")
"""What a data frame is called in errors. Like a table's, its paths start at its folder: `.`"""

LONGEST_SIDE_PX = round(MAX_SIDE_MM / FINEST_SPACING_MM)

_SEPARATORS = ",;\t|"
_PATHS = ("image", "best_image")
_JOINT = " | "
_HEADER_WITHIN_LINES = 50
_NUMBER, _TEXT = (float, int), (str, Path)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")

# Text that would not come back from a spreadsheet as it went in. Plain numbers do come back.
_FRAGILE = re.compile(
    r"""('|\./)*(
        [\s=+\-@\uff1d\uff0b\uff0d\uff20].* | .*\s             # a formula, or padded
      | (?!(0|[1-9]\d{0,10})(\.\d{0,3}[1-9])?\Z)
        [\d.][\d.,:/ -]*(e[+-]?\d+|%)?                         # 007, 1e5, 3-4, a long number
      | (\d+[ -]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[ -]?\d+
      | true | false
    )""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Row:
    """One row's cells as they are written, under column names in lower case with underscores."""

    path: Path
    line: int
    separator: str
    cells: dict[str, str]
    counted_in: str = "line"

    def __getitem__(self, column: str) -> str:
        """A cell's text, without guard or padding; empty if the table lacks the column."""
        return _restore(self.cells.get(column, ""), column)

    @property
    def place(self) -> str:
        return f"{self.counted_in} {self.line}"

    def error(self, cause: str) -> MicrocalcError:
        return MicrocalcError(f"{self.path}, {self.place}: {cause}")

    def text(self, column: str) -> str:
        """A cell that must be filled."""
        if not self[column]:
            raise self.error(f"{column} is {'empty' if column in self.cells else 'missing'}")
        return self[column]

    def number(self, column: str) -> float:
        """A finite number, with a decimal point or a decimal comma."""
        text = self.text(column)
        usual_mark = "," if self.separator == ";" else "."
        if (grouped := _MAYBE_THOUSANDS.fullmatch(text)) and grouped[1] != usual_mark:
            raise self.error(
                f"{column} {text!r} could be thousands or a decimal; "
                f"write {text.replace(grouped[1], '')} or {text.replace(grouped[1], usual_mark)}"
            )
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(
                f"{column} must be a plain number (no units or thousands marks), not {text!r}"
            )
        return value

    def polygon(self, column: str) -> Outline:
        """Three or more corners, written as `[[x, y], ...]`; none if the cell is empty."""
        if not self[column]:
            return ()
        try:
            corners = tuple((float(x), float(y)) for x, y in json.loads(self[column]))
        except (ValueError, TypeError, OverflowError):
            corners = ()
        if len(corners) < 3 or not all(abs(px) < LONGEST_SIDE_PX for px in chain(*corners)):
            raise self.error(
                f"{column} must be three or more corners in pixels, like [[1,2],[5,2],[3,6]]"
            )
        return corners


def column_name(heading: str) -> str:
    """`Spacing mm` and `spacing_mm` name one column."""
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, with their endings."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError as error:
        raise MicrocalcError(
            f'{path} is not UTF-8 text; save it as UTF-8 ("CSV UTF-8" in a spreadsheet)'
        ) from error


def read_table(path: Path | str, required: Sequence[str]) -> Iterator[Row]:
    """The rows below the first line that names every `required` column, less the blank ones."""
    path = Path(path)
    lines = read_lines(path)
    top = list(islice(lines, _HEADER_WITHIN_LINES))
    above, separator, columns = _find_header(path, top, required)
    reader = csv.reader(
        chain(top[above:], lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = above + 1
    try:
        for cells in reader:
            padded = chain(cells, repeat(""))
            row = Row(path, line, separator, dict(zip(columns, padded, strict=False)))
            if any(cell.strip() for cell in cells[len(columns) :]):
                raise row.error(
                    f"{len(cells)} cells under {len(columns)} columns; "
                    f"put quotes around a cell that holds {separator!r}"
                )
            row.cells.pop("", None)
            repeats_header = row[required[0]].casefold() == required[0] and columns == [
                column_name(cell) for cell in cells
            ]
            if any(map(str.strip, row.cells.values())) and not repeats_header:
                yield row
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise MicrocalcError(f"{path}, line {line}: {error}; check its quotes") from error


def read_frame(frame: "DataFrame", required: Sequence[str]) -> Iterator[Row]:
    """A data frame's rows, as if they had been read from a table."""
    columns = [column_name(str(label)) for label in frame.columns]
    if missing := set(required) - set(columns):
        raise MicrocalcError(f"{FRAME} has no column named {' or '.join(sorted(missing))}")
    _check_distinct(columns, str(FRAME))
    # A gap turns a column of whole numbers into floats, which would make patient 7 into 7.0.
    texts = frame.convert_dtypes().astype("str").fillna("")
    for position, cells in enumerate(texts.itertuples(index=False, name=None)):
        if any(cells):
            yield Row(FRAME, position, ",", dict(zip(columns, cells, strict=True)), "row")


def joined(texts: Iterable[str]) -> str:
    """One cell from those of an image's rows, such as `2 | 4` where they differ."""
    return _JOINT.join(sorted(set(texts) - {""}))


def parted(cell: str) -> list[str]:
    """The values that `joined` made a cell from."""
    return cell.split(_JOINT)


def write_table(path: Path | str, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write rows as they come, and put the file in place once it is whole.

    Pass numbers as numbers, and None for an empty cell. Text that a spreadsheet would run or
    reinterpret gets a prefix, which `read_table` takes off: `./` on an image, which leaves it a
    path for any other reader, and `'` on anything else.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            for row in chain([columns], rows):
                cells = starmap(_cell, zip(columns, row, strict=True))
                file.write(",".join(cells) + "\n")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _find_header(path: Path, top: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its separator and its column names."""
    missing = set(required)
    for line, text in enumerate(top, 1):
        for separator in _SEPARATORS:
            headings = next(csv.reader([text[:10_000]], delimiter=separator, skipinitialspace=True))
            columns = [column_name(_restore(heading)) for heading in headings]
            missing = min(missing, set(required) - set(columns), key=len)
            if missing:
                continue
            _check_distinct(columns, f"{path}, line {line}")
            return line, separator, columns
    raise MicrocalcError(
        f"{path} has no column named {' or '.join(sorted(missing))}; it must be a UTF-8 CSV table "
        f"whose header row names {', '.join(required)}"
    )


def _check_distinct(columns: list[str], where: str) -> None:
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise MicrocalcError(f"{where}: two columns are named {twice[0]}")


def _cell(column: str, value: object) -> str:
    if isinstance(value, _NUMBER):  # Most cells are, and none needs a guard or quotes.
        return str(value)
    if value is None:
        return ""
    return _text_cell(column, str(value)) if isinstance(value, _TEXT) else _quoted(value)


@lru_cache(maxsize=256)  # Most columns repeat a few words.
def _text_cell(column: str, text: str) -> str:
    if _FRAGILE.fullmatch(text):
        text = ("./" if column in _PATHS and not Path(text).is_absolute() else "'") + text
    return _quoted(text)


def _quoted(value: object) -> str:
    text = str(value)
    # Spreadsheets may split at semicolons and tabs too, which `csv.writer` would leave unquoted.
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _restore(cell: str, column: str = "") -> str:
    if cell.startswith(("'", "./") if column in _PATHS else "'"):
        text = cell[1:] if cell[0] == "'" else cell[2:]
        if _FRAGILE.fullmatch(text):
            return text
    return cell.strip()
