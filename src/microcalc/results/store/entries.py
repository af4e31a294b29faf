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
        spacing_mm: The pixel size in millimetres that was given for files that state none.
        invert: Whether the images were read as negatives.
        min_score: The threshold of the latest export.
        keep: The columns and DICOM attributes that it copied.
        exports: The subfolders that are kept up to date, such as `masks` and `dicom`.
        dicom_objects: Those that were last asked for, if any were.
        version: The version of microcalc that made the findings.
        all_calcifications: Whether each whole breast was searched for them.
        regions: Whether the clusters are a table's regions, and not the detector's marks.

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
    exports: tuple[str, ...] = ()
    dicom_objects: tuple[str, ...] = ()
    version: str = __version__
    all_calcifications: bool = False
    regions: bool = False


class Stamp(NamedTuple):
    """Changes with a file, even if a copy keeps its date."""

    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, path: Path | str | bytes) -> Self | None:
        """None if the file is out of reach."""
        try:
            status = os.stat(path)  # noqa: PTH116
        except (OSError, ValueError):
            return None
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass(frozen=True, slots=True)
class Outcome:
    """What happened to one input, for `Record.add`: its findings, or the reason why it has none.

    Attributes:
        input: The file, and how it was read.
        status: `analysed`, `refused`, `failed` or `pending`.
        reason: Why it was not analysed.
        findings: What was found, if it was.
        facts: What is known of the image.

    Example:
        source = Input(Path("scan.dcm"))
        image = source.read()
        Outcome.analysed(source, image, microcalc.detect(image))
    """

    input: Input
    status: Status
    reason: str = ""
    findings: Findings | None = None
    facts: Facts = field(default_factory=Facts)

    @classmethod
    def analysed(cls, input: Input, image: Mammogram, findings: Findings) -> Self:
        """The outcome of an `input` that was read as `image`, and gave `findings`."""
        return cls(input, "analysed", findings=findings, facts=image.facts)


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One image as recorded. `input.read()` reads it again just as the run did.

    Attributes:
        image: Its path from the run's root.
        input: Its file, and the options with which it was read.
        status: `analysed`, `refused`, `failed` or `pending`.
        reason: Why it was not analysed.
        facts: Its size, pixel size, kind and view. A table's side and view override the file's.
        patient: A key such as `P00001`; empty if the patient is unknown.
        exam: A key such as `X00001`; empty if the exam is unknown.
        score: The best proposal's; None unless it was analysed.
        clusters: How many proposals reach the threshold; None unless it was analysed.
        stamp: Its file's at the time, or None if the file could not be opened.
        attributes: The DICOM attributes that are kept with the results.
        study: Equal for the images of one DICOM study, whatever a table calls their exam.

    Example:
        with Record.open("results") as record:
            for entry in record.entries():
                print(entry.image, entry.status, entry.facts.spacing)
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
    study: bytes | None = field(default=None, repr=False)

    def kept(self, name: str) -> str:
        """Its table's cell under `name` or, without such a column, its DICOM attribute."""
        return self.input.cells.get(name, self.attributes.get(name, ""))


class Mark(NamedTuple):
    """The place and the score of a proposal, as they are scored against the truth.

    Attributes:
        image: The image's name.
        cluster: The proposal's number in the image, from 1, best first.
        x_px: Its centre's column.
        y_px: Its centre's row.
        score: From 0 to 1.

    Example:
        with Record.open("results") as record:
            best = max(record.marks(), key=lambda mark: mark.score)
    """

    image: str
    cluster: int
    x_px: float
    y_px: float
    score: float
