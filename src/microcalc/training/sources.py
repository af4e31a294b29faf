"""The labelled images, and how they are split by patient."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from joblib import cpu_count
from numpy.random import Generator

from microcalc.datasets import read_truth
from microcalc.datasets.truth import partly_reviewed
from microcalc.detection import trace
from microcalc.errors import MicrocalcError, Refusal
from microcalc.geometry import WHOLE_VIEW_MM
from microcalc.models import Model
from microcalc.readers import read
from microcalc.records import Case, Kind, Mammogram
from microcalc.training.config import Config

log = logging.getLogger("microcalc")

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8
_MOST_REFUSED_SHARE = 0.02
_BREAST_CM2 = 125
"""What a typical breast covers of a view."""


@dataclass(frozen=True)
class Source:
    """A case whose image is known to be usable. It is read again when needed, to spare memory."""

    case: Case
    patient: str
    pixel_hash: str
    kind: Kind
    has_detail: bool
    scanner: Hashable
    """Equal for images of one kind, maker and pixel size."""
    breasts: float
    """1 for a whole view. A crop counts by its area."""
    teaches: bool = True
    """Whether the networks may learn from its clusters and rejected marks."""

    @property
    def is_background(self) -> bool:
        """Whether it is known to have no calcifications of note."""
        return self.case.kind in ("normal", "other") and not partly_reviewed(self.case)

    @property
    def is_labelled(self) -> bool:
        return self.teaches and bool(self.case.clusters or self.case.rejected)

    def read(self) -> Mammogram:
        """The image, with the table's pixel size and polarity."""
        return _read(self.case)


def survey_tables(tables: Sequence[Path], config: Config) -> list[Source]:
    """The images of several truth tables, in which one `patient` is one person.

    Example:
        sources = survey_tables([Path("a.csv"), Path("b.csv")], Config(kind=("film", "digital")))
    """
    settings = zip(tables, *config.for_tables(len(tables)), strict=True)
    cases = [(case, kind, real) for table, kind, real in settings for case in read_truth(table)]
    if twice := [path for path, n in Counter(case.image for case, *_ in cases).items() if n > 1]:
        raise MicrocalcError(f"{twice[0]} is in two tables; keep it in one")
    return _distinct(_usable(in_parallel(lambda each: _source(*each), cases)))


def survey(cases: Sequence[Case]) -> list[Source]:
    """Read the image of each of the `cases` once, so that a bad one stops training at its start.

    Example:
        sources = survey(read_truth("truth.csv"))
    """
    return _distinct(_usable(in_parallel(_source, cases)))


def _usable(surveyed: list[Source | str]) -> list[Source]:
    """Any large set has a few images that the detector refuses. More point to a wrong table."""
    faults = [each for each in surveyed if isinstance(each, str)]
    if len(faults) > _MOST_REFUSED_SHARE * len(surveyed):
        raise MicrocalcError(f"cannot use {len(faults)} of the images, such as {faults[0]}")
    for fault in faults:
        log.warning("Leaving out %s", fault)
    return [each for each in surveyed if isinstance(each, Source)]


def _distinct(sources: list[Source]) -> list[Source]:
    owners: dict[str, Source] = {}
    for source in sources:
        first = owners.setdefault(source.pixel_hash, source)
        if first.patient != source.patient:
            raise MicrocalcError(
                f"{first.case.image} and {source.case.image} are the same image under two "
                "patients; remove one, or give both the same patient"
            )
    return sources


def split_by_patient(sources: Sequence[Source], parts: int, rng: Generator) -> list[list[Source]]:
    """Split the patients at random into so many `parts`, with equal shares of each kind of image.

    Example:
        first, second = split_by_patient(sources, 2, np.random.default_rng(0))
    """
    kinds: dict[str, set[tuple[str, str]]] = {}
    for source in sources:
        kinds.setdefault(source.patient, set()).add((str(source.scanner), source.case.kind))
    patients = sorted(rng.permutation(list(kinds)).tolist(), key=lambda p: sorted(kinds[p]))
    part = {patient: i % parts for i, patient in enumerate(patients)}
    return [[source for source in sources if part[source.patient] == i] for i in range(parts)]


def unseen(sources: Sequence[Source], model: Model | None) -> list[Source]:
    """The images of the patients of whom the model has seen nothing."""
    known = {source.patient for source in sources if model and source.pixel_hash in model.seen}
    return [source for source in sources if source.patient not in known]


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each of the `items`, in order, on as many threads as there are usable cores.

    NumPy, OpenCV and the kernels let go of the interpreter, so reading and detecting gain most.

    Example:
        images = in_parallel(Source.read, sources)
    """
    pool = ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def _read(case: Case) -> Mammogram:
    return read(case.image, override_spacing_mm=case.spacing_mm, invert=case.invert)


def _source(case: Case, kind: Kind = "unknown", teaches: bool = True) -> Source | str:
    """Or why the image cannot be used."""
    try:
        image = _read(case)
        has_detail = trace(image).tissue.has_detail
    except Refusal as refusal:
        return f"{case.image}: {refusal}"
    acquisition, shape_mm = image.acquisition, image.shape_at(1)
    kind = kind if acquisition.kind == "unknown" else acquisition.kind
    is_view = max(shape_mm) >= WHOLE_VIEW_MM
    return Source(
        case=case,
        patient=case.patient or acquisition.patient_id or str(case.image),
        pixel_hash=image.pixel_hash,
        kind=kind,
        has_detail=has_detail,
        scanner=(kind, acquisition.vendor, round(max(image.spacing), 2)),
        breasts=1 if is_view else min(shape_mm[0] * shape_mm[1] / 100 / _BREAST_CM2, 1),
        teaches=teaches,
    )
