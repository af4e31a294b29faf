"""The labelled images, and how they are split by patient."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from joblib import cpu_count
from numpy.random import Generator

from microcalc.datasets import read_truth
from microcalc.detection import trace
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
    has_detail: bool

    def read(self) -> Mammogram:
        """The image, with the table's pixel size and polarity."""
        return _read(self.case)


def survey_tables(tables: Sequence[Path], kind: Kind | Sequence[Kind]) -> list[Source]:
    """The images of several truth tables, in which one `patient` is one person.

    Args:
        tables: The truth tables.
        kind: What the images are where their files do not say: one kind, or one for each table.

    Example:
        sources = survey_tables([Path("film.csv"), Path("digital.csv")], ["film", "digital"])
    """
    kinds: Sequence[Kind] = [kind] * len(tables) if isinstance(kind, str) else kind
    if len(kinds) != len(tables):
        raise MicrocalcError(
            f"the setting kind lists {len(kinds)} kinds for {len(tables)} tables; give one for each"
        )
    cases = [
        (case, k) for table, k in zip(tables, kinds, strict=True) for case in read_truth(table)
    ]
    if twice := [path for path, n in Counter(case.image for case, _ in cases).items() if n > 1]:
        raise MicrocalcError(f"{twice[0]} is in two tables; keep it in one")
    return _distinct(in_parallel(lambda each: _source(*each), cases))


def survey(cases: Sequence[Case]) -> list[Source]:
    """Read the image of each of the `cases` once, so that a bad one stops training at its start.

    Example:
        sources = survey(read_truth("truth.csv"))
    """
    return _distinct(in_parallel(_source, cases))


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
    kinds: dict[str, set[tuple[bool, str]]] = {}
    for source in sources:
        kinds.setdefault(source.patient, set()).add((source.has_detail, source.case.kind))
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


def _source(case: Case, kind: Kind = "unknown") -> Source:
    try:
        image = _read(case)
        has_detail = trace(image).tissue.has_detail
    except Refusal as refusal:
        raise MicrocalcError(f"cannot use {case.image}: {refusal}") from refusal
    patient = case.patient or image.acquisition.patient_id or str(case.image)
    stated = image.acquisition.kind
    kind = kind if stated == "unknown" else stated
    return Source(case, patient, image.pixel_hash, kind, has_detail)
