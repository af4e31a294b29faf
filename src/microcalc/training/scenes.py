"""Training images: real tissue, with planted or real findings, as other scanners might show it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from microcalc.detection.prepare import COARSEST_WITH_DETAIL_MM, WORKING_MM, Tissue, prepare
from microcalc.errors import Refusal
from microcalc.records import Array, Case, Circle, Mammogram, TrueCalcification
from microcalc.simulation import Planted, Planting, plant, scanners
from microcalc.simulation.lifted import Lifted
from microcalc.training.sources import Source, in_parallel

Examples = TypeVar("Examples")
Place = TypeVar("Place", Circle, TrueCalcification)

_FILM_AS_DIGITAL = 0.25
"""The weight of coarse images among the backgrounds of digital scenes."""
_PIECES_OF_A_BREAST, _MOST_REPEATS = 3, 6
"""A digital scene is about a third of a breast. A crop is planted in as often as makes that up."""
_CLEAR_MM = 6.0
_SHRUNK_SHARE = 0.12
_FINE_MM, _COARSE_MM = (0.06, COARSEST_WITH_DETAIL_MM), (0.15, 0.28)


@dataclass(frozen=True)
class Scene:
    tissue: Tissue
    planted: Sequence[Planted] = ()
    case: Case | None = None
    """The real labels that hold in it. Without them, all that was not planted is normal tissue."""

    def is_clear_of(self, items: Sequence[Planted], xy: Array) -> Array:
        """Whether each of these working pixels lies well away from all those `items`."""
        discs_px = np.vstack([np.empty((0, 2)), *(item.xy_px[::2] for item in items)])
        apart_px, _ = KDTree(self.tissue.to_working(discs_px)).query(xy)
        clear: Array = apart_px * WORKING_MM > _CLEAR_MM
        return clear


@dataclass(frozen=True)
class Simulator:
    """Makes scenes by planting findings in `backgrounds`."""

    backgrounds: Sequence[Source]
    planting: Planting
    lifted: Sequence[Lifted] = ()

    def examples(
        self,
        extract: Callable[[Scene, Generator], Examples],
        scenes: int,
        digital_share: float,
        rng: Generator,
    ) -> list[Examples]:
        """The examples from so many scenes. A scanner's share grows as the root of its tissue."""

        def from_one(job: tuple[Source, int, int, Generator]) -> list[Examples]:
            source, films, digitals, rng = job
            makers = [scanners.as_film] * films + [scanners.as_digital] * digitals
            repeats = min(max(round(1 / _PIECES_OF_A_BREAST / source.breasts), 1), _MOST_REPEATS)
            made = self._scenes(prepare(source.read()), makers * repeats, rng)
            return [extract(scene, rng) for scene in made]

        sources, digital, totals = (
            self.backgrounds,
            round(scenes * digital_share),
            defaultdict[Hashable, float](float),
        )
        for source in sources:
            totals[source.scanner] += source.breasts
        weights = np.array([s.breasts / totals[s.scanner] ** 0.5 for s in sources])
        fine = np.array([source.has_detail for source in sources])
        films = _shared_out(scenes - digital, weights, rng)
        digitals = _shared_out(digital, weights * np.where(fine, 1, _FILM_AS_DIGITAL), rng)
        jobs = zip(sources, films, digitals, rng.spawn(len(sources)), strict=True)
        batches = in_parallel(from_one, [job for job in jobs if job[1] + job[2]])
        return [examples for batch in batches for examples in batch]

    def _scenes(
        self,
        tissue: Tissue,
        makers: Sequence[Callable[[Tissue, Generator], Mammogram]],
        rng: Generator,
    ) -> Iterator[Scene]:
        for make in makers:
            with suppress(Refusal):  # A random piece or tone curve can leave no tissue to see.
                base = prepare(make(tissue, rng))
                image, planted = plant(base, rng, self.planting, self.lifted)
                if base.has_detail and rng.random() < _SHRUNK_SHARE:
                    zoom = max(image.spacing) / rng.uniform(*_COARSE_MM)
                    image = scanners.shrunk(image, zoom, rng)
                    planted = [replace(p, xy_px=(p.xy_px + 0.5) * zoom - 0.5) for p in planted]
                yield Scene(prepare(scanners.rescan(image, base.typical_noise, rng)), planted)


def real_examples(
    sources: Sequence[Source], extract: Callable[[Scene, Generator], Examples], rng: Generator
) -> list[Examples]:
    """The examples from each image six ways: as stored, and rescanned at five pixel sizes."""

    def from_one(job: tuple[Source, Generator]) -> list[Examples]:
        source, rng = job
        return [extract(scene, rng) for scene in _real_scenes(source, rng)]

    batches = in_parallel(from_one, zip(sources, rng.spawn(len(sources)), strict=True))
    return [examples for batch in batches for examples in batch]


def _real_scenes(source: Source, rng: Generator) -> Iterator[Scene]:
    stored, case = prepare(source.read()), source.case if source.is_labelled else None
    yield Scene(stored, case=case)
    fine_mm = rng.uniform(*_FINE_MM, 3).tolist()
    for spacing_mm in *fine_mm, WORKING_MM, rng.uniform(*_COARSE_MM):
        with suppress(Refusal):
            # A lesion is shown a little larger or smaller than it is, so that a few go further.
            zoom = min(max(stored.image.spacing) / spacing_mm * rng.uniform(0.85, 1.1), 1)
            image = scanners.shrunk(stored.image, zoom, rng)
            image = replace(image, spacing_mm=spacing_mm) if zoom < 1 else image
            tissue = prepare(scanners.rescan(image, stored.typical_noise, rng))
            yield Scene(tissue, case=case and _zoomed(case, zoom))


def _zoomed(case: Case, zoom: float) -> Case:
    def moved(place: Place) -> Place:
        x_px, y_px = ((px + 0.5) * zoom - 0.5 for px in (place.x_px, place.y_px))
        return type(place)(x_px, y_px, place.radius_px * zoom)

    return replace(
        case,
        clusters=tuple(map(moved, case.clusters)),
        rejected=tuple(map(moved, case.rejected)),
        calcifications=tuple(map(moved, case.calcifications)),
        remarks={moved(circle): remark for circle, remark in case.remarks.items()},
    )


def _shared_out(total: int, weights: Array, rng: Generator) -> list[int]:
    """Whole numbers in proportion to the weights."""
    ends = np.floor(total * weights.cumsum() / weights.sum() + rng.random())
    counts: list[int] = np.diff(ends, prepend=0).astype(int).tolist()
    return counts
