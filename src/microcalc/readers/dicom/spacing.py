"""The size of a pixel in the breast, after PS3.3 section 10.7.1.1. It is never guessed."""

import math

from pydicom import Dataset

from microcalc.errors import Refusal
from microcalc.geometry import Spacing
from microcalc.readers.dicom.parsing import text

_OVERRIDE = (
    "give the true pixel size in a table's spacing_mm column (in Python, override_spacing_mm)"
)


def header_spacing(header: Dataset) -> tuple[Spacing, str] | None:
    """The spacing, and the attribute that it came from."""
    stated = _spacing(header, "PixelSpacing")
    if stated and text(header, "PixelSpacingCalibrationType"):
        return stated, "PixelSpacing"
    (magnification, *_) = _numbers(header, "EstimatedRadiographicMagnificationFactor") or [1.0]
    for keyword in ("ImagerPixelSpacing", "NominalScannedPixelSpacing"):
        if detector := _spacing(header, keyword):
            # Scanners work Pixel Spacing out from the factor, so a wrong factor spoils both.
            if not magnification >= 1:
                raise Refusal(f"a magnification of {magnification:.2g} is impossible; {_OVERRIDE}")
            if stated and not all(map(_same, stated, detector)):
                break
            return Spacing(*(mm / magnification for mm in detector)), keyword
    return (stated, "PixelSpacing") if stated else None


def _same(one_mm: float, other_mm: float) -> bool:
    """Equal, but for the number of digits written."""
    return math.isclose(one_mm, other_mm, rel_tol=2e-3)


def _spacing(header: Dataset, keyword: str) -> Spacing | None:
    numbers = _numbers(header, keyword)
    return Spacing(numbers[0], numbers[-1]) if any(numbers) else None  # Zero stands for unknown.


def _numbers(header: Dataset, keyword: str) -> list[float]:
    try:
        return [float(number) for number in text(header, keyword).split("\\") if number]
    except ValueError:
        raise Refusal(f"the header's {keyword} is not a number; {_OVERRIDE}") from None
