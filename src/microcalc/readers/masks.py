"""Pictures that say where something is, and so have labels in place of grey levels."""

from pathlib import Path

import numpy as np

from microcalc.errors import Refusal
from microcalc.geometry import check_pixel_count
from microcalc.readers import jpeg
from microcalc.readers.reading import opened
from microcalc.readers.stored import TRUNCATED
from microcalc.records import Array

# About each channel's share of the brightness, so that a blend of two colours lies between them.
# As roots have no common measure, different colours get different numbers.
_CHANNEL_WEIGHTS = (2**32 * np.sqrt([7, 26, 1, 2])).astype(np.int64)


def read_mask(path: Path | str) -> Array:
    """A mask's pixels as one number each, or `Refusal` with the cause.

    Unlike `microcalc.read`, it needs no pixel size, and keeps colours apart.

    Args:
        path: A PNG, TIFF, PGM or DICOM file.

    Example:
        outlines_of(read_mask("masks/scan.png"))
    """
    with opened(path) as stored:
        if isinstance(stored, jpeg.Image):
            raise Refusal("JPEG leaves specks around a mask's regions; use the original as PNG")
        stored.check_content()
        check_pixel_count(stored.shape or (0, 0))
        if not stored.is_whole():
            raise Refusal(TRUNCATED)
        samples, _ = stored.decode()
    if samples.ndim == 2:
        return samples
    return np.asarray(samples @ _CHANNEL_WEIGHTS[: samples.shape[2]])
