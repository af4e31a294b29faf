"""The columns in which a table says what a DICOM header would: patient, exam, side and view."""

import re
from collections.abc import Container
from functools import lru_cache

from microcalc.datasets.tables import Row
from microcalc.readers.labels import Label, as_text, modifiers_in, read_label, side_named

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


def heading_of(name: str, columns: Container[str]) -> str:
    return next((heading for heading in HEADINGS[name] if heading in columns), name)


def said_in(row: Row) -> dict[str, str]:
    """A row's value for each of `HEADINGS`. A view such as `RMLOID` gives its side and modifier."""
    cells = {name: row[heading_of(name, row.cells)] for name in HEADINGS}
    cells = {name: "" if cell.casefold() in _NOTHING else cell for name, cell in cells.items()}
    for name in "patient", "exam":
        if _ROUNDED_NUMBER.fullmatch(cells[name]):
            raise row.error(
                f"{heading_of(name, row.cells)} is a number that a spreadsheet has rounded, which "
                "may make two into one; save the original table with that column as text"
            )
    side, label = side_named(cells["side"]), _label(cells["view"], cells["view_modifier"])
    if cells["side"] and not side:
        raise row.error(
            f"{heading_of('side', row.cells)} must be L, R, left, right or empty, not "
            f"{cells['side']!r}; if the column means something else, rename it"
        )
    if side and label.side not in ("", side):
        raise row.error(f"the side is {side}, but the view is {cells['view']}")
    return cells | {
        "side": side or label.side,
        "view": label.view,
        "view_modifier": as_text(label.modifiers),
    }


@lru_cache(maxsize=256)
def _label(view: str, modifier: str) -> Label:
    """A view that DICOM does not list, such as RSNA's `AT`, is one of its own."""
    label = read_label(view)
    return Label(label.side, label.view or view.upper(), label.modifiers | modifiers_in(modifier))
