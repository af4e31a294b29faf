"""What the detector found in an image."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from math import fsum
from statistics import fmean
from typing import TYPE_CHECKING, Literal

import numpy as np

from microcalc import columns, drawing, polygons
from microcalc.errors import MicrocalcError
from microcalc.polygons import Outline
from microcalc.records.images import Array, Mammogram

if TYPE_CHECKING:  # Only those two modules know pandas and Matplotlib.
    from microcalc.columns import DataFrame
    from microcalc.drawing import Axes

Extent = Literal["grouped", "linear", "regional", "diffuse"]
OtherKind = Literal["artery", "coarse", "foreign"]

DEFAULT_MIN_SCORE = 0.8
"""One false mark in four normal images."""

SCATTERED_SCORE = 0.5
"""The score from which a calcification outside the clusters is reported."""

ELONGATED = 2.0
"""The length over the width from which a calcification counts as elongated."""

NO_OUTLINES = (
    "these findings have no outlines of their calcifications, which microcalc 0.1.0 did not store; "
    "analyse the images again, into another results folder"
)


@dataclass(frozen=True, slots=True)
class Calcification:
    """One speck or cast, outlined at half its height over the tissue around it.

    Results from microcalc 0.1.0 have no outline, length, width or area, and only a rough size.

    Attributes:
        x_px: The column of its middle, which lies on it.
        y_px: The row of its middle.
        score: From 0 to 1: the network's probability for it, raised or lowered by its contrast.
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

    `area_mm2` and the properties are None if it has no outlined calcification.

    Attributes:
        x_px: The column of its centre.
        y_px: The row of its centre.
        score: 1 / (1 + f), where f is the number of false marks per normal image that score as
            high. It is not a probability of cancer.
        size_mm: Its greatest width, to which a doubtful calcification adds only in part.
        extent: `grouped`, `linear`, `regional` or `diffuse`, from its geometry.
        outline: A polygon of (x, y) in pixels that clears every calcification.
        calcifications: Those that it is made of.
        area_mm2: The area of their convex hull, likewise.
        region: From `measure`, the place of its region among the image's, from 1.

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
    region: int | None = None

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
        proposals: The groups of spots that it scored, best first, however low their score.
        min_score: The score, from 0 to 1, from which a proposal is one of `clusters`.
        others: What else is there. It has no part in any score.
        shape: The image's rows and columns, if the calcifications were outlined.
        unassigned: The calcifications that no proposal has, best first, down to a low score. None
            unless the whole breast was searched.

    Example:
        findings = microcalc.detect("scan.dcm")
        near_misses = [each for each in findings.proposals if 0.5 < each.score < 0.8]
    """

    proposals: tuple[Cluster, ...]
    min_score: float = DEFAULT_MIN_SCORE
    others: tuple[Other, ...] = ()
    shape: tuple[int, int] | None = None
    unassigned: tuple[Calcification, ...] | None = None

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
    def scattered(self) -> tuple[Calcification, ...]:
        """With `all_calcifications`, those outside `clusters` from a score of 0.5, best first."""
        if self.unassigned is None:
            return ()
        weak = (each.calcifications for each in self.proposals if each.score < self.min_score)
        plain = (each for each in chain(self.unassigned, *weak) if each.score >= SCATTERED_SCORE)
        return tuple(sorted(plain, key=lambda each: -each.score))

    @property
    def calcifications(self) -> tuple[Calcification, ...]:
        """Those of all `clusters`, in order, and then the `scattered` ones."""
        return tuple(each for _, each in self.by_cluster())

    def by_cluster(self) -> Iterator[tuple[int | None, Calcification]]:
        """Each of `calcifications` after its cluster's number, from 1, or None if scattered."""
        for number, cluster in enumerate(self.clusters, 1):
            yield from ((number, each) for each in cluster.calcifications)
        yield from ((None, each) for each in self.scattered)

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
