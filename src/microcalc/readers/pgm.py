"""PGM, binary or plain, and its colour twin PPM. Samples keep their values, whatever the maxval."""

import math
import re
from typing import BinaryIO

import numpy as np

from microcalc.errors import Refusal
from microcalc.readers.blame import blaming_the_file
from microcalc.readers.levels import Encoding
from microcalc.readers.stored import TRUNCATED, StoredImage, file_size
from microcalc.records import Array

_COMMENT = rb"#[^\r\n]*+"
_NUMBER = rb"(?:\s|" + _COMMENT + rb")++(\d{1,18}+)"
_HEADER = re.compile(rb"P(\d)" + 3 * _NUMBER + rb"(?:" + _COMMENT + rb")?\s")
_LONGEST_HEADER, _GREATEST_MAXVAL = 2**16, 2**16 - 1
_TOO_LONG = "the PGM file holds more than the one image that its header describes"


class Image(StoredImage):
    uncompressed = True

    def __init__(self, file: BinaryIO) -> None:
        header = _HEADER.match(file.read(_LONGEST_HEADER))
        if not header:
            raise Refusal("the PGM header is damaged or truncated")
        variant, columns, rows, self._maxval = map(int, header.groups())
        self.shape = (rows, columns)
        self._file, self._start, self._plain = file, header.end(), variant < 4
        self._layout = (rows, columns, 3) if variant in (3, 6) else (rows, columns)
        self._count = math.prod(self._layout)
        self._type = np.dtype(">u2" if self._maxval > 255 else "u1")

    def is_whole(self) -> bool:
        return file_size(self._file) - self._start >= self._count * self._type.itemsize

    def decode(self) -> tuple[Array, Encoding]:
        samples = self._plain_samples() if self._plain else self._binary_samples()
        if samples.max() > self._maxval or self._maxval > _GREATEST_MAXVAL:
            raise Refusal("the PGM file is damaged: it has samples above its maxval")
        samples = samples.astype(self._type.newbyteorder("="), copy=False)
        return samples.reshape(self._layout), Encoding(bits=self._maxval.bit_length())

    def _binary_samples(self) -> Array:
        start = self._start
        spare = file_size(self._file) - start - self._count * self._type.itemsize
        # A wrong width or maxval would scramble the image, and further images would go unseen.
        if spare >= self._layout[0]:
            raise Refusal(_TOO_LONG)
        # A header that ends in CR LF would shift every sample by a byte.
        self._file.seek(start - 1)
        self._file.seek(start + (spare == 1 and self._file.read(2) == b"\r\n"))
        return np.fromfile(self._file, self._type, self._count)

    def _plain_samples(self) -> Array:
        self._file.seek(self._start)
        text = re.sub(_COMMENT, b" ", self._file.read())
        with blaming_the_file():
            samples = np.fromstring(text, np.uint32, sep=" ")
        if samples.size != self._count:
            raise Refusal(TRUNCATED if samples.size < self._count else _TOO_LONG)
        if text[-1:].isdigit() and 0 < samples[-1] <= self._maxval // 10:
            raise Refusal("the last number may be truncated; if it is whole, add a line break")
        return samples
