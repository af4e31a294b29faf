"""From any source to a mammogram, or to the first cause for refusing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from microcalc.errors import Refusal
from microcalc.geometry import Spacing, as_spacing, check_geometry
from microcalc.readers.blame import DAMAGED, quietly
from microcalc.readers.formats import open_file, open_image
from microcalc.readers.levels import to_levels
from microcalc.readers.stored import TRUNCATED, StoredImage
from microcalc.readers.unfinished import check_is_finished
from microcalc.records import Acquisition, Mammogram

if TYPE_CHECKING:
    from pydicom import Dataset

GivenSpacing = float | tuple[float, float] | None


@dataclass(frozen=True)
class Header:
    """What can be learnt without decoding.

    Attributes:
        acquisition: The kind of image, its side and its view.
        shape: Its rows and columns, if they are known.
        spacing: Its pixel size in millimetres, if that is known.
        refusal: Why `read` would refuse it, or None.

    Example:
        ready = [path for path in find_images("scans") if not read_header(path).refusal]
    """

    acquisition: Acquisition
    shape: tuple[int, int] | None
    spacing: Spacing | None
    refusal: str | None


@dataclass(frozen=True)
class _Options:
    given: Spacing | None
    override: Spacing | None
    invert: bool

    @classmethod
    def checked(cls, given_mm: GivenSpacing, override_mm: GivenSpacing, invert: bool) -> Self:
        """Before the file is opened, so that a wrong call fails alike for every file."""
        if invert not in (True, False):
            raise TypeError(f"invert must be True or False, not {invert!r}")
        given, override = (None if mm is None else as_spacing(mm) for mm in (given_mm, override_mm))
        return cls(given, override, invert)


def read(
    source: "str | PathLike[str] | Dataset",
    spacing_mm: GivenSpacing = None,
    *,
    override_spacing_mm: GivenSpacing = None,
    invert: bool = False,
) -> Mammogram:
    """Read an image at its full depth, with dense tissue bright and no window applied.

    Args:
        source: The path of a DICOM, PGM, PNG, TIFF or JPEG file, or a pydicom dataset.
        spacing_mm: The pixel size in millimetres, for a file that states none. A pair gives the
            distance between rows and then that between columns.
        override_spacing_mm: The same, in place of whatever the file states.
        invert: The file is a negative, with nothing in it to say so.

    Raises:
        Refusal: The file cannot be analysed. The message gives the cause.
        TypeError: An argument has the wrong type.

    Example:
        image = microcalc.read("film.png", spacing_mm=0.05)
        print(image.shape, image.spacing, image.acquisition.view)
    """
    options = _Options.checked(spacing_mm, override_spacing_mm, invert)
    with opened(source) as image:
        header = _examine(image, options)
        if header.refusal or not header.spacing:
            raise Refusal(header.refusal)
        samples, encoding = image.decode()
        if samples.shape[:2] != header.shape:
            raise Refusal(DAMAGED)
        if image.uncompressed:
            check_is_finished(samples)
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
    """Foresee what `read` would do with the same arguments, without decoding or refusing.

    A refused file keeps what could be learnt of it, so that it still belongs to its exam.

    Args:
        source: A path or a pydicom dataset.
        spacing_mm: The pixel size in millimetres, for a file that states none.
        override_spacing_mm: The same, in place of whatever the file states.
        invert: The file is a negative, with nothing in it to say so.

    Example:
        header = read_header("scan.dcm")
        print(header.refusal or header.spacing)
    """
    options = _Options.checked(spacing_mm, override_spacing_mm, invert)
    try:
        with opened(source) as image:
            return _examine(image, options)
    except Refusal as refusal:
        return Header(Acquisition(), None, None, str(refusal))


@contextmanager
def opened(source: "str | PathLike[str] | Dataset") -> Iterator[StoredImage]:
    """The image with its header read, or `Refusal` if it cannot be opened."""
    if isinstance(source, str | PathLike):
        try:
            with quietly(), open_file(Path(source)) as file:
                yield open_image(file)
        except OSError as error:
            raise Refusal(f"cannot be opened: {error.strerror}") from error
    else:
        from pydicom import Dataset

        from microcalc.readers import dicom

        if not isinstance(source, Dataset):
            raise TypeError("read a path or a pydicom dataset; for an array, use Mammogram")
        with quietly():
            yield dicom.Image(source)


def _examine(image: StoredImage, options: _Options) -> Header:
    spacing, source, reason = None, "", None
    try:
        image.check_content()
        spacing, source = _choose_spacing(image, options)
        if not image.shape:
            raise Refusal(DAMAGED)
        check_geometry(image.shape, spacing)
        if not image.is_whole():
            raise Refusal(TRUNCATED)
    except Refusal as refusal:
        reason = str(refusal)
    polarity = "inverted" if options.invert else image.acquisition.polarity
    about = replace(image.acquisition, spacing_source=source, polarity=polarity)
    return Header(about, image.shape, spacing, reason)


def _choose_spacing(image: StoredImage, options: _Options) -> tuple[Spacing, str]:
    if options.override:
        return options.override, "table"
    if own := image.spacing():
        return own
    if options.given:
        return options.given, "option"
    raise Refusal("the file has no pixel size; pass --spacing-mm (in Python, spacing_mm)")
