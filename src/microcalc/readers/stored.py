"""The one interface that every file format implements."""

import os
from abc import ABC, abstractmethod
from typing import BinaryIO

from microcalc.errors import Refusal
from microcalc.geometry import Spacing
from microcalc.readers.levels import Encoding
from microcalc.records import Acquisition, Array

TRUNCATED = "the file is truncated; copy or download it again"
MULTI_FRAME = "tomosynthesis and other multi-frame images cannot be analysed, only 2-D views"


class StoredImage(ABC):
    """An image whose header has been read, and whose pixels have not.

    A format only reports what its file says. The methods are called in the order written here,
    which is the order in which the causes of a refusal are given.
    """

    shape: tuple[int, int] | None = None
    acquisition = Acquisition()
    uncompressed = False
    """If so, any bytes at all decode as pixels."""

    def check_content(self) -> None:  # noqa: B027
        """Refuse a file that holds something other than one mammogram."""

    def spacing(self) -> tuple[Spacing, str] | None:
        """The pixel size and its source. A picture has none: its dpi describes a printout."""
        return None

    @abstractmethod
    def is_whole(self) -> bool:
        """False if it is plain, without reading the pixels, that the file was cut short."""

    @abstractmethod
    def decode(self) -> tuple[Array, Encoding]:
        """The samples in a new array, any colour channels last, and what they mean."""


def file_size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def read_exactly(file: BinaryIO, count: int) -> bytes:
    content = file.read(count)
    if len(content) < count:
        raise Refusal(TRUNCATED)
    return content


def ends_with(file: BinaryIO, marker: bytes, after: int) -> bool:
    """Whether a closing marker follows a position, allowing for whatever a writer appended."""
    for start in (max(after, file_size(file) - 1024), after):
        file.seek(start)
        if marker in file.read():
            return True
    return False
