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
    """What a file says about its image; empty text where it does not say."""

    kind: Kind = "unknown"
    raw: bool = False
    side: str = ""
    view: str = ""
    vendor: str = ""
    spacing_source: str = ""
    view_modifier: str = ""
    # These two identify a person: they group images, and are never stored or shown.
    patient_id: str = field(default="", repr=False)
    study_uid: str = field(default="", repr=False)
    # Why dense tissue is taken to be bright: by convention, by the header, or by `invert`.
    polarity: Literal["assumed", "stated", "inverted"] = field(default="assumed", compare=False)


@dataclass(frozen=True, slots=True)
class Facts:
    """What is known of an image, short of its pixels. `shape` is (rows, columns)."""

    acquisition: Acquisition = Acquisition()
    shape: tuple[int, int] | None = None
    spacing: Spacing | None = None
    pixel_hash: str = ""


@dataclass(frozen=True, eq=False)
class Mammogram:
    """A grey image in which denser tissue is brighter, on any scale of grey levels.

    `spacing_mm` is the pixel size, or the pair (between rows, between columns).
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
        return Facts(self.acquisition, self.shape, self.spacing, self.pixel_hash)


@dataclass(frozen=True, slots=True)
class Calcification:
    """One speck or cast, outlined at half its height over the tissue around it.

    Results from microcalc 0.1.0 have no outline, length, width or area, and only a rough size.

    Attributes:
        x_px, y_px: Its middle, which lies on it.
        score: The classifier's output; 0 for a plain neighbour that the classifier passed over.
        size_mm: The diameter of a disc of its area.
        contrast: Its height over the noise.
        length_mm, width_mm: Its greatest and its least width between parallel lines.
        area_mm2: That of its pixels.
        outline: A polygon of (x, y) along the outer edges of its pixels.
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
    """One finding. `score` is 1 / (1 + f), f being the false marks per normal image at its level.

    `size_mm` is its greatest width, and `outline` a polygon of (x, y) that clears every spot.
    `area_mm2` is the area that it covers: the convex hull of its calcifications. That and the
    properties are None if the calcifications were not outlined.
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
        return self.area_mm2 and sum(spot.area_mm2 or 0 for spot in self.calcifications)

    @property
    def density_per_mm2(self) -> float | None:
        """Its calcifications over the area that it covers."""
        return self.area_mm2 and len(self.calcifications) / self.area_mm2

    @property
    def mean_size_mm(self) -> float | None:
        """The mean of its calcifications' diameters."""
        return self.area_mm2 and fmean(spot.size_mm for spot in self.calcifications)

    @property
    def size_sd_mm(self) -> float | None:
        """The standard deviation of those diameters, with their count as the divisor."""
        return self.area_mm2 and float(np.std([spot.size_mm for spot in self.calcifications]))

    @property
    def elongated_share(self) -> float | None:
        """The share of its calcifications that are at least twice as long as wide."""
        return self.area_mm2 and fmean(
            (spot.length_mm or 0) >= ELONGATED * (spot.width_mm or 0)
            for spot in self.calcifications
        )

    def __repr__(self) -> str:
        return (
            f"<Cluster at ({self.x_px:.0f}, {self.y_px:.0f}): score {self.score:.3f}, "
            f"{self.extent}, {self.size_mm:.1f} mm, calcifications: {len(self.calcifications)}>"
        )


@dataclass(frozen=True, slots=True)
class Other:
    """Something bright that is no cluster: an artery, a coarse calcification or a foreign object.

    (`x_px`, `y_px`) lies on it, `size_mm` is its greatest width, and `outline` is a polygon of
    (x, y) around it, which follows the bends of a vessel or a wire.

    An artery also has a `length_mm` along the vessel, the outlines of the `calcified` parts of its
    wall, and their `area_mm2`.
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
    """Every proposal in one image, best first, and the score from which one counts as a cluster.

    `others` says what else is there. It has no part in any score. `shape` is the image's rows and
    columns, if the calcifications were outlined.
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
        return tuple(cluster for cluster in self.proposals if cluster.score >= self.min_score)

    @property
    def score(self) -> float:
        """The best proposal's score, whatever the threshold; 0 if there is none."""
        return max((cluster.score for cluster in self.proposals), default=0.0)

    @property
    def calcifications(self) -> tuple[Calcification, ...]:
        """Those of all `clusters`, in order."""
        return tuple(spot for cluster in self.clusters for spot in cluster.calcifications)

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
            skimage.measure.regionprops(microcalc.detect(image).mask(), image.pixels)
        """
        return self._labelled([spot.outline for spot in self.calcifications])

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
        drawing.show_thin(axes, [spot.outline for spot in self.calcifications if spot.outline])
        return axes

    def __repr__(self) -> str:
        return (
            f"<Findings: best score {self.score:.3f}, clusters at {self.min_score:g} or more: "
            f"{len(self.clusters)}, proposals: {len(self.proposals)}, others: {len(self.others)}>"
        )


@dataclass(frozen=True, slots=True)
class Circle:
    """A place that a truth table names."""

    x_px: float
    y_px: float
    radius_px: float


@dataclass(frozen=True, slots=True)
class Remark:
    """What a reviewer said of a place: the `reason` for a rejection, or words on a cluster."""

    reason: Reason = ""
    label: str = ""
    note: str = ""


@dataclass(frozen=True)
class Case:
    """What a truth table says about one image, gathered from its rows.

    `kind` is `cluster` if it has a located cluster, `unlocated` if it has calcifications without a
    position, `other` for another abnormality, and `partial` if all that is known is `rejected`:
    the marks that a reviewer turned down. `invert` is for `read`: the file is a negative.
    `remarks` has an entry for each of those circles about which more is said.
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
