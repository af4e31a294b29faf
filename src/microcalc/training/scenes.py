"""Training images: real tissue with planted findings, as some other scanner might show it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from microcalc.datasets.truth import partly_reviewed
from microcalc.detection.prepare import Tissue, prepare
from microcalc.errors import Refusal
from microcalc.records import Array, Case, Mammogram
from microcalc.simulation import Planted, Planting, plant, scanners
from microcalc.training.sources import Source, in_parallel

Examples = tuple[Array, Array]
"""Patterns and their classes."""

_LABELLED_VIEWS = 4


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
    """The examples from so many scenes, spread evenly over the images."""

    def from_one(job: tuple[Source, int, Generator]) -> list[Examples]:
        source, count, rng = job
        made = _planted_scenes(prepare(source.read()), count, planting, digital_share, rng)
        return [extract(scene, rng) for scene in made]

    counts = rng.permutation(np.bincount(np.arange(scenes) % len(sources), minlength=len(sources)))
    jobs = [job for job in zip(sources, counts, rng.spawn(len(sources)), strict=True) if job[1]]
    return [examples for batch in in_parallel(from_one, jobs) for examples in batch]


def labelled_examples(
    sources: Sequence[Source], extract: Callable[[Scene, Generator], Examples], rng: Generator
) -> list[Examples]:
    """The examples from images with located clusters or rejected marks, each in a few guises."""

    def from_one(job: tuple[Source, Generator]) -> list[Examples]:
        source, rng = job
        tissue = prepare(source.read())
        guises = (
            scanners.rescan(tissue.image, tissue.typical_noise, rng) for _ in range(_LABELLED_VIEWS)
        )
        return [extract(Scene(t, case=source.case), rng) for t in (tissue, *_usable(guises))]

    batches = in_parallel(from_one, zip(sources, rng.spawn(len(sources)), strict=True))
    return [examples for batch in batches for examples in batch]


def _planted_scenes(
    tissue: Tissue, count: int, planting: Planting, digital_share: float, rng: Generator
) -> Iterator[Scene]:
    for _ in range(count):
        try:
            if rng.random() < digital_share:
                base = prepare(scanners.as_digital(tissue, rng))
            else:
                base = prepare(scanners.as_film(tissue, rng))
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
