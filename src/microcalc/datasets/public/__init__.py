"""The truth of public data sets, from their publishers' layouts. Each set has a file here."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from microcalc.datasets.public import cbis_ddsm, inbreast, mias, own_masks, vindr
from microcalc.datasets.public.common import Note, Reader
from microcalc.datasets.public.positions import check_positions
from microcalc.datasets.truth import merge
from microcalc.errors import MicrocalcError
from microcalc.geometry import COARSEST_SPACING_MM, FINEST_SPACING_MM
from microcalc.records import Case

__all__ = ["Imported", "Note", "import_truth"]

_READERS: dict[str, Reader] = {
    "mias": mias.read,
    "inbreast": inbreast.read,
    "cbis-ddsm": cbis_ddsm.read,
    "vindr": vindr.read,
}


@dataclass(frozen=True)
class Imported:
    """One case per image, and a note on everything that was not taken as it stood.

    Attributes:
        cases: What `write_truth` takes.
        notes: Each has a `text`, and is `lost` if a row or part of it was unusable.

    Example:
        lost = [note.text for note in import_truth("mias", "all-mias").notes if note.lost]
    """

    cases: list[Case]
    notes: list[Note]


def import_truth(name: str, source: Path | str, spacing_mm: float | None = None) -> Imported:
    """Read a data set's truth, and check its positions against its images.

    Args:
        name: `mias`, `inbreast`, `cbis-ddsm` or `vindr`, or `masks` for your own images and masks.
        source: The set's folder, or its table.
        spacing_mm: A pixel size that replaces the set's own.

    Example:
        write_truth(import_truth("mias", "all-mias").cases, "mias.csv")
    """
    readers = _READERS | {"masks": partial(own_masks.read, spacing_mm=spacing_mm)}
    if name not in readers:
        raise MicrocalcError(f"the data set must be one of {', '.join(readers)}, not {name!r}")
    if spacing_mm is not None and not FINEST_SPACING_MM <= spacing_mm <= COARSEST_SPACING_MM:
        raise MicrocalcError(
            f"--spacing-mm must be {FINEST_SPACING_MM} to {COARSEST_SPACING_MM}, not {spacing_mm:g}"
        )
    if not Path(source).exists():
        raise MicrocalcError(f"{source} does not exist")
    parts: dict[Path, list[Case]] = defaultdict(list)
    notes: list[Note] = []
    for item in readers[name](Path(source).absolute()):
        if isinstance(item, Note):
            notes.append(item)
        else:
            parts[item.image].append(replace(item, spacing_mm=spacing_mm or item.spacing_mm))
    items = list(_checked([merge(same_image) for same_image in parts.values()]))
    notes += [item for item in items if isinstance(item, Note)]
    return Imported([item for item in items if isinstance(item, Case)], notes)


def _checked(cases: list[Case]) -> Iterator[Case | Note]:
    if cases and not any(case.image.is_file() for case in cases):
        yield Note(f"no image was found, such as {cases[0].image}, so no position was checked")
        yield from cases
        return
    for case in cases:
        if case.image.is_file():
            yield from check_positions(case)
        else:
            yield Note(f"{case.image.name}: there is no such image; left out", lost=True)
