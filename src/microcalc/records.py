"""The frozen records that every layer shares.

Positions are pixels of the image as stored: x to the right, y down, and (0, 0) the centre of the
top-left pixel.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import fsum
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import xxhash
from numpy.typing import NDArray

from microcalc import columns, drawing, polygons
from microcalc.errors import MicrocalcError, Refusal
from microcalc.geometry import Spacing, as_spacing, check_geometry
from microcalc.polygons import Outline

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

Array = NDArray[Any]
Kind = Literal["film", "digital", "synthetic", "stereotactic", "specimen", "other", "unknown"]
Extent = Literal["grouped", "linear", "regional", "diffuse"]
OtherKind = Literal["artery", "coarse", "foreign"]
Reason = Literal["", "artery", "coarse", "artefact", "nothing"]
Status = Literal["analysed", "refused", "failed", "pending"]

DEFAULT_MIN_SCORE = 0.8
"""One false mark in four normal images."""

ELONGATED = 2.0
"""The length over the width from which a calcification counts as elongated."""

NO_OUTLINES = (
    "these findings have no outlines of their calcifications, which microcalc 0.1.0 did not store; "
    "analyse the images again, into another results folder"
)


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


@dataclass(frozen=True, slots=True)
class Calcification:
    """One speck or cast, outlined at half its height over the tissue around it.

    Results from microcalc 0.1.0 have no outline, length, width or area, and only a rough size.

    Attributes:
        x_px: The column of its middle, which lies on it.
        y_px: The row of its middle.
        score: The classifier's output; 0 for a plain neighbour that the classifier passed over.
        size_mm: The diameter of a disc of its area.
        contrast: Its height over the tissue, as a multiple of the noise.
        length_mm: Its greatest width between parallel lines.
        width_mm: Its least width between parallel lines.
        area_mm2: That of its pixels.
        outline: A polygon of (x, y) along the outer edges of its pixels.

    Example:
        sizes_mm = [each.size_mm for each in microcalc.detect("scan.dcm").calcifications]
    """

    x_px: float
    y_px: float
    score: float
    size_mm: float
    contrast: float
    length_mm: float | None = None
    width_mm: float | None = None
    area_mm2: float | None = None
    outline: Outline = field(default=(), repr=False)


@dataclass(frozen=True, slots=True)
class Cluster:
    """A group of calcifications. It is one of `Findings.clusters` if its score is high enough.

    `area_mm2` and the properties are None if the calcifications were not outlined.

    Attributes:
        x_px: The column of its centre.
        y_px: The row of its centre.
        score: 1 / (1 + f), where f is the number of false marks per normal image that score as
            high. It is not a probability of cancer.
        size_mm: Its greatest width.
        extent: `grouped`, `linear`, `regional` or `diffuse`, from its geometry.
        outline: A polygon of (x, y) in pixels that clears every calcification.
        calcifications: Those that it is made of.
        area_mm2: The area of their convex hull.

    Example:
        for cluster in microcalc.detect("scan.dcm").clusters:
            print(cluster.x_px, cluster.y_px, cluster.score, len(cluster.calcifications))
    """

    x_px: float
    y_px: float
    score: float
    size_mm: float
    extent: Extent
    outline: Outline
    calcifications: tuple[Calcification, ...]
    area_mm2: float | None = None

    @property
    def calcified_mm2(self) -> float | None:
        """The sum of its calcifications' areas."""
        return self.area_mm2 and sum(each.area_mm2 or 0 for each in self.calcifications)

    @property
    def density_per_mm2(self) -> float | None:
        """Its calcifications over the area that it covers."""
        return self.area_mm2 and len(self.calcifications) / self.area_mm2

    @property
    def mean_size_mm(self) -> float | None:
        """The mean of its calcifications' diameters."""
        return self.area_mm2 and fmean(each.size_mm for each in self.calcifications)

    @property
    def size_sd_mm(self) -> float | None:
        """The standard deviation of those diameters, with their count as the divisor."""
        return self.area_mm2 and float(np.std([each.size_mm for each in self.calcifications]))

    @property
    def elongated_share(self) -> float | None:
        """The share of its calcifications that are at least twice as long as wide."""
        return self.area_mm2 and fmean(
            (each.length_mm or 0) >= ELONGATED * (each.width_mm or 0)
            for each in self.calcifications
        )

    def __repr__(self) -> str:
        return (
            f"<Cluster at ({self.x_px:.0f}, {self.y_px:.0f}): score {self.score:.3f}, "
            f"{self.extent}, {self.size_mm:.1f} mm, calcifications: {len(self.calcifications)}>"
        )


@dataclass(frozen=True, slots=True)
class Other:
    """A finding that is no cluster: an artery, a coarse calcification or a foreign object.

    Attributes:
        kind: `artery`, `coarse` or `foreign`.
        x_px: The column of a point on it.
        y_px: The row of that point.
        size_mm: Its greatest width.
        outline: A polygon of (x, y) in pixels, which follows the bends of a vessel or a wire.
        length_mm: For an artery, its length along the vessel.
        area_mm2: For an artery, the area of the calcified parts of its wall.
        calcified: The outlines of those parts.

    Example:
        [other for other in microcalc.detect("scan.dcm").others if other.kind == "artery"]
    """

    kind: OtherKind
    x_px: float
    y_px: float
    size_mm: float
    outline: Outline
    length_mm: float | None = None
    area_mm2: float | None = None
    calcified: tuple[Outline, ...] = ()

    def __repr__(self) -> str:
        return f"<Other at ({self.x_px:.0f}, {self.y_px:.0f}): {self.kind}, {self.size_mm:.1f} mm>"


@dataclass(frozen=True)
class Findings:
    """What the detector found in one image.

    Attributes:
        proposals: Every group that it considered, best first, whatever its score.
        min_score: The score, from 0 to 1, from which a proposal is one of `clusters`.
        others: What else is there. It has no part in any score.
        shape: The image's rows and columns, if the calcifications were outlined.

    Example:
        findings = microcalc.detect("scan.dcm")
        near_misses = [each for each in findings.proposals if 0.5 < each.score < 0.8]
    """

    proposals: tuple[Cluster, ...]
    min_score: float = DEFAULT_MIN_SCORE
    others: tuple[Other, ...] = ()
    shape: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.min_score <= 1:
            raise MicrocalcError(f"min_score must be from 0 to 1, not {self.min_score}")

    @property
    def clusters(self) -> tuple[Cluster, ...]:
        """The proposals that reach `min_score`, best first."""
        return tuple(cluster for cluster in self.proposals if cluster.score >= self.min_score)

    @property
    def score(self) -> float:
        """The best proposal's score, whatever the threshold; 0 if there is none."""
        return max((cluster.score for cluster in self.proposals), default=0.0)

    @property
    def calcifications(self) -> tuple[Calcification, ...]:
        """Those of all `clusters`, in order."""
        return tuple(each for cluster in self.clusters for each in cluster.calcifications)

    @property
    def artery_length_mm(self) -> float:
        """That of all calcified arteries."""
        return fsum(other.length_mm or 0 for other in self.others)

    @property
    def artery_area_mm2(self) -> float:
        """That of their calcified parts."""
        return fsum(other.area_mm2 or 0 for other in self.others)

    def mask(self) -> Array:
        """Labels in the stored image's shape: n on the nth of `calcifications`, and 0 elsewhere.

        Raises:
            MicrocalcError: The findings have no outlines, like those stored by microcalc 0.1.0.

        Example:
            image = microcalc.read("scan.dcm")
            first = image.pixels[microcalc.detect(image).mask() == 1]
        """
        return self._labelled([each.outline for each in self.calcifications])

    def artery_mask(self) -> Array:
        """True on the calcified parts of arteries, in the stored image's shape.

        Example:
            microcalc.detect("scan.dcm").artery_mask().sum()
        """
        return self._labelled([part for other in self.others for part in other.calcified]) > 0

    def _labelled(self, outlines: list[Outline]) -> Array:
        if self.shape is None or not all(outlines):
            raise MicrocalcError(NO_OUTLINES)
        return polygons.labelled(outlines, self.shape)

    def to_frame(self) -> "DataFrame":
        """A row for each cluster, with the columns of `clusters.csv` but `image`, unrounded.

        Example:
            microcalc.detect("scan.dcm").to_frame().query("size_mm > 5")
        """
        rows = [
            (number, *columns.row_of(cluster, columns.CLUSTER))
            for number, cluster in enumerate(self.clusters, 1)
        ]
        return columns.frame_of(rows, {"cluster": columns.INTEGER, **columns.CLUSTER})

    def plot(self, image: Mammogram, ax: "Axes | None" = None) -> "Axes":
        """Show the image with its clusters and other findings outlined, and return the axes.

        Args:
            image: The image that was analysed. The axes count its pixels.
            ax: The Matplotlib axes to draw on; by default those of a new figure.

        Example:
            image = microcalc.read("scan.dcm")
            microcalc.detect(image).plot(image).figure.savefig("scan.pdf")
        """
        if not isinstance(image, Mammogram):
            raise TypeError("plot takes the Mammogram that was analysed: microcalc.read(path)")
        axes = drawing.show_image(image.pixels, image.spacing, ax)
        for other in self.others:
            drawing.show_outline(axes, other.outline, other.kind, drawing.OTHER)
        for number, cluster in enumerate(self.clusters, 1):
            label = f"{number}: {cluster.score:.3f}"
            drawing.show_outline(axes, cluster.outline, label, drawing.CLUSTER)
        drawing.show_thin(axes, [each.outline for each in self.calcifications if each.outline])
        return axes

    def __repr__(self) -> str:
        return (
            f"<Findings: best score {self.score:.3f}, clusters at {self.min_score:g} or more: "
            f"{len(self.clusters)}, proposals: {len(self.proposals)}, others: {len(self.others)}>"
        )


@dataclass(frozen=True, slots=True)
class Circle:
    """A place that a truth table names.

    Attributes:
        x_px: The column of its centre.
        y_px: The row of its centre.
        radius_px: Its radius in pixels.

    Example:
        Circle(x_px=412, y_px=903, radius_px=25)
    """

    x_px: float
    y_px: float
    radius_px: float


@dataclass(frozen=True, slots=True)
class TrueCalcification:
    """A single calcification that a truth table names.

    Attributes:
        x_px, y_px: Its middle.
        radius_px: How far it reaches, if it has no outline; 0 for a point.
        outline: A polygon of (x, y) around the centres of its pixels, if one was drawn.

    Example:
        TrueCalcification(120, 88)
    """

    x_px: float
    y_px: float
    radius_px: float = 0.0
    outline: Outline = field(default=(), repr=False)


Lesion = Circle | TrueCalcification


@dataclass(frozen=True, slots=True)
class Remark:
    """What a reviewer said of a place.

    Attributes:
        reason: Why a mark was rejected: `artery`, `coarse`, `artefact` or `nothing`.
        label: A word for a cluster.
        note: Any text on it.

    Example:
        Remark(label="amorphous", note="also in the prior exam")
    """

    reason: Reason = ""
    label: str = ""
    note: str = ""


@dataclass(frozen=True)
class Case:
    """What a truth table says about one image, gathered from its rows.

    Attributes:
        image: Its file.
        kind: `cluster` if it has a located cluster, `normal` if it has no abnormality, `unlocated`
            if it has calcifications without a position, `other` for another abnormality, and
            `partial` if all that is known is `rejected` or `calcifications`.
        patient: Any text that is equal for one person's images.
        spacing_mm: The pixel size in millimetres, if it is to override the file's.
        clusters: The true clusters.
        rejected: The marks that a reviewer turned down.
        extras: The cells of the user's own columns.
        invert: The file is a negative, with nothing in it to say so.
        remarks: An entry for each of those circles about which more is said.
        calcifications: The single ones, if they are listed.
        lesion_extras: A cluster's or a calcification's own cells, where the image's rows differ.

    Example:
        Case(Path("film.png"), "cluster", "ann", spacing_mm=0.05, clusters=(Circle(412, 903, 25),))
    """

    image: Path
    kind: Literal["cluster", "normal", "unlocated", "other", "partial"]
    patient: str = ""
    spacing_mm: float | None = None
    clusters: tuple[Circle, ...] = ()
    rejected: tuple[Circle, ...] = ()
    extras: Mapping[str, str] = field(default_factory=dict)
    invert: bool = False
    remarks: Mapping[Circle, Remark] = field(default_factory=dict)
    calcifications: tuple[TrueCalcification, ...] = ()
    lesion_extras: Mapping[Lesion, Mapping[str, str]] = field(default_factory=dict)

    @property
    def lesions(self) -> tuple[Lesion, ...]:
        """Its clusters, and then its single calcifications."""
        return *self.clusters, *self.calcifications

    def extras_at(self, lesion: Lesion) -> dict[str, str]:
        """The extra cells that hold for one of its clusters or calcifications."""
        return {**self.extras, **self.lesion_extras.get(lesion, {})}
