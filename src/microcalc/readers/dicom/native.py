"""Pixel data that are not compressed."""

import numpy as np
from pydicom import Dataset
from pydicom.pixels.utils import expand_ybr422

from microcalc.errors import Refusal
from microcalc.readers.blame import blaming_the_file
from microcalc.readers.dicom.parsing import PixelData, integer, text
from microcalc.readers.stored import TRUNCATED
from microcalc.records import Array

MISMATCH = "the file is damaged: its pixel data do not match its header"

# Writers fill up a block of this many bytes with anything at all.
_LONGEST_BLOCK = 4096


def native_samples(header: Dataset, pixels: PixelData) -> Array:
    order = "<" if pixels.syntax.is_little_endian else ">"
    stored = np.dtype(order + (pixels.float_type or sample_type(header)))
    rows, columns, channels = layout(header)
    length, size = pixels.length or 0, rows * columns * channels * stored.itemsize
    # In these, two pixels share their colour, unless the file was unpacked and kept the name.
    paired = text(header, "PhotometricInterpretation").endswith("_422") and length < size
    if paired:
        size = size * 2 // 3
    if not size <= length < 2 * size + _LONGEST_BLOCK:
        raise Refusal(TRUNCATED if length < size else MISMATCH)
    content = np.empty(length, np.uint8)
    with blaming_the_file():
        pixels.stream.seek(pixels.start)
        if pixels.stream.readinto(content.data) < length:  # type: ignore[attr-defined]
            raise Refusal(TRUNCATED)
        if order == ">" and stored.itemsize == 1 and pixels.vr == "OW":
            content.view(np.uint16).byteswap(inplace=True)
    if not _ends_in_padding(content, size, rows):
        raise Refusal(MISMATCH)
    content = content[:size]
    if paired:
        with blaming_the_file():
            content = np.frombuffer(expand_ybr422(content.tobytes(), 8 * stored.itemsize), np.uint8)
    samples = content.view(stored).astype(stored.newbyteorder("="), copy=False)
    planar = bool(integer(header, "PlanarConfiguration", 0))
    return arrange(samples, header, planar=planar and not paired)


def _ends_in_padding(content: Array, size: int, rows: int) -> bool:
    """Whether what follows the image is padding, which PS3.5 8.1.1 tells readers to put up with.

    It may instead be rows, columns or frames that the header leaves out, and that would go unseen.
    """
    excess, row_bytes = content[size:], size // rows
    if len(excess) < max(rows, 2):
        return True
    wider, left_over = divmod(len(content), rows)
    if not left_over and _misfit(content, wider) < _misfit(content, row_bytes):
        return False
    blank = (excess[2:] == excess[:-2]).all()
    return bool(blank or (len(excess) < min(size, _LONGEST_BLOCK) and len(excess) % row_bytes))


def _misfit(content: Array, row_bytes: int) -> float:
    """How unlike each row is to the next, if rows are this long."""
    return float(np.abs(content[row_bytes:].astype(np.int16) - content[:-row_bytes]).mean())


def sample_type(header: Dataset) -> str:
    bits = integer(header, "BitsAllocated")
    if bits not in (8, 16, 32):
        raise Refusal(f"{bits:d}-bit pixels cannot be read, only 8, 16 or 32 bits")
    return f"u{bits // 8}"


def layout(header: Dataset) -> tuple[int, int, int]:
    """Rows, columns and channels."""
    return (
        integer(header, "Rows"),
        integer(header, "Columns"),
        integer(header, "SamplesPerPixel", 1),
    )


def arrange(samples: Array, header: Dataset, *, planar: bool) -> Array:
    rows, columns, channels = layout(header)
    if not 0 < samples.size == rows * columns * channels:
        raise Refusal(MISMATCH)
    if channels == 1:
        return samples.reshape(rows, columns)
    if planar:
        return np.moveaxis(samples.reshape(channels, rows, columns), 0, -1)
    return samples.reshape(rows, columns, channels)
