"""One DICOM image behind the readers' interface."""

from io import SEEK_END
from typing import BinaryIO

import numpy as np
from pydicom import Dataset

from microcalc.errors import Refusal
from microcalc.geometry import Spacing
from microcalc.readers.blame import DAMAGED, blaming_the_file
from microcalc.readers.dicom import acquisition, decoding
from microcalc.readers.dicom.lookup import table_entries
from microcalc.readers.dicom.parsing import integer, numbers, split_dataset, split_file, text, value
from microcalc.readers.dicom.spacing import header_spacing
from microcalc.readers.levels import Encoding
from microcalc.readers.stored import StoredImage
from microcalc.records import Array


class Image(StoredImage):
    def __init__(self, source: BinaryIO | Dataset) -> None:
        self._header, self._pixels, self._damaged = Dataset(), None, False
        try:
            with blaming_the_file():
                if isinstance(source, Dataset):
                    self._header, self._pixels = split_dataset(source)
                else:
                    self._pixels = split_file(source, self._header)
        except Refusal:  # Raised later, once the image's exam is known.
            self._damaged = True
        self.acquisition = acquisition.acquisition_of(self._header)
        if pixels := self._pixels:
            self.uncompressed = not pixels.encapsulated
        rows, columns = text(self._header, "Rows"), text(self._header, "Columns")
        if rows.isdecimal() and columns.isdecimal():
            self.shape = (int(rows), int(columns))

    def check_content(self) -> None:
        # The study comes late enough in a header for what it shows to be known.
        if self.acquisition.study_uid or not self._damaged:
            acquisition.check_is_mammogram(self._header)
        if self._damaged:
            raise Refusal(DAMAGED)
        if not self._pixels:
            raise Refusal("no pixel data: the file is only a header, or is truncated")
        if self._pixels.syntax not in decoding.SYNTAXES:
            raise Refusal("its transfer syntax cannot be decoded; export it uncompressed")

    def spacing(self) -> tuple[Spacing, str] | None:
        return header_spacing(self._header)

    def is_whole(self) -> bool:
        assert self._pixels
        pixels = self._pixels
        if pixels.syntax.is_deflated:
            return not pixels.encapsulated  # Only inflating it all would tell more.
        if pixels.length is None:
            return sum(pixels.fragments()) > 0
        return pixels.start + pixels.length <= pixels.stream.seek(0, SEEK_END)

    def decode(self) -> tuple[Array, Encoding]:
        assert self._pixels
        samples = decoding.decode(self._header, self._pixels)
        if samples.ndim == 3:
            return samples, Encoding()
        return samples, _encoding(self._header, _clear_spare_bits(self._header, samples))


def _clear_spare_bits(header: Dataset, samples: Array) -> int:
    """Take out any overlay in the bits above the image's, and give the number of bits in use."""
    stated = max(integer(header, "BitsStored", 0) or 64, integer(header, "HighBit", 0) + 1)
    bits = int(min(stated, 8 * samples.itemsize))
    top = 2**bits - 1
    if samples.dtype.kind == "u" and samples.max() > top:
        # Bits Stored may just be too low, and clearing would then wrap bright spots round to black.
        # An overlay's bits change in a leap; an image's change as its levels creep past the top.
        over = np.flatnonzero(samples.max(axis=1) > top)
        rows = samples[over[:: len(over) // 256 + 1]].astype(int)
        steps = np.abs(np.diff(rows))[np.diff(rows >> bits) != 0]
        if steps.size and np.median(steps) < top / 2:
            return int(samples.max()).bit_length()
        samples &= top
    return bits


def _encoding(header: Dataset, bits: int) -> Encoding:
    """Windows and VOI tables are for display, and of a rescale only its direction matters."""
    slope = next(filter(None, numbers(header, "RescaleSlope")), 1)
    intercept = next(iter(numbers(header, "RescaleIntercept")), 0)
    if tables := value(header, "ModalityLUTSequence"):
        with blaming_the_file():
            first, last = table_entries(tables[0])[[0, -1]]
        slope, intercept = (1 if last >= first else -1), 0
    inverted, unexposed = acquisition.is_shown_inverted(header) != (slope < 0), None
    # Processed images have a relationship to intensity too, but it no longer fits their pixels.
    if acquisition.is_raw(header):
        if text(header, "PixelIntensityRelationship") != "LOG":
            inverted, unexposed = slope > 0, -intercept / slope
        if sign := integer(header, "PixelIntensityRelationshipSign", 0):
            inverted = sign > 0
    return Encoding(bits, inverted, _padding(header), unexposed)


def _padding(header: Dataset) -> tuple[float, float] | None:
    ends = [value(header, keyword) for keyword in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    if ends[0] is None:
        return None
    # Writers mix up US and SS here, so the sign is taken from the pixels.
    stored = np.int16 if integer(header, "PixelRepresentation", 0) else np.uint16
    ends = np.array([end for end in ends if isinstance(end, int)], int).astype(stored).tolist()
    return (min(ends), max(ends)) if ends else None
