"""CBIS-DDSM: the calcification tables, with a mask image for each finding."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pydicom
from pydicom.errors import InvalidDicomError

from microcalc.datasets.public.common import (
    Note,
    enclosing_circle,
    find_files,
    find_tables,
    opaque_key,
)
from microcalc.datasets.tables import Row, read_table
from microcalc.errors import MicrocalcError, Refusal
from microcalc.readers import quietly
from microcalc.readers.masks import read_mask
from microcalc.records import Case, Circle

_IMAGE, _CROP, _MASK = "image_file_path", "cropped_image_file_path", "roi_mask_file_path"
_EXTRAS = {"density": "breast_density", "pathology": "pathology", "subtlety": "subtlety"}
_FINE_TYPES = ("PLEOMORPHIC", "AMORPHOUS", "FINE_LINEAR", "PUNCTATE")
_MOST_STRETCH = 0.1
_NOT_STATED = ("", "NA", "N/A")
_UNREADABLE = InvalidDicomError, AttributeError, EOFError, OSError, RuntimeError, ValueError

Series = dict[str, dict[Path, tuple[int, int]]]
"""By Series Instance UID, each file with its rows and columns."""


def read(source: Path) -> Iterator[Case | Note]:
    tables = find_tables(source, r"calc_case_description.*\.csv", "calc_case_description_*.csv")
    series = _index(source if source.is_dir() else source.parent)
    for table in tables:
        for row in read_table(table, ["patient_id", _IMAGE, _CROP, _MASK]):
            try:
                yield from _row(row, series)
            except MicrocalcError as error:
                yield Note(f"{error}; left out", lost=True)


def _index(folder: Path) -> Series:
    """By header, as downloads rename folders, and by folder, as anonymisers replace UIDs."""
    series: Series = defaultdict(dict)
    for path in find_files(folder, r".*\.dcm"):
        # The row that needs an unreadable file will report it missing.
        with quietly(), suppress(*_UNREADABLE):
            header = pydicom.dcmread(path, stop_before_pixels=True)
            for uid in header.get("SeriesInstanceUID", path.parent.name), path.parent.name:
                series[uid][path] = header.Rows, header.Columns
    return series


def _files(row: Row, column: str, series: Series) -> dict[Path, tuple[int, int]]:
    parts = row[column].replace("\\", "/").split("/")
    return {path: shape for part in parts for path, shape in series.get(part, {}).items()}


def _row(row: Row, series: Series) -> Iterator[Case | Note]:
    if not (files := _files(row, _IMAGE, series)):
        raise row.error("no readable DICOM file has the Series UID of its full image")
    image = max(files, key=files.__getitem__)
    # The files give each view a patient and a study of its own.
    patient = opaque_key("cbis", row.text("patient_id").upper())
    extras = {name: row[column] for name, column in _EXTRAS.items()}
    split = "test" if "-test_" in row[_IMAGE].casefold() else "training"
    case = Case(image, "unlocated", patient, extras={"exam": patient, **extras, "split": split})
    where = f"{row.path.name}, line {row.line}"
    if row["abnormality_type"].casefold() == "mass":
        case = replace(case, kind="other")
    elif cause := _why_no_cluster(row):
        yield Note(f"{where}: {cause} are no cluster; taken as other")
        case = replace(case, kind="other")
    elif "DIFFUSE" in row["calc_distribution"].upper():
        yield Note(f"{where}: the calcifications are diffuse; taken as unlocated")
    elif circle := _circle(_files(row, _MASK, series) | _files(row, _CROP, series), files[image]):
        case = replace(case, kind="cluster", clusters=(circle,))
    else:
        yield Note(f"{where}: no mask fits the image; taken as unlocated", lost=True)
    yield case


def _why_no_cluster(row: Row) -> str:
    calc_type, pathology = row["calc_type"].upper(), row["pathology"].upper()
    coarse = calc_type not in _NOT_STATED and not any(fine in calc_type for fine in _FINE_TYPES)
    # The set gives arteries a linear distribution.
    if coarse and "VASCULAR" in calc_type and pathology != "MALIGNANT":
        return "vascular calcifications"
    if row["calc_distribution"].upper() in _NOT_STATED and (coarse or "BENIGN" in pathology):
        return f"{'coarse' if coarse else 'benign'} calcifications without a distribution"
    return ""


def _circle(files: dict[Path, tuple[int, int]], shape: tuple[int, int]) -> Circle | None:
    """Some rows swap mask and crop, so the mask is the file that has just two grey levels."""
    for path in sorted(files, key=files.__getitem__, reverse=True):
        scale_y, scale_x = np.divide(shape, files[path])
        # A mask may be a scaled copy of the image's frame, but not one of another shape.
        if abs(scale_x / scale_y - 1) >= _MOST_STRETCH:
            continue
        with suppress(Refusal):
            pixels = read_mask(path)
            inside = pixels > pixels.min()
            if inside.any() and np.ptp(pixels[inside]) == 0:
                mask = inside.view(np.uint8)
                outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
                return enclosing_circle((np.concatenate(outlines) + 0.5) * (scale_x, scale_y) - 0.5)
    return None
