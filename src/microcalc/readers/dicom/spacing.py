"""The size of a pixel in the breast, after PS3.3 section 10.7.1.1. It is never guessed."""

import math

from pydicom import Dataset

from microcalc.errors import Refusal
from microcalc.geometry import Spacing
from microcalc.readers.dicom.parsing import numbers, text

_OVERRIDE = (
    "give the true pixel size in a table's spacing_mm column (in Python, override_spacing_mm)"
)
# A factor of 1 that was worked out from rounded distances may fall just short.
_LEAST_MAGNIFICATION = 0.99


def header_spacing(header: Dataset) -> tuple[Spacing, str] | None:
    """The spacing, and the attribute that it came from."""
    stated = _spacing(header, "PixelSpacing")
    if stated and text(header, "PixelSpacingCalibrationType"):
        return stated, "PixelSpacing"
    for keyword in ("ImagerPixelSpacing", "NominalScannedPixelSpacing"):
        if detector := _spacing(header, keyword):
            # Scanners work Pixel Spacing out from the factor, so a wrong factor spoils both.
            factor = _possible(_number(header, "EstimatedRadiographicMagnificationFactor"))
            if stated and not all(map(_same, stated, detector)):
                break
            magnification = max(factor or _possible(_ratio_of_distances(header)), 1)
            return Spacing(*(mm / magnification for mm in detector)), keyword
    return (stated, "PixelSpacing") if stated else None


def _ratio_of_distances(header: Dataset) -> float:
    to_patient = _number(header, "DistanceSourceToPatient")
    return to_patient and _number(header, "DistanceSourceToDetector") / to_patient


def _possible(magnification: float) -> float:
    if magnification and not magnification >= _LEAST_MAGNIFICATION:
        raise Refusal(f"a magnification of {magnification:.3g} is impossible; {_OVERRIDE}")
    return magnification


def _same(one_mm: float, other_mm: float) -> bool:
    """Equal, but for the number of digits written."""
    return math.isclose(one_mm, other_mm, rel_tol=2e-3)


def _spacing(header: Dataset, keyword: str) -> Spacing | None:
    sizes = numbers(header, keyword, _OVERRIDE)
    return Spacing(sizes[0], sizes[-1]) if any(sizes) else None  # Zero stands for unknown.


def _number(header: Dataset, keyword: str) -> float:
    """Zero if it is unknown."""
    return next(iter(numbers(header, keyword, _OVERRIDE)), 0)
