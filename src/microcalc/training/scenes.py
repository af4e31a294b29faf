"""Training images: real tissue with planted findings, as some other scanner might show it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from microcalc.datasets.truth import partly_reviewed
from microcalc.detection.prepare import Tissue, prepare
from microcalc.errors import Refusal
from microcalc.records import Array, Case, Mammogram
from microcalc.simulation import Planted, Planting, plant, scanners
from microcalc.training.sources import Source, in_parallel

Examples = TypeVar("Examples")

_RESCANS = 4
_MOST_FINE_WEIGHT = 20


@dataclass(frozen=True)
class Scene:
    tissue: Tissue
    planted: Sequence[Planted] = ()
    case: Case | None = None
    """The real labels that hold in it. Without them, all that was not planted is normal tissue."""


def backgrounds(sources: Sequence[Source]) -> list[Source]:
    """The images without calcifications of note."""
    clean = (source for source in sources if source.case.kind in ("normal", "other"))
    return [source for source in clean if not partly_reviewed(source.case)]


def planted_examples(
    sources: Sequence[Source],
    extract: Callable[[Scene, Generator], Examples],
    scenes: int,
    planting: Planting,
    digital_share: float,
    rng: Generator,
) -> list[Examples]:
    """The examples from so many scenes, spread evenly over the images.

    If a few images have fine pixels of their own, they supply up to half the digital scenes.
    """

    def from_one(job: tuple[Source, int, int, Generator]) -> list[Examples]:
        source, films, digitals, rng = job
        makers = [scanners.as_film] * films + [scanners.as_digital] * digitals
        made = _planted_scenes(prepare(source.read()), makers, planting, rng)
        return [extract(scene, rng) for scene in made]

    fine, digital = np.array([s.has_detail for s in sources]), round(scenes * digital_share)
    fine_weight = np.clip((~fine).sum() / max(fine.sum(), 1), 1, _MOST_FINE_WEIGHT)
    films = _shared_out(scenes - digital, np.ones(len(sources)), rng)
    digitals = _shared_out(digital, np.where(fine, fine_weight, 1), rng)
    jobs = zip(sources, films, digitals, rng.spawn(len(sources)), strict=True)
    batches = in_parallel(from_one, [job for job in jobs if job[1] + job[2]])
    return [examples for batch in batches for examples in batch]


def _shared_out(total: int, weights: Array, rng: Generator) -> list[int]:
    """Whole numbers in proportion to the weights."""
    ends = np.floor(total * weights.cumsum() / weights.sum() + rng.random())
    counts: list[int] = np.diff(ends, prepend=0).astype(int).tolist()
    return counts


def labelled_examples(
    sources: Sequence[Source], extract: Callable[[Scene, Generator], Examples], rng: Generator
) -> list[Examples]:
    """The examples from images with located clusters or rejected marks, each also rescanned."""

    def from_one(job: tuple[Source, Generator]) -> list[Examples]:
        source, rng = job
        tissue = prepare(source.read())
        rescans = (
            scanners.rescan(tissue.image, tissue.typical_noise, rng) for _ in range(_RESCANS)
        )
        return [extract(Scene(t, case=source.case), rng) for t in (tissue, *_usable(rescans))]

    batches = in_parallel(from_one, zip(sources, rng.spawn(len(sources)), strict=True))
    return [examples for batch in batches for examples in batch]


def _planted_scenes(
    tissue: Tissue,
    makers: Sequence[Callable[[Tissue, Generator], Mammogram]],
    planting: Planting,
    rng: Generator,
) -> Iterator[Scene]:
    for make in makers:
        try:
            base = prepare(make(tissue, rng))
            image, planted = plant(base, rng, planting)
            yield Scene(prepare(scanners.rescan(image, base.typical_noise, rng)), planted)
        except Refusal:
            continue  # A random piece or tone curve can leave no tissue to see.


def _usable(images: Iterator[Mammogram]) -> Iterator[Tissue]:
    for image in images:
        try:
            yield prepare(image)
        except Refusal:
            continue
