"""VinDr-Mammo: `finding_annotations.csv`, with a box for each finding."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from microcalc.datasets.public.common import Note, find_tables, opaque_key
from microcalc.datasets.tables import Row, column_name, read_table
from microcalc.errors import MicrocalcError
from microcalc.records import Case, Circle

_BOX = ("xmin", "ymin", "xmax", "ymax")
_EXTRAS = {"density": "breast_density", "birads": "breast_birads", "split": "split"}
_NORMAL, _CALCIFICATION = "no_finding", "suspicious_calcification"
_OTHER_FINDINGS = (
    *("mass", "asymmetry", "focal_asymmetry", "global_asymmetry", "architectural_distortion"),
    *("skin_thickening", "skin_retraction", "nipple_retraction", "suspicious_lymph_node"),
)


def read(source: Path) -> Iterator[Case | Note]:
    for table in find_tables(source, r"finding_annotations\.csv", "finding_annotations.csv"):
        for row in read_table(table, ["study_id", "image_id", "finding_categories", *_BOX]):
            try:
                yield from _row(row)
            except MicrocalcError as error:
                yield Note(f"{error}; left out", lost=True)


def _row(row: Row) -> Iterator[Case | Note]:
    study = row.text("study_id")
    image = row.path.parent / "images" / study / f"{row.text('image_id')}.dicom"
    # The set names no patients, so the study stands for the woman.
    extras = {name: row[column] for name, column in _EXTRAS.items()}
    case = Case(image, "other", opaque_key("vindr", study), extras=extras)
    listed = re.findall(r"\w+(?:\s+\w+)*", row.text("finding_categories"))
    categories = set(map(column_name, listed))
    if not categories or categories - {_NORMAL, _CALCIFICATION, *_OTHER_FINDINGS}:
        raise row.error(f"unknown finding_categories, {row['finding_categories']}")
    if categories == {_NORMAL}:
        # Some breasts were called suspicious without a finding being drawn on this view.
        suspicious = re.search("[3-6]", row["breast_birads"])
        case = replace(case, kind="other" if suspicious else "normal")
    elif _CALCIFICATION in categories:
        try:
            case = replace(case, kind="cluster", clusters=(_circle(row),))
        except MicrocalcError as error:
            yield Note(f"{error}; taken as unlocated", lost=True)
            case = replace(case, kind="unlocated")
    yield case


def _circle(row: Row) -> Circle:
    left, top, right, bottom = map(row.number, _BOX)
    if right < left or bottom < top:
        raise row.error("the box ends before it starts")
    # Some boxes reach past the image's edge.
    left, top = max(left, 0), max(top, 0)
    return Circle((left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top, 0) / 2)
