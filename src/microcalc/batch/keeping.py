"""`--keep`: which names may be kept, and the DICOM attributes among them."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from microcalc.datasets.tables import column_name
from microcalc.errors import MicrocalcError
from microcalc.readers import is_dicom, quietly
from microcalc.results import Input, Record
from microcalc.results.store import Stamp
from microcalc.results.store.database import NoRecord
from microcalc.results.tables import kept_heading

_FIRST_TAG = 0x00080000  # Those before it describe a message or a file, and not the image.
_NOT_TEXT = ("SQ", "OB", "OD", "OF", "OL", "OV", "OW", "UN")


def keywords_among(keep: Sequence[str], inputs: Collection[Input], out: Path) -> tuple[str, ...]:
    """Those of the names that are DICOM keywords. Each other one must be a column of a table."""
    if not keep:
        return ()
    taken: dict[str, str] = {}
    for name in keep:
        if (first := taken.setdefault(column_name(kept_heading(name)), name)) != name:
            raise MicrocalcError(f"--keep {first} and {name} would be one column; leave one out")
    keywords, columns = _keywords(), {name for item in inputs for name in item.cells}
    for name in keep:
        # A column stays on offer when later images come without its table.
        if name not in keywords and name not in columns and name not in _kept_before(out):
            close = get_close_matches(name, keywords, n=1, cutoff=0.75)
            guess = f"; did you mean {close[0]}?" if close else ""
            raise MicrocalcError(
                f"--keep {name}: that is neither a column of an input table nor the keyword of a "
                f"DICOM attribute that holds text or numbers{guess}"
            )
    return tuple(name for name in keep if name in keywords)


def still_kept(keep: Sequence[str], inputs: Collection[Input], out: Path) -> tuple[str, ...]:
    """The names that a call leaves out, but that have values for images other than its own.

    Leaving a name out erases it, for every image, if the call gives all the folder's images that
    are not missing. One that gives only new images erases nothing, since the rest may be offline.
    """
    if not (left_out := [name for name in _kept_before(out) if name not in keep]):
        return ()
    paths = {item.path for item in inputs}
    with Record.open(out) as record:
        earlier = [entry for entry in record.entries() if entry.input.path not in paths]
        if len(earlier) < record.count():
            earlier = [entry for entry in earlier if Stamp.of(entry.input.path)]
    names = tuple(name for name in left_out if any(entry.kept(name) for entry in earlier))
    if names:
        logging.getLogger("microcalc").warning(
            "%s stays in the results, but is not filled for new images. To erase it, give all of "
            "the folder's inputs in one call.",
            ", ".join(names),
        )
    return names


def read_attributes(path: Path, keywords: Sequence[str]) -> dict[str, str]:
    """Each as text, which is empty where the file lacks it."""
    if not (keywords and is_dicom(path)):
        return dict.fromkeys(keywords, "")
    from pydicom import Dataset

    from microcalc.readers.dicom.parsing import split_file, text

    header = Dataset()
    with quietly():
        # A damaged file keeps the attributes that come before the damage.
        with suppress(Exception), path.open("rb") as file:
            split_file(file, header)
        return {keyword: text(header, keyword) for keyword in keywords}


def _keywords() -> set[str]:
    from pydicom.datadict import dictionary_VR, keyword_dict

    return {
        keyword
        for keyword, tag in keyword_dict.items()
        if keyword and tag >= _FIRST_TAG and not dictionary_VR(tag).endswith(_NOT_TEXT)
    }


def _kept_before(out: Path) -> tuple[str, ...]:
    with suppress(NoRecord), Record.open(out) as record:
        return record.run.keep
    return ()
