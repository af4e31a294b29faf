"""An image, and what is known of it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import xxhash
from numpy.typing import NDArray

from microcalc.errors import Refusal
from microcalc.geometry import Spacing, as_spacing, check_geometry

Array = NDArray[Any]
Kind = Literal["film", "digital", "synthetic", "stereotactic", "specimen", "other", "unknown"]
Status = Literal["analysed", "refused", "failed", "pending"]


@dataclass(frozen=True)
class Acquisition:
    """What a file says about its image; empty text where it does not say.

    Attributes:
        kind: Such as `film`, `digital` or `synthetic`.
        raw: Whether it is a For Processing image.
        side: `L` or `R`.
        view: Such as `CC` or `MLO`.
        vendor: The maker of the scanner.
        spacing_source: The DICOM attribute that gave the pixel size, or `option` or `table`.
        view_modifier: Such as `implant displaced`.
        patient_id: It groups images, and is never stored or shown.
        study_uid: Likewise.
        polarity: Why dense tissue is taken to be bright: by convention (`assumed`), by the
            header (`stated`), or because the caller said to invert it (`inverted`).

    Example:
        microcalc.read("scan.dcm").acquisition.view  # "CC"
    """

    kind: Kind = "unknown"
    raw: bool = False
    side: str = ""
    view: str = ""
    vendor: str = ""
    spacing_source: str = ""
    view_modifier: str = ""
    patient_id: str = field(default="", repr=False)
    study_uid: str = field(default="", repr=False)
    polarity: Literal["assumed", "stated", "inverted"] = field(default="assumed", compare=False)


@dataclass(frozen=True, slots=True)
class Facts:
    """What is known of an image, short of its pixels.

    Attributes:
        acquisition: What its file says about it.
        shape: Its rows and columns, if known.
        spacing: The millimetres between its rows (`y_mm`) and its columns (`x_mm`), if known.
        pixel_hash: Names its pixels; empty if they were not decoded.

    Example:
        height_px, width_px = microcalc.read("scan.dcm").facts.shape
    """

    acquisition: Acquisition = Acquisition()
    shape: tuple[int, int] | None = None
    spacing: Spacing | None = None
    pixel_hash: str = ""


@dataclass(frozen=True, eq=False)
class Mammogram:
    """A grey image in which denser tissue is brighter, on any scale of grey levels.

    Attributes:
        pixels: A two-dimensional array. Types other than `uint8` and `uint16` become `float32`.
        spacing_mm: The pixel size in millimetres, or the pair (between rows, between columns).
        acquisition: What its file said about it.

    Raises:
        Refusal: The pixels are no finite grey levels, or their size or number is out of range.

    Example:
        pixels = microcalc.read("scan.dcm").pixels
        findings = microcalc.detect(microcalc.Mammogram(pixels, spacing_mm=0.2))
    """

    pixels: Array = field(repr=False)
    spacing_mm: float | tuple[float, float]
    acquisition: Acquisition = Acquisition()

    def __post_init__(self) -> None:
        pixels = np.asarray(self.pixels)
        if pixels.ndim != 2 or pixels.dtype.kind not in "buif":
            raise Refusal(f"pixels must be a 2-D array of grey levels, not {pixels.shape}")
        check_geometry(pixels.shape, self.spacing)
        kept = pixels.dtype in (np.uint8, np.uint16)
        pixels = np.ascontiguousarray(pixels, None if kept else np.float32)
        if not (kept or np.isfinite(pixels).all()):
            raise Refusal("some pixels are NaN or infinite")
        object.__setattr__(self, "pixels", pixels)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        height, width = self.pixels.shape
        return height, width

    @property
    def spacing(self) -> Spacing:
        """The millimetres between rows (`y_mm`) and between columns (`x_mm`)."""
        return as_spacing(self.spacing_mm)

    def shape_at(self, spacing_mm: float) -> tuple[int, int]:
        """The rows and columns that the image would have with square pixels of this size."""
        (height, width), (y_mm, x_mm) = self.pixels.shape, self.spacing
        return round(height * y_mm / spacing_mm), round(width * x_mm / spacing_mm)

    @cached_property
    def pixel_hash(self) -> str:
        """Names the pixels, whatever file they came from."""
        digest = xxhash.xxh3_128(f"{self.pixels.shape}{self.pixels.dtype}".encode())
        digest.update(self.pixels.data)
        return digest.hexdigest()

    @property
    def facts(self) -> Facts:
        """All that is known of it but its pixels."""
        return Facts(self.acquisition, self.shape, self.spacing, self.pixel_hash)
