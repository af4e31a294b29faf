"""A DICOM object split into its header and its still unread pixel data."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from gzip import GzipFile
from io import SEEK_CUR, BytesIO
from typing import Any, BinaryIO, cast

from pydicom import Dataset, FileMetaDataset, Sequence, uid
from pydicom.filereader import data_element_generator
from pydicom.tag import BaseTag

from microcalc.errors import Refusal
from microcalc.readers.blame import DAMAGED, blaming_the_file
from microcalc.readers.stored import read_exactly

_PIXEL_TAGS = {0x7FE00008: "f4", 0x7FE00009: "f8", 0x7FE00010: ""}
_FRAGMENT = b"\xfe\xff\0\xe0"
_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0"
_ITEM = struct.Struct("<4sI")
_UNDEFINED_LENGTH = 0xFFFFFFFF
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\0"


@dataclass(frozen=True)
class PixelData:
    """Where the pixels lie. If `encapsulated` they are in fragments, and need have no `length`."""

    stream: BinaryIO
    start: int
    length: int | None
    encapsulated: bool
    syntax: uid.UID
    vr: str | None
    float_type: str

    def fragments(self) -> Iterator[int]:
        """Move to each fragment in turn and give its length. The first is a table of offsets."""
        position = self.stream.seek(self.start)
        while self.length is None or position + _ITEM.size <= self.start + self.length:
            tag, length = _ITEM.unpack(read_exactly(self.stream, _ITEM.size))
            if (tag, length) == (_END_OF_FRAGMENTS, 0):
                return
            if tag != _FRAGMENT or (self.length and position + length > self.start + self.length):
                raise Refusal(DAMAGED)
            yield length
            position = self.stream.seek(position + _ITEM.size + length)


def split_dataset(dataset: Dataset) -> tuple[Dataset, PixelData | None]:
    meta = getattr(dataset, "file_meta", Dataset())
    syntax = uid.UID(meta.get("TransferSyntaxUID") or uid.ExplicitVRLittleEndian)
    for tag, float_type in _PIXEL_TAGS.items():
        if tag in dataset and (content := dataset[tag].value):
            about = len(content), _are_fragments(content, syntax), syntax, dataset[tag].VR
            return dataset, PixelData(BytesIO(content), 0, *about, float_type)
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
    first = file.seek(12 if vr else 8, SEEK_CUR)
    known = None if length == _UNDEFINED_LENGTH else length
    encapsulated = known is None or _are_fragments(file.read(len(_FRAGMENT)), syntax)
    return PixelData(file, first, known, encapsulated, syntax, vr, _PIXEL_TAGS[tag])


def _are_fragments(content: bytes, syntax: uid.UID) -> bool:
    """Fragments should have an undefined length, but some writers state one."""
    return syntax not in uid.UncompressedTransferSyntaxes and content[:4] == _FRAGMENT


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
        if element.tag.is_private_creator or not element.tag.is_private:
            into[element.tag] = element
    return last


def _peek(file: BinaryIO) -> bytes:
    start = read_exactly(file, 6)
    file.seek(-6, SEEK_CUR)
    return start


@blaming_the_file()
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


def integer(header: Dataset, keyword: str, default: int | None = None) -> int:
    """An attribute that must be one whole number. Without a default, it must be there too."""
    found = value(header, keyword)
    if not isinstance(found := default if found in (None, "") else found, int):
        raise Refusal(DAMAGED)
    return found


def numbers(header: Dataset, keyword: str, remedy: str = "export the file again") -> list[float]:
    try:
        return [float(number) for number in text(header, keyword).split("\\") if number]
    except ValueError:
        raise Refusal(f"the header's {keyword} is not a number; {remedy}") from None


def items(header: Dataset, keyword: str) -> list[Dataset]:
    """A sequence's items; none if it is absent or unreadable."""
    with suppress(Refusal):
        if isinstance(found := value(header, keyword), Sequence):
            return list(found)
    return []


def text(header: Dataset, keyword: str) -> str:
    """An attribute as text, its values joined by backslashes; empty if absent or unreadable."""
    with suppress(Refusal), blaming_the_file():
        found = value(header, keyword)
        if found is not None:
            several = hasattr(found, "append")
            return ("\\".join(map(str, found)) if several else str(found)).strip()
    return ""
