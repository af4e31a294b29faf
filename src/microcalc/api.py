"""The library's calls for one image, which take a file as readily as a `Mammogram`."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, TypeAlias

from microcalc import detection
from microcalc.models import Model
from microcalc.readers import read
from microcalc.records import DEFAULT_MIN_SCORE, Circle, Findings, Mammogram
from microcalc.records.regions import Region

if TYPE_CHECKING:
    from pydicom import Dataset

Image: TypeAlias = "Mammogram | str | PathLike[str] | Dataset"


def detect(
    image: Image,
    model: Model | str | PathLike[str] = "default",
    min_score: float = DEFAULT_MIN_SCORE,
    *,
    spacing_mm: float | tuple[float, float] | None = None,
    invert: bool = False,
    all_calcifications: bool = False,
) -> Findings:
    """Find the clusters of microcalcifications in one image.

    Args:
        image: A path, a pydicom dataset or a `Mammogram`.
        model: `"default"`, `"paper"`, a model folder or a loaded model.
        min_score: The score, from 0 to 1, at which a proposal counts as a cluster; 0.8 by default.
        spacing_mm: The pixel size in millimetres, for a file that states none.
        invert: The file is a negative, with nothing in it to say so.
        all_calcifications: Also search the whole breast for those outside clusters.

    Returns:
        Its clusters, the weaker proposals, and the other findings.

    Raises:
        Refusal: The image cannot be analysed. The message gives the cause.

    Example:
        findings = microcalc.detect("film.png", spacing_mm=0.05)
        print(findings.score, len(findings.clusters))
    """
    mammogram = _mammogram(image, spacing_mm, invert)
    return detection.detect(mammogram, model, min_score, all_calcifications=all_calcifications)


def measure(
    image: Image,
    regions: Iterable[Region],
    model: Model | str | PathLike[str] = "default",
    *,
    spacing_mm: float | tuple[float, float] | None = None,
    invert: bool = False,
) -> Findings:
    """Outline and measure the calcifications in regions that you name.

    Args:
        image: A path, a pydicom dataset or a `Mammogram`.
        regions: Each is a `Circle`, a polygon's corners as (x, y), or a mask in the image's shape.
        model: `"default"`, `"paper"`, a model folder or a loaded model.
        spacing_mm: The pixel size in millimetres, for a file that states none.
        invert: The file is a negative, with nothing in it to say so.

    Returns:
        One cluster for each region, in order, whatever its score and even if it is empty.

    Raises:
        Refusal: The image cannot be analysed. The message gives the cause.
        MicrocalcError: A region lies outside the image.

    Example:
        (cluster,) = microcalc.measure("scan.dcm", [Circle(200, 400, 40)]).clusters
        print(len(cluster.calcifications), cluster.size_mm)
    """
    if isinstance(regions, Circle) or getattr(regions, "ndim", 0) == 2:
        raise TypeError("regions is a list; put a single one in brackets")
    return detection.measure(_mammogram(image, spacing_mm, invert), regions, model)


def trace(
    image: Image,
    model: Model | str | PathLike[str] = "default",
    *,
    spacing_mm: float | tuple[float, float] | None = None,
    invert: bool = False,
) -> detection.Trace:
    """Run the detector on one image, and keep what every stage made.

    Args:
        image: A path, a pydicom dataset or a `Mammogram`.
        model: `"default"`, `"paper"`, a model folder or a loaded model.
        spacing_mm: The pixel size in millimetres, for a file that states none.
        invert: The file is a negative, with nothing in it to say so.

    Raises:
        Refusal: The image cannot be analysed. The message gives the cause.

    Example:
        top_hat = microcalc.trace("scan.dcm").enhanced
    """
    return detection.trace(_mammogram(image, spacing_mm, invert), model)


def _mammogram(
    image: Image, spacing_mm: float | tuple[float, float] | None, invert: bool
) -> Mammogram:
    if isinstance(image, Mammogram):
        if spacing_mm is not None or invert:
            raise TypeError("spacing_mm and invert are for files; a Mammogram is used as it is")
        return image
    if hasattr(image, "shape"):
        raise TypeError(
            "an array has no pixel size; pass microcalc.Mammogram(pixels, spacing_mm=...) instead"
        )
    return read(image, spacing_mm, invert=invert)
