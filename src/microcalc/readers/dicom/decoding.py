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
from microcalc.readers.blame import DAMAGED, blaming_the_file
from microcalc.readers.dicom import jpeg2000
from microcalc.readers.dicom.native import MISMATCH, arrange, layout, native_samples, sample_type
from microcalc.readers.dicom.parsing import PixelData, integer, text
from microcalc.readers.stored import TRUNCATED, read_exactly
from microcalc.records import Array

SYNTAXES = {
    *uid.UncompressedTransferSyntaxes,
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *uid.JPEG2000TransferSyntaxes,
    uid.RLELossless,
}
_RLE_TABLE = struct.Struct("<16I")


def decode(header: Dataset, pixels: PixelData) -> Array:
    """The samples, with any colour as RGB in the last axis."""
    photometric = text(header, "PhotometricInterpretation")
    if not photometric:
        raise Refusal(DAMAGED)
    signed = bool(integer(header, "PixelRepresentation", 0))
    if pixels.encapsulated:
        fragments = islice(pixels.fragments(), 1, None)
        stream = b"".join(read_exactly(pixels.stream, length) for length in fragments)
        samples = _decompress(header, stream, pixels.syntax, signed=signed)
    else:
        samples = _with_sign(native_samples(header, pixels), signed)
    with blaming_the_file():
        if photometric == "PALETTE COLOR":
            return apply_color_lut(samples, header)
        if photometric.startswith(("YBR_FULL", "YBR_PARTIAL")):
            return convert_color_space(samples, "YBR_FULL", "RGB")
    return samples


def _with_sign(samples: Array, signed: bool) -> Array:
    return samples.view(f"i{samples.itemsize}") if signed and samples.dtype.kind == "u" else samples


def _decompress(header: Dataset, stream: bytes, syntax: uid.UID, *, signed: bool) -> Array:
    if syntax == uid.RLELossless:
        return _with_sign(arrange(_run_lengths(header, stream), header, planar=True), signed)
    rows, columns, channels = layout(header)
    wavelet = syntax in uid.JPEG2000TransferSyntaxes
    # A stream states its own size, which must not get round the limit on the header's.
    if (jpeg2000 if wavelet else jpeg).shape_of(stream) != (rows, columns):
        raise Refusal(MISMATCH)
    if wavelet:
        return jpeg2000.decode(stream, signed=signed)
    # The header names the colour space, so libjpeg is told to convert nothing.
    colours = "RGB" if channels == 3 else None
    return _with_sign(jpeg.decode(stream, signed=signed, colours=colours), signed)


def _run_lengths(header: Dataset, stream: bytes) -> Array:
    stored = np.dtype(sample_type(header))
    if len(stream) < _RLE_TABLE.size:
        raise Refusal(TRUNCATED)
    count, *offsets = _RLE_TABLE.unpack_from(stream)
    bounds = [_RLE_TABLE.size - 1, *offsets[:count], len(stream)]
    # The codec trusts this table of segments, and crashes on one that points outside the stream.
    if count != layout(header)[2] * stored.itemsize or bounds != sorted(set(bounds)):
        raise Refusal(DAMAGED)
    with blaming_the_file():
        return np.frombuffer(imagecodecs.dicomrle_decode(stream, stored), stored).copy()
