"""A DICOM object split into its header and its still unread pixel data."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from gzip import GzipFile
from io import SEEK_CUR, BytesIO
from typing import Any, BinaryIO, cast

from pydicom import Dataset, FileMetaDataset, uid
from pydicom.filereader import data_element_generator
from pydicom.tag import BaseTag

from microcalc.readers.stored import read_exactly

_PIXEL_TAGS = {0x7FE00008: "f4", 0x7FE00009: "f8", 0x7FE00010: ""}
_FRAGMENT = b"\xfe\xff\0\xe0"
_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0\0\0\0\0"
_UNDEFINED_LENGTH = 0xFFFFFFFF
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\0"


@dataclass(frozen=True)
class PixelData:
    """Where the pixels lie. `length` is None if they are compressed, and so in fragments."""

    stream: BinaryIO
    start: int
    length: int | None
    syntax: uid.UID
    vr: str | None
    float_type: str

    def fragments(self) -> Iterator[int]:
        """Move to each fragment in turn and give its length. The first is a table of offsets."""
        position = self.stream.seek(self.start)
        while (item := read_exactly(self.stream, 8)) != _END_OF_FRAGMENTS:
            tag, length = struct.unpack("<4sI", item)
            if tag != _FRAGMENT:
                raise ValueError("not a fragment")
            yield length
            position = self.stream.seek(position + 8 + length)


def split_dataset(dataset: Dataset) -> tuple[Dataset, PixelData | None]:
    meta = getattr(dataset, "file_meta", Dataset())
    syntax = uid.UID(meta.get("TransferSyntaxUID") or uid.ExplicitVRLittleEndian)
    for tag, float_type in _PIXEL_TAGS.items():
        if tag in dataset and (content := dataset[tag].value):
            compressed = syntax not in uid.UncompressedTransferSyntaxes
            stream = BytesIO(content + _END_OF_FRAGMENTS if compressed else content)
            length = None if compressed else len(content)
            return dataset, PixelData(stream, 0, length, syntax, dataset[tag].VR, float_type)
    return dataset, None


def split_file(file: BinaryIO, header: Dataset) -> PixelData | None:
    """Fill in `header` element by element, so that what precedes any damage is kept.

    `pydicom.dcmread` would lose it, and would inflate a deflated file before its size is known.
    """
    start = file.read(132)
    file.seek(132 if start[128:] == b"DICM" else 4 if start[:4] == b"DICM" else 0)
    meta = Dataset()
    _read_elements(file, meta, before=0x00030000)
    syntax = uid.UID(meta.get("TransferSyntaxUID") or "")
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        file = cast(BinaryIO, GzipFile(fileobj=BytesIO(_GZIP_HEADER + file.read())))
    if not syntax:
        big = _peek(file).startswith(b"\0\x08")
        syntax = uid.ExplicitVRBigEndian if big else uid.ExplicitVRLittleEndian
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = syntax
    little = syntax != uid.ExplicitVRBigEndian
    tag, vr, length = _read_elements(file, header, before=min(_PIXEL_TAGS), little=little)
    if tag not in _PIXEL_TAGS or length == 0:
        return None
    known = None if length == _UNDEFINED_LENGTH else length
    return PixelData(file, file.tell() + (12 if vr else 8), known, syntax, vr, _PIXEL_TAGS[tag])


def _read_elements(
    file: BinaryIO, into: Dataset, *, before: int, little: bool = True
) -> tuple[int, str | None, int]:
    """Read up to a tag, and give the tag, VR and length of the element that was met last."""
    last: tuple[int, str | None, int] = (0, None, 0)

    def reached(tag: BaseTag, vr: str | None, length: int) -> bool:
        nonlocal last
        last = (int(tag), vr, length)
        return last[0] >= before

    # The transfer syntax is sometimes wrong about this, and the first element never is.
    implicit = not _peek(file)[4:].isalpha()
    for element in data_element_generator(file, implicit, little, reached, defer_size=2**20):
        if isinstance(element.value, bytes) and len(element.value) < last[2] < _UNDEFINED_LENGTH:
            raise EOFError
        if not element.tag.is_private:
            into[element.tag] = element
    return last


def _peek(file: BinaryIO) -> bytes:
    start = read_exactly(file, 6)
    file.seek(-6, SEEK_CUR)
    return start


def value(header: Dataset, keyword: str) -> Any:
    """An attribute's value, also where an enhanced object keeps it in a functional group."""
    if keyword in header:
        return header[keyword].value
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for frame in header.get(groups, ())[:1]:
            for element in frame.iterall():
                if element.keyword == keyword:
                    return element.value
    return None


def text(header: Dataset, keyword: str) -> str:
    """An attribute as text, its values joined by backslashes; empty if absent or unreadable."""
    with suppress(Exception):
        found = value(header, keyword)
        if found is not None:
            several = hasattr(found, "append")
            return ("\\".join(map(str, found)) if several else str(found)).strip()
    return ""
