"""TIFF in any compression, with black or white as zero, or with a palette."""

from itertools import islice
from typing import BinaryIO

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

from microcalc.errors import Refusal
from microcalc.geometry import check_pixel_count
from microcalc.readers.blame import blaming_the_file
from microcalc.readers.levels import Encoding
from microcalc.readers.stored import MULTI_FRAME, TRUNCATED, StoredImage, file_size
from microcalc.records import Array

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)


class Image(StoredImage):
    """tifffile parses on demand, and hands a damaged tag on as it is, so any step may fail."""

    @blaming_the_file()
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._tiff = file, TiffFile(file)
        pages = (page.aspage() for page in self._tiff.pages)
        self._pages = list(islice((page for page in pages if not page.is_reduced), 2))
        if not self._pages:
            raise Refusal(TRUNCATED)
        self._page = self._pages[0]
        self.shape = (int(self._page.imagelength), int(self._page.imagewidth))
        self.uncompressed = self._page.compression == COMPRESSION.NONE

    @blaming_the_file()
    def check_content(self) -> None:
        page = self._page
        planes = 2 if page.photometric in _GREY else 4  # The last may be alpha.
        # ImageJ may describe a whole stack on its first page.
        frames = (self._tiff.imagej_metadata or {}).get("images", len(self._pages))
        if frames > 1 or page.imagedepth > 1 or page.samplesperpixel > planes:
            raise Refusal(MULTI_FRAME)
        # JPEG's YCbCr is decoded to RGB.
        if page.photometric not in _GREY + _COLOUR and not page.is_jfif:
            raise Refusal("this TIFF's colour model cannot be read; save it as grey")

    @blaming_the_file()
    def is_whole(self) -> bool:
        # tifffile would fill a missing strip with zeros.
        page, size = self._page, file_size(self._file)
        strips = zip(page.dataoffsets, page.databytecounts, strict=True)
        present = sum(0 < start < start + length <= size for start, length in strips)
        return present >= int(np.prod(page.chunked))

    @blaming_the_file()
    def decode(self) -> tuple[Array, Encoding]:
        page = self._page
        check_pixel_count((page.tilelength * page.tiledepth, page.tilewidth))
        samples = page.asarray(maxworkers=1)
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            return page.colormap.T[samples], Encoding()
        return samples, Encoding(page.bitspersample, page.photometric == PHOTOMETRIC.MINISWHITE)
