"""DICOM pixel data in every transfer syntax, through imagecodecs.

The codecs are called directly. As a pydicom plugin they would cost a copy of every image, and
change how the rest of the user's program decodes.
"""

import struct
from itertools import islice

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels.processing import apply_color_lut, convert_color_space

from microcalc.errors import Refusal
from microcalc.readers import jpeg
from microcalc.readers.dicom.parsing import PixelData
from microcalc.readers.stored import DAMAGED, TRUNCATED, read_exactly
from microcalc.records import Array

SYNTAXES = {
    *uid.UncompressedTransferSyntaxes,
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *uid.JPEG2000TransferSyntaxes,
    uid.RLELossless,
}
_MISMATCH = "the file is damaged: its pixel data do not match its header"
_START_OF_TILE, _END_OF_CODESTREAM = b"\xff\x90", b"\xff\xd9"


def decode(header: Dataset, pixels: PixelData) -> Array:
    """The samples, with any colour as RGB in the last axis."""
    photometric = header.PhotometricInterpretation
    if pixels.length is not None:
        samples = _uncompressed(header, pixels)
    else:
        fragments = islice(pixels.fragments(), 1, None)
        stream = b"".join(read_exactly(pixels.stream, length) for length in fragments)
        samples = _decompress(header, stream, pixels.syntax)
    if header.get("PixelRepresentation") and samples.dtype.kind == "u":
        samples = samples.view(f"i{samples.itemsize}")
    if photometric == "PALETTE COLOR":
        return apply_color_lut(samples, header)
    if photometric.startswith("YBR_FULL"):
        return convert_color_space(samples, "YBR_FULL", "RGB")
    return samples


def _sample_type(header: Dataset) -> str:
    if header.BitsAllocated not in (8, 16, 32):
        raise Refusal(f"{header.BitsAllocated:d}-bit pixels cannot be read, only 8, 16 or 32 bits")
    return f"u{header.BitsAllocated // 8}"


def _uncompressed(header: Dataset, pixels: PixelData) -> Array:
    order = "<" if pixels.syntax.is_little_endian else ">"
    stored = np.dtype(order + (pixels.float_type or _sample_type(header)))
    count = header.Rows * header.Columns * header.get("SamplesPerPixel", 1)
    size = count * stored.itemsize
    # Wrong Columns would shear the image, and further frames would go unseen.
    if not size <= (pixels.length or 0) < size + max(header.Rows, 2):
        raise Refusal(TRUNCATED if (pixels.length or 0) < size else _MISMATCH)
    content = np.empty(pixels.length or 0, np.uint8)
    pixels.stream.seek(pixels.start)
    if pixels.stream.readinto(content.data) < content.size:  # type: ignore[attr-defined]
        raise Refusal(TRUNCATED)
    if order == ">" and stored.itemsize == 1 and pixels.vr == "OW":
        content.view(np.uint16).byteswap(inplace=True)
    samples = content[:size].view(stored).astype(stored.newbyteorder("="), copy=False)
    return _arrange(samples, header, planar=bool(header.get("PlanarConfiguration")))


def _arrange(samples: Array, header: Dataset, *, planar: bool) -> Array:
    shape, channels = (header.Rows, header.Columns), header.get("SamplesPerPixel", 1)
    if channels == 1:
        return samples.reshape(shape)
    if planar:
        return np.moveaxis(samples.reshape(channels, *shape), 0, -1)
    return samples.reshape(*shape, channels)


def _decompress(header: Dataset, stream: bytes, syntax: uid.UID) -> Array:
    if syntax == uid.RLELossless:
        return _arrange(_run_lengths(header, stream), header, planar=True)
    wavelet = syntax in uid.JPEG2000TransferSyntaxes
    # A stream states its own size, which must not get round the limit on the header's.
    if (_jpeg2000_shape if wavelet else jpeg.shape_of)(stream) != (header.Rows, header.Columns):
        raise Refusal(_MISMATCH)
    if wavelet:
        return imagecodecs.jpeg2k_decode(stream)
    # The header names the colour space, so libjpeg is told to convert nothing.
    colours = "RGB" if header.get("SamplesPerPixel") == 3 else None
    return jpeg.decode(stream, signed=bool(header.get("PixelRepresentation")), colours=colours)


def _run_lengths(header: Dataset, stream: bytes) -> Array:
    stored = np.dtype(_sample_type(header))
    count, *offsets = struct.unpack_from("<16I", stream)
    bounds = [63, *offsets[:count], len(stream)]
    # The codec trusts this table of segments, and crashes on one that points outside the stream.
    if count != header.SamplesPerPixel * stored.itemsize or bounds != sorted(set(bounds)):
        raise Refusal(DAMAGED)
    return np.frombuffer(imagecodecs.dicomrle_decode(stream, stored), stored).copy()


def _jpeg2000_shape(stream: bytes) -> tuple[int, int]:
    """Also follows the stream to its end, because OpenJPEG decodes part of one as a blur."""
    position = stream.index(b"\xff\x4f\xff\x51") + 2
    right, bottom, left, top = struct.unpack_from(">6x4I", stream, position)
    while (marker := stream[position : position + 2]) != _END_OF_CODESTREAM:
        if position + 10 > len(stream):
            raise Refusal(TRUNCATED)
        length, tile_length = struct.unpack_from(">2xH2xI", stream, position)
        if marker != _START_OF_TILE:
            position += 2 + length
        elif tile_length:
            position += tile_length
        else:  # The last tile may simply run to the end.
            position = max(stream.rfind(_END_OF_CODESTREAM), position + 1)
    return bottom - top, right - left
