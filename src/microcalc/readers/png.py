"""PNG at its full depth, 16-bit colour included."""

import re
import struct
from typing import BinaryIO

import imagecodecs

from microcalc.errors import Refusal
from microcalc.readers.blame import blaming_the_file
from microcalc.readers.levels import Encoding
from microcalc.readers.stored import MULTI_FRAME, StoredImage, ends_with, read_exactly
from microcalc.records import Array

_LAST_CHUNK = b"IEND\xaeB`\x82"


class Image(StoredImage):
    def __init__(self, file: BinaryIO) -> None:
        columns, rows = struct.unpack(">16xII", read_exactly(file, 24))
        self._file, self.shape = file, (rows, columns)

    def check_content(self) -> None:
        # An animation announces itself before its pixels, of which only the first are decoded.
        if re.search(rb"\x08acTL(?!\0\0\0\x01)", self._file.read(4096).partition(b"IDAT")[0]):
            raise Refusal(MULTI_FRAME)

    def is_whole(self) -> bool:
        return ends_with(self._file, _LAST_CHUNK, after=0)

    def decode(self) -> tuple[Array, Encoding]:
        self._file.seek(0)
        with blaming_the_file():
            return imagecodecs.png_decode(self._file.read()), Encoding()
