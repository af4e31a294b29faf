"""The squares of tissue on which the paper works, and what is known about each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from microcalc.detection.breast.mask import CELL_MM
from microcalc.detection.prepare import WORKING_MM, Tissue, prepare
from microcalc.errors import MicrocalcError
from microcalc.records import Array, Circle, Mammogram
from microcalc.simulation import Planting, plant
from microcalc.study.config import Config
from microcalc.training.scenes import Scene
from microcalc.training.sources import Source, in_parallel


@dataclass(frozen=True)
class Place:
    image: Path
    kind: str
    fold: int
    corner_px: tuple[int, int]
    """The (x, y) of the region's first pixel in the stored image."""


@dataclass(frozen=True)
class Region:
    place: Place
    tissue: Tissue
    cluster: Circle | None = None
    """The real label, in the region's pixels. Without a cluster, the region is normal."""
    seeded: Scene | None = None
    """A normal region's copy with planted clusters, from which the labels of spots are derived."""


def draw_regions(folds: Sequence[Sequence[Source]], config: Config, rng: Generator) -> list[Region]:
    """A region around each located cluster, and some at random centres in each normal image."""
    jobs = [(source, fold) for fold, sources in enumerate(folds) for source in sources]
    rngs = rng.spawn(len(jobs))

    def from_one(i: int) -> list[Region]:
        return _regions(*jobs[i], config, rngs[i])

    batches = in_parallel(from_one, range(len(jobs)))
    return [region for batch in batches for region in batch]


def _regions(source: Source, fold: int, config: Config, rng: Generator) -> list[Region]:
    breast = prepare(source.read())
    size = np.array(breast.pixels.shape[::-1])
    side = np.minimum(config.region_px, size)

    def around(centre: Array) -> tuple[Region, Array]:
        corner = np.clip(np.round(centre - (side - 1) / 2), 0, size - side).astype(int)
        x_px, y_px = breast.to_stored(corner).round().astype(int).tolist()
        place = Place(source.case.image, source.case.kind, fold, (x_px, y_px))
        return Region(place, _cut(breast, corner, side)), centre - corner

    regions = []
    for circle in source.case.clusters:
        region, xy = around(breast.to_working(np.array([circle.x_px, circle.y_px])))
        if not (((xy >= -0.5) & (xy < side)).all() and region.tissue.cells.any()):
            raise MicrocalcError(
                f"the cluster at ({circle.x_px:g}, {circle.y_px:g}) in {source.case.image} lies "
                "outside the breast; correct its position, or make its kind unlocated"
            )
        cluster = Circle(xy[0], xy[1], circle.radius_px / breast.step_px[0])
        regions.append(replace(region, cluster=cluster))
    if source.case.kind == "normal":
        centres = (np.argwhere(breast.cells) + 0.5)[:, ::-1] * size / breast.cells.shape[::-1]
        for centre in rng.choice(centres, config.regions_per_normal):
            region, _ = around(centre)
            regions.append(replace(region, seeded=_seeded(region.tissue, config.planting, rng)))
    return regions


def _cut(breast: Tissue, corner: Array, side: Array) -> Tissue:
    """An image of its own, but with the mask and the noise that the whole breast gave it."""
    (left, top), (width, height) = corner, side
    pixels = breast.pixels[top : top + height, left : left + width].copy()
    columns, rows = np.ceil(side * WORKING_MM / CELL_MM).astype(int)
    cells = np.indices((rows, columns))[::-1].reshape(2, -1).T
    centres = corner + (cells + 0.5) * side / (columns, rows) - 0.5
    return replace(
        breast,
        image=Mammogram(pixels, WORKING_MM),
        pixels=pixels,
        corner_px=(0, 0),
        step_px=(1.0, 1.0),
        gain=1.0,
        offset=0.0,
        cells=breast.cells.take(breast.cell_of(centres)).reshape(rows, columns),
        noise=breast.noise_at(centres).reshape(rows, columns),
        surroundings=breast.surroundings_at(centres).reshape(rows, columns, -1),
    )


def _seeded(tissue: Tissue, settings: Planting, rng: Generator) -> Scene:
    image, planted = plant(tissue, rng, settings)
    # Preparing it anew would rescale the grey levels, and so change the binary coding's bits.
    pixels = image.pixels.round().clip(0, 2**16 - 1).astype(np.uint16)
    return Scene(replace(tissue, image=Mammogram(pixels, WORKING_MM), pixels=pixels), planted)
