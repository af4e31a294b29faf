"""From the files, folders and tables that a user names to the images of a run."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from microcalc.datasets import read_inputs
from microcalc.errors import MicrocalcError
from microcalc.readers import find_images, read
from microcalc.records import Mammogram

RECORD_NAME = "results.sqlite"
EXPORTED_FOLDERS = ("overlays", "dicom")
EXPORTED_TABLES = ("images.csv", "clusters.csv", "calcifications.csv", "exams.csv")

# What follows a results folder's path in that of an overlay or a DICOM result.
_EXPORT = re.compile(r"/(?=overlays/.*\.png$|dicom/(\w{32}-[a-z]+\.dcm|\.\w+\.partial)$)", re.S)


@dataclass(frozen=True, slots=True)
class Input:
    """A file and how to read it. `patient` is a table's name for the person, and never stored."""

    path: Path
    spacing_mm: float | None = None
    override_spacing_mm: float | tuple[float, float] | None = None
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
    """The folder that holds all the images of `sources`, and those by name within it, sorted.

    An image named twice counts once, and keeps what a table says about it.
    """
    folders: set[str] = set()
    found: dict[str, Input] = {}
    for source in map(Path, sources):
        if not os.path.lexists(source):
            raise MicrocalcError(f"{source} does not exist")
        # Only the folder is resolved: a link to an image is an input under its own name.
        folder = (source if source.is_dir() else source.parent).resolve()
        if source.is_dir():
            paths = (path for path in find_images(folder) if not _is_export(path))
            listed = [Input(path, spacing_mm, None, invert) for path in paths]
        elif source.suffix.lower() == ".csv":
            rows = read_inputs(folder / source.name)
            listed = [
                Input(r.image, spacing_mm, r.spacing_mm, invert or r.invert, r.patient)
                for r in rows
            ]
        else:
            listed = [Input(folder / source.name, spacing_mm, None, invert)]
        # A table above its images keeps its own names for them; one elsewhere has no say.
        if all(str(item.path).startswith(f"{folder}{os.sep}") for item in listed):
            folders.add(str(folder))
        for item in listed:
            key = str(item.path)
            found[key] = _merge(found[key], item) if key in found else item
            folders.add(key.rpartition(os.sep)[0] or os.sep)
    if not found:
        raise MicrocalcError("found no images; give image files, folders of them, or a CSV table")
    root = Path(os.path.commonpath(folders))
    return root, dict(sorted((name_of(path, root), item) for path, item in found.items()))


def _is_export(path: Path) -> bool:
    """Whether a run wrote it. Anything else in a results folder's `dicom/` is still an input."""
    text = path.as_posix()
    return any(Path(text[: at.end()], RECORD_NAME).exists() for at in _EXPORT.finditer(text))


def _merge(first: Input, second: Input) -> Input:
    spacings = {first.override_spacing_mm, second.override_spacing_mm} - {None}
    patients = {first.patient, second.patient} - {""}
    if len(spacings) > 1 or len(patients) > 1:
        raise MicrocalcError(f"two tables disagree on the spacing or patient of {first.path}")
    override_mm, patient = next(iter(spacings), None), next(iter(patients), "")
    return Input(first.path, first.spacing_mm, override_mm, first.invert or second.invert, patient)
