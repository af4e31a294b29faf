"""How a presentation state turns stored values into shades.

Under a presentation state a viewer ignores the image's own rescale, window and polarity
(PS3.4 N.2), so each has to be stated again.
"""

from contextlib import suppress

import imagecodecs
import numpy as np
from pydicom import Dataset
from pydicom.pixels.processing import apply_modality_lut

from microcalc.readers.dicom.acquisition import is_shown_inverted
from microcalc.readers.dicom.decoding import decode
from microcalc.readers.dicom.lookup import table_entries
from microcalc.readers.dicom.parsing import split_file, text
from microcalc.records import Array
from microcalc.results.dicom.analysis import Analysis
from microcalc.results.dicom.instance import dataset

_WHITE = 2**16 - 1


def grey_tones(analysis: Analysis) -> Dataset:
    header = analysis.header
    tones = _rescale(header)
    tones.PresentationLUTShape = "INVERSE" if is_shown_inverted(header) else "IDENTITY"
    tones.SoftcopyVOILUTSequence = [_own_window(header) or _fitted_window(analysis, tones)]
    return tones


def colour_tones() -> Dataset:
    profile = bytearray(imagecodecs.cms_profile("srgb"))
    profile[12:16] = b"scnr"  # DICOM asks for the profile of an input device.
    profile[24:36] = bytes(12)  # The time of its making would change the UID at every run.
    return dataset(ICCProfile=bytes(profile))


def _rescale(header: Dataset) -> Dataset:
    if tables := header.get("ModalityLUTSequence"):
        table = _table(tables[0].LUTDescriptor[1], table_entries(tables[0]))
        table.ModalityLUTType = "US"
        return dataset(ModalityLUTSequence=[table])
    return dataset(
        RescaleSlope=text(header, "RescaleSlope") or 1,
        RescaleIntercept=text(header, "RescaleIntercept") or 0,
        RescaleType=text(header, "RescaleType") or "US",
    )


def _own_window(header: Dataset) -> Dataset | None:
    """The first that the image offers, as a presentation state holds only one."""
    # A table comes first: some viewers take the sigmoid window beside it for a linear one.
    with suppress(Exception):  # Absent or damaged.
        table = header.VOILUTSequence[0]
        _, first, bits = table.LUTDescriptor
        # Images have tables of 10 to 16 bits, where a presentation state allows only 8 or 16.
        shades = np.interp(table_entries(table), [0, 2**bits - 1], [0, _WHITE])
        return dataset(VOILUTSequence=[_table(first, shades)])
    centre, width = (text(header, key).split("\\")[0] for key in ("WindowCenter", "WindowWidth"))
    with suppress(ValueError):
        if np.isfinite(float(centre)) and float(width) >= 1:
            function = text(header, "VOILUTFunction") or "LINEAR"
            return dataset(WindowCenter=centre, WindowWidth=width, VOILUTFunction=function)
    return None


def _fitted_window(analysis: Analysis, rescale: Dataset) -> Dataset:
    """One that spans the values in the image, so that no calcification is clipped."""
    header = analysis.header
    with analysis.path.open("rb") as file:
        pixels = split_file(file, Dataset())
        assert pixels
        stored = decode(header, pixels)
    ends = apply_modality_lut(np.array([stored.min(), stored.max()], int), rescale)
    low, high = sorted(ends.tolist())
    linear = analysis.acquisition.raw and text(header, "PixelIntensityRelationship") != "LOG"
    if linear and 0 <= low < high < 2**16:
        # Beside the open beam the breast takes up a sliver of a raw image's range.
        curve = np.log1p(np.arange(int(low), int(high) + 1))
        shades = np.interp(curve, curve[[0, -1]], [0, _WHITE])
        return dataset(VOILUTSequence=[_table(int(low), shades)])
    return dataset(WindowCenter=f"{(low + high + 1) / 2:.8g}", WindowWidth=f"{high - low + 1:.8g}")


def _table(first: int, entries: Array) -> Dataset:
    """Maps the values from `first` upwards. A count of 65,536 is written as 0."""
    table = dataset()
    table.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries) % 2**16, first, 16])
    table.add_new("LUTData", "OW", entries.round().astype("<u2").tobytes())
    return table
