"""PNG at its full depth, 16-bit colour included."""

import struct
from typing import BinaryIO

import imagecodecs

from microcalc.readers.levels import Encoding
from microcalc.readers.stored import StoredImage, ends_with, read_exactly
from microcalc.records import Array

_LAST_CHUNK = b"IEND\xaeB`\x82"


class Image(StoredImage):
    def __init__(self, file: BinaryIO) -> None:
        columns, rows = struct.unpack(">16xII", read_exactly(file, 24))
        self._file, self.shape = file, (rows, columns)

    def is_whole(self) -> bool:
        return ends_with(self._file, _LAST_CHUNK, after=0)

    def decode(self) -> tuple[Array, Encoding]:
        self._file.seek(0)
        return imagecodecs.png_decode(self._file.read()), Encoding()
