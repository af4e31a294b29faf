"""What is really in an image, as a truth table says."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from microcalc.polygons import Outline

Reason = Literal["", "artery", "coarse", "artefact", "nothing"]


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
