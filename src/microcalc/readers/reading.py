"""From any source to a mammogram, or to the first cause for refusing it."""

import errno
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from microcalc.errors import Refusal
from microcalc.geometry import Spacing, as_spacing, check_geometry
from microcalc.readers.formats import open_file, open_image
from microcalc.readers.levels import to_levels
from microcalc.readers.stored import DAMAGED, TRUNCATED, StoredImage
from microcalc.records import Acquisition, Mammogram

if TYPE_CHECKING:
    from pydicom import Dataset

GivenSpacing = float | tuple[float, float] | None

# The libraries' complaints about a file quote its values, which may be a patient's.
_reading = ContextVar("reading", default=False)
for _library in ("pydicom", "tifffile", "imagecodecs"):
    logging.getLogger(_library).addFilter(lambda _: not _reading.get())


@dataclass(frozen=True)
class Header:
    """What can be learnt without decoding. `shape` is (rows, columns); `refusal` is the reason."""

    acquisition: Acquisition
    shape: tuple[int, int] | None
    spacing: Spacing | None
    refusal: str | None


def read(
    source: "str | PathLike[str] | Dataset",
    spacing_mm: GivenSpacing = None,
    *,
    override_spacing_mm: GivenSpacing = None,
    invert: bool = False,
) -> Mammogram:
    """Read a file or a pydicom dataset, or raise `Refusal` with the cause.

    `spacing_mm` serves a file that has no pixel size, and `override_spacing_mm` replaces the one
    that it has. `invert` is for a negative with nothing in it to say so.
    """
    with _opened(source) as image:
        header = _examine(image, spacing_mm, override_spacing_mm)
        if header.refusal or not header.spacing:
            raise Refusal(header.refusal)
        samples, encoding = image.decode()
        if samples.shape[:2] != header.shape:
            raise Refusal(DAMAGED)
    pixels = to_levels(samples, replace(encoding, inverted=encoding.inverted != invert))
    y_mm, x_mm = header.spacing
    return Mammogram(pixels, y_mm if y_mm == x_mm else header.spacing, header.acquisition)


def read_header(
    source: "str | PathLike[str] | Dataset",
    spacing_mm: GivenSpacing = None,
    *,
    override_spacing_mm: GivenSpacing = None,
    invert: bool = False,
) -> Header:
    """Foresee what `read` would do with the same arguments, without decoding or raising.

    A refused file keeps what could be learnt of it, so that it still belongs to its exam.
    """
    try:
        with _opened(source) as image:
            return _examine(image, spacing_mm, override_spacing_mm)
    except Refusal as refusal:
        return Header(Acquisition(), None, None, str(refusal))


@contextmanager
def _opened(source: "str | PathLike[str] | Dataset") -> Iterator[StoredImage]:
    if isinstance(source, str | PathLike):
        with _refusing(), open_file(Path(source)) as file:
            yield open_image(file)
    else:
        from pydicom import Dataset

        from microcalc.readers import dicom

        if not isinstance(source, Dataset):
            raise TypeError("read a path or a pydicom dataset; for an array, use Mammogram")
        with _refusing():
            yield dicom.Image(source)


def _examine(image: StoredImage, given_mm: GivenSpacing, override_mm: GivenSpacing) -> Header:
    spacing, source, reason = None, "", None
    try:
        with _refusing():
            image.check_content()
            spacing, source = _choose_spacing(image, given_mm, override_mm)
            assert image.shape
            check_geometry(image.shape, spacing)
            if not image.is_whole():
                raise Refusal(TRUNCATED)
    except Refusal as refusal:
        reason = str(refusal)
    return Header(replace(image.acquisition, spacing_source=source), image.shape, spacing, reason)


def _choose_spacing(
    image: StoredImage, given_mm: GivenSpacing, override_mm: GivenSpacing
) -> tuple[Spacing, str]:
    if override_mm is not None:
        return as_spacing(override_mm), "table"
    if own := image.spacing():
        return own
    if given_mm is not None:
        return as_spacing(given_mm), "option"
    raise Refusal("the file has no pixel size; pass --spacing-mm (in Python, spacing_mm)")


@contextmanager
def _refusing() -> Iterator[None]:
    """Turn whatever a parser makes of a bad file into a refusal that quotes nothing from it."""
    token = _reading.set(True)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pydicom|tifffile")
            yield
    except (Refusal, MemoryError, ImportError):
        raise
    except Exception as error:
        # A damaged offset makes an invalid seek, which is no fault of the disk.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise Refusal(f"cannot be opened: {error.strerror}") from error
        raise Refusal(DAMAGED) from error
    finally:
        _reading.reset(token)
