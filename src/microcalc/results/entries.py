"""What goes into a record, and what comes out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from microcalc import __version__
from microcalc.geometry import Spacing
from microcalc.records import DEFAULT_MIN_SCORE, Acquisition, Findings, Kind, Mammogram, Status
from microcalc.results.inputs import Input

PENDING = "not done yet; if the run was stopped or crashed, the same command goes on with it"


@dataclass(frozen=True)
class Run:
    """What all images of a results folder share.

    `model_source` is what `load_model` takes, or empty if no one model made the results. `seen`
    holds the pixel hashes of the images that the model learnt from, and `min_score` is the
    threshold of the latest export.
    """

    root: Path
    model_name: str
    model_digest: str = ""
    model_source: str = ""
    seen: frozenset[str] = field(default=frozenset(), repr=False)
    calibrated_on: tuple[Kind, ...] = ()
    spacing_mm: float | None = None
    invert: bool = False
    min_score: float = DEFAULT_MIN_SCORE
    version: str = __version__


@dataclass(frozen=True)
class Outcome:
    """What happened to one input: its findings, or the reason why it has none."""

    input: Input
    status: Status
    reason: str = ""
    findings: Findings | None = None
    acquisition: Acquisition = field(default_factory=Acquisition)
    shape: tuple[int, ...] | None = None
    spacing: Spacing | None = None
    pixel_hash: str = ""

    @classmethod
    def analysed(cls, input: Input, image: Mammogram, findings: Findings) -> Self:
        facts = image.acquisition, image.pixels.shape, image.spacing, image.pixel_hash
        return cls(input, "analysed", "", findings, *facts)


@dataclass(frozen=True, slots=True)
class Entry:
    """One image as recorded. `input.read()` reads it again just as the run did.

    `patient` and `exam` are opaque keys, empty if unknown. `score` is the best proposal's, and
    `clusters` counts those at the threshold; both are None unless the image was analysed.
    """

    image: str
    input: Input
    status: Status
    reason: str
    acquisition: Acquisition
    shape: tuple[int, int] | None
    spacing: Spacing | None
    pixel_hash: str
    patient: str
    exam: str
    score: float | None
    clusters: int | None

    @property
    def path(self) -> Path:
        return self.input.path


class Mark(NamedTuple):
    """A proposal without its details. `cluster` counts from 1 in each image, best first."""

    image: str
    cluster: int
    x_px: float
    y_px: float
    score: float
