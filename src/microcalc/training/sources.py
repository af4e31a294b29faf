"""The labelled images, and how they are split by patient."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from os import cpu_count
from typing import TypeVar

from numpy.random import Generator

from microcalc.detection.prepare import prepare
from microcalc.errors import MicrocalcError, Refusal
from microcalc.models import Model
from microcalc.readers import read
from microcalc.records import Case, Kind, Mammogram

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8


@dataclass(frozen=True)
class Source:
    """A case whose image is known to be usable. It is read again when needed, to spare memory."""

    case: Case
    patient: str
    pixel_hash: str
    kind: Kind

    def read(self) -> Mammogram:
        return _read(self.case)


def survey(cases: Sequence[Case], kind: Kind = "unknown") -> list[Source]:
    """Read every image once, so that a bad one stops training before it starts."""
    sources = in_parallel(partial(_source, kind), cases)
    owners: dict[str, Source] = {}
    for source in sources:
        first = owners.setdefault(source.pixel_hash, source)
        if first.patient != source.patient:
            raise MicrocalcError(
                f"{first.case.image} and {source.case.image} are the same image under two "
                "patients; remove one, or give both the same patient"
            )
    return sources


def deal(sources: Sequence[Source], hands: int, rng: Generator) -> list[list[Source]]:
    """Split the patients at random into groups that get equal shares of each kind of case."""
    kinds: dict[str, set[str]] = {}
    for source in sources:
        kinds.setdefault(source.patient, set()).add(source.case.kind)
    patients = sorted(rng.permutation(list(kinds)).tolist(), key=lambda p: sorted(kinds[p]))
    hand = {patient: i % hands for i, patient in enumerate(patients)}
    return [[source for source in sources if hand[source.patient] == i] for i in range(hands)]


def unseen(sources: Sequence[Source], model: Model | None) -> list[Source]:
    """The images of the patients of whom the model has seen nothing."""
    known = {source.patient for source in sources if model and source.pixel_hash in model.seen}
    return [source for source in sources if source.patient not in known]


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Threads suffice, as NumPy, OpenCV and the kernels let go of the interpreter."""
    pool = ThreadPoolExecutor(min(cpu_count() or 1, _MOST_THREADS))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def _read(case: Case) -> Mammogram:
    return read(case.image, override_spacing_mm=case.spacing_mm, invert=case.invert)


def _source(kind: Kind, case: Case) -> Source:
    try:
        image = _read(case)
        prepare(image)
    except Refusal as refusal:
        raise MicrocalcError(f"cannot use {case.image}: {refusal}") from refusal
    patient = case.patient or image.acquisition.patient_id or str(case.image)
    stated = image.acquisition.kind
    return Source(case, patient, image.pixel_hash, kind if stated == "unknown" else stated)
