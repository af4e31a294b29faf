"""The frozen records that every layer shares.

Positions are pixels of the image as stored: x to the right, y down, and (0, 0) the centre of the
top-left pixel.
"""

from microcalc.records.findings import (
    DEFAULT_MIN_SCORE,
    NO_OUTLINES,
    SCATTERED_SCORE,
    Calcification,
    Cluster,
    Extent,
    Findings,
    Other,
    OtherKind,
)
from microcalc.records.images import Acquisition, Array, Facts, Kind, Mammogram, Status
from microcalc.records.truth import Case, Circle, Lesion, Reason, Remark, TrueCalcification

__all__ = [
    "DEFAULT_MIN_SCORE",
    "NO_OUTLINES",
    "SCATTERED_SCORE",
    "Acquisition",
    "Array",
    "Calcification",
    "Case",
    "Circle",
    "Cluster",
    "Extent",
    "Facts",
    "Findings",
    "Kind",
    "Lesion",
    "Mammogram",
    "Other",
    "OtherKind",
    "Reason",
    "Remark",
    "Status",
    "TrueCalcification",
]
