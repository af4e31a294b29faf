"""The columns in which a table says what a DICOM header would: patient, exam, side and view."""

import re
from collections.abc import Container
from functools import lru_cache
from unicodedata import normalize

from microcalc.datasets.tables import Row
from microcalc.errors import MicrocalcError
from microcalc.readers.labels import Label, as_text, read_label, side_named

HEADINGS = {
    "patient": ("patient", "patient_id"),
    "exam": ("exam", "study_id"),
    "side": ("side", "laterality"),
    "view": ("view", "view_position"),
    "view_modifier": ("view_modifier",),
}
"""Of a column's names, the first that a table has is read."""

# What R, pandas, databases and spreadsheets write for an empty cell.
_NOTHING = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "unknown"}
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0")  # As pandas writes one in a column with gaps.
_CODE = re.compile(r"[A-Za-z0-9]{1,6}")


def heading_of(name: str, columns: Container[str]) -> str:
    return next((heading for heading in HEADINGS[name] if heading in columns), name)


def said_in(row: Row) -> dict[str, str]:
    """A row's value for each of `HEADINGS`. A view such as `RMLOID` gives its side and modifier."""
    side_cell, view_cell = (normalize("NFKC", _cell(row, name)) for name in ("side", "view"))
    side, label = side_named(side_cell), _label(view_cell)
    if side_cell and not side:
        raise _not_understood(row, "side", "L, R, left, right")
    if view_cell and not (label.view or label.modifiers):
        raise _not_understood(row, "view", "a view such as CC or MLO")
    if side and label.side not in ("", side):
        raise row.error(f"the side is {side}, but the view is {view_cell}")
    return {
        "patient": _identifier(row, "patient"),
        "exam": _identifier(row, "exam"),
        "side": side or label.side,
        "view": label.view,
        "view_modifier": as_text(label.modifiers | _label(_cell(row, "view_modifier")).modifiers),
    }


def _cell(row: Row, name: str) -> str:
    text = row[heading_of(name, row.cells)]
    return "" if text.casefold() in _NOTHING else text


def _identifier(row: Row, name: str) -> str:
    text = _cell(row, name)
    if _ROUNDED_NUMBER.fullmatch(text):
        raise row.error(
            f"{heading_of(name, row.cells)} is a number that a spreadsheet has rounded, which may "
            "make two into one; save the original table with that column as text"
        )
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


@lru_cache(maxsize=256)
def _label(text: str) -> Label:
    """A code that is not among DICOM's views, such as RSNA's `AT`, is a view of its own."""
    label = read_label(text)
    return label._replace(view=text.upper()) if not label.view and _CODE.fullmatch(text) else label


def _not_understood(row: Row, name: str, expected: str) -> MicrocalcError:
    return row.error(
        f"{heading_of(name, row.cells)} must be {expected} or empty, not {_cell(row, name)!r}; "
        "if the column means something else, rename it"
    )
