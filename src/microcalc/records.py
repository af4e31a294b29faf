"""The frozen records that every layer shares.

Positions are pixels of the image as stored: x to the right, y down, and (0, 0) the centre of the
top-left pixel.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import xxhash
from numpy.typing import NDArray

from microcalc import columns, drawing
from microcalc.errors import MicrocalcError, Refusal
from microcalc.geometry import Spacing, as_spacing, check_geometry

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

Array = NDArray[Any]
Kind = Literal["film", "digital", "synthetic", "stereotactic", "specimen", "other", "unknown"]
Extent = Literal["grouped", "linear", "regional", "diffuse"]
OtherKind = Literal["artery", "coarse", "foreign"]
Status = Literal["analysed", "refused", "failed", "pending"]

DEFAULT_MIN_SCORE = 0.8
"""One false mark in four normal images."""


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
        height, width = self.pixels.shape
        return Facts(self.acquisition, (height, width), self.spacing, self.pixel_hash)


@dataclass(frozen=True, slots=True)
class Calcification:
    """One spot. `score` is the classifier's output; `contrast` is its height over the noise."""

    x_px: float
    y_px: float
    score: float
    size_mm: float
    contrast: float


@dataclass(frozen=True, slots=True)
class Cluster:
    """One finding. `score` is 1 / (1 + f), f being the false marks per normal image at its level.

    `size_mm` is its greatest width, and `outline` a polygon of (x, y) that clears every spot.
    """

    x_px: float
    y_px: float
    score: float
    size_mm: float
    extent: Extent
    outline: tuple[tuple[float, float], ...]
    calcifications: tuple[Calcification, ...]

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
    """

    kind: OtherKind
    x_px: float
    y_px: float
    size_mm: float
    outline: tuple[tuple[float, float], ...]

    def __repr__(self) -> str:
        return f"<Other at ({self.x_px:.0f}, {self.y_px:.0f}): {self.kind}, {self.size_mm:.1f} mm>"


@dataclass(frozen=True)
class Findings:
    """Every proposal in one image, best first, and the score from which one counts as a cluster.

    `others` says what else is there. It has no part in any score.
    """

    proposals: tuple[Cluster, ...]
    min_score: float = DEFAULT_MIN_SCORE
    others: tuple[Other, ...] = ()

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


@dataclass(frozen=True)
class Case:
    """What a truth table says about one image, gathered from its rows.

    `kind` is `cluster` if it has a located cluster, `unlocated` if it has calcifications without a
    position, `other` for another abnormality, and `partial` if all that is known is `rejected`:
    the marks that a reviewer turned down. `invert` is for `read`: the file is a negative.
    """

    image: Path
    kind: Literal["cluster", "normal", "unlocated", "other", "partial"]
    patient: str = ""
    spacing_mm: float | None = None
    clusters: tuple[Circle, ...] = ()
    rejected: tuple[Circle, ...] = ()
    extras: Mapping[str, str] = field(default_factory=dict)
    invert: bool = False
