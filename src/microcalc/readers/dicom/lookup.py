"""Modality and VOI tables, which pydicom reads only if their entries have 16 bits."""

import numpy as np
from pydicom import Dataset

from microcalc.records import Array


def table_entries(table: Dataset) -> Array:
    """They take a word each whatever their depth, or at 8 bits may share one (PS3.3 C.11.1.1.1)."""
    count = table.LUTDescriptor[0] or 2**16
    if isinstance(table.LUTData, bytes):
        big = table.original_encoding[1] is False
        words = np.frombuffer(table.LUTData, ">u2" if big else "<u2").astype("<u2")
    else:
        words = np.array(table.LUTData, "<u2", ndmin=1)
    packed = table.LUTDescriptor[2] <= 8 and len(words) < count
    return (words.view(np.uint8) if packed else words)[:count]
