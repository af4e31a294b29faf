"""Pixel sizes, and the limits on the images that can be analysed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from microcalc.errors import Refusal

MAX_PIXELS = 120_000_000
FINEST_SPACING_MM = 0.01
COARSEST_SPACING_MM = 0.3
MIN_SIDE_MM = 4.0
MAX_SIDE_MM = 600.0
WHOLE_VIEW_MM = 120
"""An image this long is taken for a whole view, and a shorter one for a crop."""

SPACING_REMEDY = (
    "give the true size with --spacing-mm or, over a header, in a table's spacing_mm column"
)


class Spacing(NamedTuple):
    """Distances between pixel centres in DICOM's order: from row to row, then column to column."""

    y_mm: float
    x_mm: float


def as_spacing(spacing_mm: float | tuple[float, float]) -> Spacing:
    """One number means square pixels."""
    sizes: Any = spacing_mm
    pair = sizes if getattr(sizes, "ndim", isinstance(sizes, Sequence)) else (sizes, sizes)
    if len(pair) != 2 or not all(hasattr(mm, "__float__") for mm in pair):
        raise TypeError(f"a pixel size must be a number or a pair of numbers, not {spacing_mm!r}")
    return Spacing(*map(float, pair))


def is_on_image(x_px: float, y_px: float, shape: tuple[int, int]) -> bool:
    """An image reaches half a pixel beyond the centres of its outermost pixels."""
    height, width = shape
    return -0.5 <= x_px <= width - 0.5 and -0.5 <= y_px <= height - 0.5


def check_pixel_count(shape: tuple[int, ...]) -> None:
    """Refuse an image too large to decode."""
    if shape[0] * shape[1] > MAX_PIXELS:
        raise Refusal(
            f"{shape[1]} x {shape[0]} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )


def check_geometry(shape: tuple[int, ...], spacing: Spacing) -> None:
    """Refuse an image whose size or pixel size rules out finding a cluster."""
    check_pixel_count(shape)
    for mm in spacing:
        if not mm >= FINEST_SPACING_MM:
            raise Refusal(f"a pixel size of {mm:g} mm is impossible; {SPACING_REMEDY}")
        if round(mm, 6) > COARSEST_SPACING_MM:
            raise Refusal(
                f"pixels of {mm:g} mm are too coarse to show calcifications (the limit is "
                f"{COARSEST_SPACING_MM} mm); if that size is wrong, {SPACING_REMEDY}"
            )
    height_mm, width_mm = shape[0] * spacing.y_mm, shape[1] * spacing.x_mm
    size = f"{shape[1]} x {shape[0]} pixels cover {width_mm:.3g} x {height_mm:.3g} mm"
    if min(height_mm, width_mm) < MIN_SIDE_MM:
        raise Refusal(f"{size}: too few to hold a cluster (the limit is {MIN_SIDE_MM:g} mm a side)")
    if max(height_mm, width_mm) > MAX_SIDE_MM:
        raise Refusal(
            f"{size}: impossible for a mammogram (over {MAX_SIDE_MM:g} mm); {SPACING_REMEDY}"
        )
