"""From the files, folders and tables that a user names to the images of a run."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from microcalc.datasets.exams import HEADINGS
from microcalc.datasets.inputs import Input, read_inputs
from microcalc.datasets.names import name_of
from microcalc.datasets.tables import joined
from microcalc.errors import MicrocalcError
from microcalc.layout import is_export
from microcalc.readers import find_images

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | os.PathLike[str] | DataFrame"

TABLE_SUFFIXES = (".csv", ".tsv")


def gather(
    sources: Iterable[Source],
    spacing_mm: float | None = None,
    *,
    invert: bool = False,
    keep: Sequence[str] = (),
) -> tuple[Path, dict[str, Input]]:
    """The folder that holds all the images of `sources`, and those by name within it, sorted.

    An image named twice counts once, and keeps what a table says about it.
    """
    folders: set[str] = set()
    found: dict[str, Input] = {}
    for source in sources:
        if isinstance(source, str | os.PathLike):
            folder, listed = _named(Path(source), spacing_mm, invert, keep)
            # A table above its images keeps its own names for them; one elsewhere has no say.
            if all(str(item.path).startswith(f"{folder}{os.sep}") for item in listed):
                folders.add(str(folder))
        elif hasattr(source, "columns"):
            listed = read_inputs(source, spacing_mm, invert=invert, keep=keep)
        else:
            raise TypeError(f"an input is a path or a data frame, not {type(source).__name__}")
        for item in listed:
            key = str(item.path)
            found[key] = _merge(found[key], item) if key in found else item
            folders.add(key.rpartition(os.sep)[0] or os.sep)
    if not found:
        raise MicrocalcError("found no images; give image files, folders of them, or a CSV table")
    root = Path(os.path.commonpath(folders))
    return root, dict(sorted((name_of(path, root), item) for path, item in found.items()))


def _named(
    source: Path, spacing_mm: float | None, invert: bool, keep: Sequence[str]
) -> tuple[Path, list[Input]]:
    """The folder that a path is or lies in, and the images that it stands for."""
    if not os.path.lexists(source):
        raise MicrocalcError(f"{source} does not exist")
    # Only the folder is resolved: a link to an image is an input under its own name.
    folder = (source if source.is_dir() else source.parent).resolve()
    if source.is_dir():
        paths = [path for path in find_images(folder) if not is_export(path)]
    elif source.suffix.lower() in TABLE_SUFFIXES:
        return folder, read_inputs(folder / source.name, spacing_mm, invert=invert, keep=keep)
    else:
        paths = [folder / source.name]
    return folder, [Input(path, spacing_mm, invert=invert) for path in paths]


def _merge(first: Input, second: Input) -> Input:
    both = first, second
    said: dict[str, Any] = {}
    for name in "override_spacing_mm", *HEADINGS:
        values = {getattr(item, name) for item in both} - {None, ""}
        if len(values) > 1:
            what = name.removeprefix("override_")
            raise MicrocalcError(f"two tables disagree on the {what} of {first.path}")
        said |= zip([name], values, strict=False)
    kept = [*first.cells, *second.cells]
    return replace(
        first,
        **said,
        invert=first.invert or second.invert,
        listed_as=tuple(dict.fromkeys(first.listed_as + second.listed_as)),
        cells={name: joined(item.cells.get(name, "") for item in both) for name in kept},
    )
