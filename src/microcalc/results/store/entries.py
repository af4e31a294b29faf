"""What goes into a record, and what comes out."""

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from microcalc import __version__
from microcalc.datasets import Input
from microcalc.records import DEFAULT_MIN_SCORE, Facts, Findings, Kind, Mammogram, Status


@dataclass(frozen=True)
class Run:
    """What all images of a results folder share.

    Attributes:
        root: The folder from which images are named.
        model_name: What to call the maker of the findings.
        model_digest: Its hash.
        model_source: What `load_model` takes, or empty if no one model made the findings.
        seen: The pixel hashes of the images that the model learnt from.
        calibrated_on: The kinds of image for which its scores hold.
        spacing_mm, invert: The options with which images are read.
        min_score, keep: The threshold and the kept columns of the latest export.
        dicom_objects: Those that were last asked for, if any were.
        version: The version of microcalc that made the findings.

    Example:
        Run(Path.cwd(), "my model", min_score=0)
    """

    root: Path
    model_name: str
    _: KW_ONLY
    model_digest: str = ""
    model_source: str = ""
    seen: frozenset[str] = field(default=frozenset(), repr=False)
    calibrated_on: tuple[Kind, ...] = ()
    spacing_mm: float | None = None
    invert: bool = False
    min_score: float = DEFAULT_MIN_SCORE
    keep: tuple[str, ...] = ()
    dicom_objects: tuple[str, ...] = ()
    version: str = __version__


class Stamp(NamedTuple):
    """Changes with a file, even if a copy keeps its date."""

    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, path: Path | str) -> Self | None:
        """None if the file is out of reach."""
        try:
            status = os.stat(path)  # noqa: PTH116
        except (OSError, ValueError):
            return None
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass(frozen=True, slots=True)
class Outcome:
    """What happened to one input: its findings, or the reason why it has none."""

    input: Input
    status: Status
    reason: str = ""
    findings: Findings | None = None
    facts: Facts = field(default_factory=Facts)

    @classmethod
    def analysed(cls, input: Input, image: Mammogram, findings: Findings) -> Self:
        return cls(input, "analysed", findings=findings, facts=image.facts)


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One image as recorded. `input.read()` reads it again just as the run did.

    Attributes:
        image: Its path from the run's root.
        patient, exam: Opaque keys, empty if unknown.
        score: The best proposal's; None unless it was analysed.
        clusters: How many proposals reach the threshold; None unless it was analysed.
        stamp: Its file's at the time, or None if the file could not be opened.
        attributes: The DICOM attributes that are kept with the results.
    """

    image: str
    input: Input
    status: Status
    reason: str
    facts: Facts
    patient: str
    exam: str
    score: float | None
    clusters: int | None
    stamp: Stamp | None = None
    attributes: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)

    def kept(self, name: str) -> str:
        """Its table's cell or, without such a column, its DICOM attribute."""
        return self.input.cells.get(name, self.attributes.get(name, ""))


class Mark(NamedTuple):
    """A proposal without its details. `cluster` counts from 1 in each image, best first."""

    image: str
    cluster: int
    x_px: float
    y_px: float
    score: float
