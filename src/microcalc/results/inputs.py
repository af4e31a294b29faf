"""From the files, folders and tables that a user names to the images of a run."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from microcalc.datasets import read_inputs
from microcalc.errors import MicrocalcError
from microcalc.readers import find_images, read
from microcalc.records import Mammogram

RECORD_NAME = "results.sqlite"
EXPORTED_FOLDERS = ("overlays", "dicom")
EXPORTED_TABLES = ("images.csv", "clusters.csv", "calcifications.csv", "exams.csv")


@dataclass(frozen=True, slots=True)
class Input:
    """A file and how to read it. `patient` is a table's name for the person, and never stored."""

    path: Path
    spacing_mm: float | None = None
    override_spacing_mm: float | None = None
    invert: bool = False
    patient: str = field(default="", repr=False)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords for `read` and `read_header`."""
        return {
            "spacing_mm": self.spacing_mm,
            "override_spacing_mm": self.override_spacing_mm,
            "invert": self.invert,
        }

    def read(self) -> Mammogram:
        return read(self.path, **self.options)


def name_of(path: Path | str, root: Path) -> str:
    """What tables call a file under `root`. Bytes that are not UTF-8 are spelt out, as `\\xe9`."""
    name = str(path).removeprefix(str(root)).lstrip(os.sep).replace(os.sep, "/")
    return os.fsencode(name).decode(errors="backslashreplace")


def gather(
    sources: Iterable[Path | str], spacing_mm: float | None = None, *, invert: bool = False
) -> tuple[Path, dict[str, Input]]:
    """The folder that holds all `sources`, and their images by name within it, sorted.

    An image named twice counts once, and keeps what a table says about it.
    """
    folders: set[str] = set()
    found: dict[str, Input] = {}
    for source in map(Path, sources):
        if not os.path.lexists(source):
            raise MicrocalcError(f"{source} does not exist")
        # Only the folder is resolved: a link to an image is an input under its own name.
        folder = (source if source.is_dir() else source.parent).resolve()
        folders.add(str(folder))
        listed: Iterable[Input]
        if source.is_dir():
            listed = (Input(path, spacing_mm, None, invert) for path in _images_in(folder))
        elif source.suffix.lower() == ".csv":
            listed = _rows_of(folder / source.name, spacing_mm, invert)
        else:
            listed = [Input(folder / source.name, spacing_mm, None, invert)]
        for item in listed:
            key = str(item.path)
            found[key] = _merge(found[key], item) if key in found else item
            folders.add(key.rpartition(os.sep)[0] or os.sep)
    if not found:
        raise MicrocalcError("found no images; give image files, folders of them, or a CSV table")
    root = Path(os.path.commonpath(folders))
    return root, dict(sorted((name_of(path, root), item) for path, item in found.items()))


def _images_in(folder: Path) -> Iterator[Path]:
    @cache
    def is_export(inner: Path) -> bool:
        # Overlays and DICOM results, of this run or an earlier one, are not mammograms.
        here = inner.name in EXPORTED_FOLDERS and (inner.parent / RECORD_NAME).exists()
        return here or (inner != folder and is_export(inner.parent))

    return (path for path in find_images(folder) if not is_export(path.parent))


def _rows_of(table: Path, spacing_mm: float | None, invert: bool) -> Iterator[Input]:
    for row in read_inputs(table):
        yield Input(row.image, spacing_mm, row.spacing_mm, invert, row.patient)


def _merge(first: Input, second: Input) -> Input:
    spacings = {first.override_spacing_mm, second.override_spacing_mm} - {None}
    patients = {first.patient, second.patient} - {""}
    if len(spacings) > 1 or len(patients) > 1:
        raise MicrocalcError(f"two tables disagree on the spacing or patient of {first.path}")
    override_mm, patient = next(iter(spacings), None), next(iter(patients), "")
    return Input(first.path, first.spacing_mm, override_mm, first.invert, patient)
