"""Which format a file is in, judged from its first bytes."""

import re
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from microcalc.errors import Refusal
from microcalc.readers.stored import StoredImage

SIGNATURE_BYTES = 132

# Each name is a module here, imported when its first file is met. DICOM comes first, because its
# preamble may hold another format's signature.
_SIGNATURES = {
    # Without a preamble, it starts with a short element of group 2 or 8.
    "dicom": rb"(.{128})?DICM|([\x02\x08]\0.\0|\0\x08\0.)([A-Z]{2}|.\0\0\0)",
    "pgm": rb"P[2356]\s+[#\d]",
    "png": rb"\x89PNG\r\n\x1a\n",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "jpeg": rb"\xff\xd8\xff",
}


def format_of(start: bytes) -> str | None:
    matches = (name for name, pattern in _SIGNATURES.items() if re.match(pattern, start, re.DOTALL))
    return next(matches, None)


def is_dicom(path: str | PathLike[str]) -> bool:
    """Whether a file is DICOM, whatever its name. False if it cannot be read.

    Example:
        dicom_files = [path for path in find_images("scans") if is_dicom(path)]
    """
    try:
        with open_file(Path(path)) as file:
            return format_of(file.read(SIGNATURE_BYTES)) == "dicom"
    except (OSError, Refusal):
        return False


def open_file(path: Path) -> BinaryIO:
    if path.is_dir():
        next(path.iterdir(), None)  # An unreadable folder gives its own cause.
        raise Refusal("this is a folder, not an image")
    if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
        raise Refusal("this is not an ordinary file")
    return path.open("rb")


def open_image(file: BinaryIO) -> StoredImage:
    start = file.read(SIGNATURE_BYTES)
    if not start:
        raise Refusal("the file is empty")
    name = format_of(start)
    if name is None:
        raise Refusal("not an image in a known format (DICOM, PGM, PNG, TIFF or JPEG)")
    file.seek(0)
    image: StoredImage = import_module(f"microcalc.readers.{name}").Image(file)
    return image
