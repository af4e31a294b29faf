"""JPEG 2000 streams, which may be cut short, or disagree with their header about the sign."""

import struct

import imagecodecs
import numpy as np

from microcalc.errors import Refusal
from microcalc.readers.blame import DAMAGED, blaming_the_file
from microcalc.readers.stored import TRUNCATED
from microcalc.records import Array

_START, _START_OF_TILE, _END = b"\xff\x4f\xff\x51", b"\xff\x90", b"\xff\xd9"
# The SIZ segment, up to the depth of the first component (ITU-T T.800, A.5.1).
_SIZE = struct.Struct(">6x4I18xB")
_TILE = struct.Struct(">2xH2xI")
# Neighbours this share of the range apart show that levels have wrapped round. A film's edge or
# a label has such leaps too, so the header is overruled only by this many times as many.
_LEAP, _FAR_MORE = 0.9, 3


def shape_of(stream: bytes) -> tuple[int, int]:
    """Also follows the stream to its end, because OpenJPEG decodes part of one as a blur."""
    position, (right, bottom, left, top, _) = _size_segment(stream)
    while (marker := stream[position : position + 2]) != _END:
        if position + _TILE.size > len(stream):
            raise Refusal(TRUNCATED)
        length, tile_length = _TILE.unpack_from(stream, position)
        if marker != _START_OF_TILE:
            position += 2 + length
        elif tile_length:
            position += tile_length
        else:  # The last tile may simply run to the end.
            position = max(stream.rfind(_END), position + 1)
    return bottom - top, right - left


def decode(stream: bytes, *, signed: bool) -> Array:
    """Encoders flag the sign wrongly, so the header's counts, unless it makes levels wrap."""
    with blaming_the_file():
        samples = imagecodecs.jpeg2k_decode(stream)
    if signed == (samples.dtype.kind == "i"):
        return samples
    _, (*_, depth) = _size_segment(stream)
    bits = (depth & 0x7F) + 1
    spare = 8 * samples.itemsize - bits
    as_stated: Array = samples.view(f"{'i' if signed else 'u'}{samples.itemsize}") << spare >> spare
    return samples if _leaps(as_stated, bits) > _FAR_MORE * _leaps(samples, bits) else as_stated


def _size_segment(stream: bytes) -> tuple[int, tuple[int, ...]]:
    position = stream.find(_START) + 2
    if not 2 <= position <= len(stream) - _SIZE.size:
        raise Refusal(DAMAGED)
    return position, _SIZE.unpack_from(stream, position)


def _leaps(samples: Array, bits: int) -> int:
    """Not counting those from black right to white, which is how text is burnt in."""
    steps = np.abs(np.diff(samples.astype(np.float32), axis=1))
    return int(np.count_nonzero((steps > _LEAP * 2**bits) & (steps < 2**bits - 1)))
