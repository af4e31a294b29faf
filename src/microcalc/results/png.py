"""PNG files, written several times as fast as by libpng, which costs as much as a detection."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np

from microcalc.records import Array

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB = 0, 2
_LEVEL = 2  # The fastest that shrinks a blank mask well.


def write_png(pixels: Array, path: Path) -> Path:
    """Grey pixels of 8 or 16 bits, or red, green and blue ones. The folder is made if need be."""
    height, width = pixels.shape[:2]
    # Each row starts with the number of its filter, and 0 is none.
    content = bytearray(height + pixels.nbytes)
    rows = np.frombuffer(content, np.uint8).reshape(height, -1)
    rows[:, 1:].view(f">u{pixels.itemsize}")[:] = pixels.reshape(height, -1)
    colours = _RGB if pixels.ndim == 3 else _GREY
    chunks = {
        b"IHDR": struct.pack(">2I2B3x", width, height, 8 * pixels.itemsize, colours),
        b"IDAT": imagecodecs.zlibng_encode(content, _LEVEL),
        b"IEND": b"",
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(_SIGNATURE)
        for name, body in chunks.items():
            checksum = zlib.crc32(body, zlib.crc32(name))
            file.writelines([len(body).to_bytes(4), name, body, checksum.to_bytes(4)])
    return path
