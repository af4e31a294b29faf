"""JPEG, lossy or lossless, and JPEG-LS: as files, and as the streams inside DICOM."""

import struct
from dataclasses import dataclass
from io import SEEK_CUR, BytesIO
from typing import BinaryIO

import imagecodecs

from microcalc.errors import Refusal
from microcalc.readers.blame import DAMAGED, blaming_the_file
from microcalc.readers.levels import Encoding
from microcalc.readers.stored import TRUNCATED, StoredImage, ends_with, read_exactly
from microcalc.records import Array

_JPEG_LS, _START_OF_SCAN, _END = 0xF7, 0xDA, b"\xff\xd9"
_START_OF_FRAME = {*range(0xC0, 0xD0), _JPEG_LS} - {0xC4, 0xC8, 0xCC}
_FRAME = struct.Struct(">BHHB")


@dataclass(frozen=True)
class _Frame:
    process: int
    bits: int
    shape: tuple[int, int]
    channels: int
    scan_start: int


class Image(StoredImage):
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._frame = file, _read_frame(file)
        self.shape = self._frame.shape

    def check_content(self) -> None:
        if self._frame.channels == 4:
            raise Refusal("a CMYK JPEG cannot be read; save it as grey")

    def is_whole(self) -> bool:
        return ends_with(self._file, _END, after=self._frame.scan_start)

    def decode(self) -> tuple[Array, Encoding]:
        self._file.seek(0)
        return decode(self._file.read()), Encoding(bits=self._frame.bits)


def shape_of(stream: bytes) -> tuple[int, int]:
    return _read_frame(BytesIO(stream)).shape


def decode(stream: bytes, *, signed: bool = False, colours: str | None = None) -> Array:
    """Decode a whole stream. libjpeg itself makes up whatever is missing, without an error."""
    frame = _read_frame(BytesIO(stream))
    if stream.rfind(_END) < frame.scan_start:
        raise Refusal(TRUNCATED)
    with blaming_the_file():
        if frame.process == _JPEG_LS:
            return imagecodecs.jpegls_decode(stream)
        samples = imagecodecs.jpeg8_decode(stream, colorspace=colours, outcolorspace=colours)
    # A stream that was cut and then closed again ends in mid-grey, which is black if signed.
    grey = 2 ** (frame.bits - 1)
    if not signed and (samples[-1] == grey).all() and not (samples[0] == grey).all():
        raise Refusal(TRUNCATED)
    return samples


def _read_frame(file: BinaryIO) -> _Frame:
    """Walk the segments before the first scan, passing over any thumbnail inside them."""
    file.seek(2)
    frames: list[tuple[int, ...]] = []
    while True:
        escape, marker, length = struct.unpack(">BBH", read_exactly(file, 4))
        if escape != 0xFF or marker == 0xFF:  # Fill bytes may stand between segments.
            file.seek(-3, SEEK_CUR)
        elif marker == _START_OF_SCAN:
            if not frames:
                raise Refusal(DAMAGED)
            process, bits, rows, columns, channels = frames[0]
            return _Frame(process, bits, (rows, columns), channels, file.tell())
        else:
            segment = read_exactly(file, max(length - 2, 0))
            if marker in _START_OF_FRAME and len(segment) >= _FRAME.size:
                frames.append((marker, *_FRAME.unpack_from(segment)))
