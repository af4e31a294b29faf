"""Which files in a folder are inputs. In doubt a file is one, since a refusal is never silent."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from microcalc.readers.formats import SIGNATURE_BYTES, format_of

# Formats that cannot be read are listed too, so that their files are reported.
_IMAGE_NAME = re.compile(
    r".*\.(dcm|dicom|dic|ima|p[gnp]m|png|tiff?|jpe?g|ljpeg|jp2|j2k|jls|jxl|bmp|gif|webp|avif|heic"
    r"|nii|mh[ad]|nrrd|raw|img)(\.gz)?"
    # Archives name their files IM0001, 17 or 1.2.840.113619.2.66.
    r"|(im?|img|image|mg)?_?\d+|\w*\d{4}|\w+(\.\d+){3,}",
    re.IGNORECASE | re.DOTALL,
)
# macOS leaves a ._scan.dcm beside each scan.dcm.
_STRAY_NAME = re.compile(r"\._.*|DICOMDIR\.?", re.IGNORECASE)


def find_images(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Every file below a folder that looks like an image, by name or by content, in name order.

    Links are followed, but not round a loop. A broken link, or a folder that cannot be listed, is
    yielded too: it may hide mammograms, and reading it gives the cause.

    Args:
        folder: Where to start. The paths begin with it.

    Example:
        images = [microcalc.read(path) for path in find_images("scans")]
    """
    return _walk(Path(folder), frozenset())


def _walk(folder: Path, above: frozenset[str]) -> Iterator[Path]:
    place = os.path.realpath(folder)
    if place in above:
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        yield folder
        return
    for entry in entries:
        path = folder / entry.name
        try:
            if entry.is_dir():
                yield from _walk(path, above | {place})
            elif _is_input(entry):
                yield path
        except OSError:
            yield path


def _is_input(entry: os.DirEntry[str]) -> bool:
    if _STRAY_NAME.fullmatch(entry.name):
        return False
    if _IMAGE_NAME.fullmatch(entry.name):
        return True
    if not entry.is_file():
        entry.stat()  # Raises for a broken link; pipes and sockets are passed over.
        return False
    with open(entry, "rb", buffering=0) as file:  # noqa: PTH123
        start = file.read(SIGNATURE_BYTES)
    # A DICOM file that was cut short before its signature holds nothing but zeros.
    return bool(format_of(start) or (entry.name[-1].isdigit() and not any(start)))
