"""Setting simulated findings into real or simulated tissue."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.models.settings import Section
from microcalc.records import Array, Circle, Mammogram
from microcalc.simulation import shapes
from microcalc.simulation.lobes import HEIGHT, LONG, draw

_APART_MM = 18.0


class Planting(Section):
    """How much to plant in an image, as far as it has room, and how plain to see."""

    clusters: int = Field(8, ge=0)
    strays: int = Field(4, ge=0)
    contrast: float = Field(6.0, gt=0)
    """A typical calcification's height over the local noise."""
    contrast_spread: float = Field(0.35, ge=0)
    """The deviation of its logarithm from cluster to cluster."""
    sigma_mm: float = Field(0.12, gt=0)
    """A typical calcification's Gaussian width, before the scanner blurs it."""


@dataclass(frozen=True)
class Planted:
    kind: Literal["cluster", "strays", "mimic"]
    xy_px: Array
    """Its lobes' centres."""
    sigmas_mm: Array

    @property
    def circle(self) -> Circle:
        centre = self.xy_px.mean(axis=0)
        return Circle(*centre.tolist(), float(np.hypot(*(self.xy_px - centre).T).max()))


def plant(
    tissue: Tissue, rng: Generator, settings: Planting | None = None
) -> tuple[Mammogram, Sequence[Planted]]:
    """A copy of the image, in floats, with clusters and their look-alikes added to its tissue."""
    settings, image = settings or Planting(), tissue.image
    wanted = [("cluster", shapes.cluster)] * settings.clusters
    wanted += [("strays", shapes.strays)] * settings.strays
    pixels, (y_mm, x_mm), planted = image.pixels.astype(np.float32), image.spacing, []
    blur_mm = float(np.hypot(rng.uniform(0.3, 0.45) * max(y_mm, x_mm), rng.uniform(0.02, 0.06)))
    for choice, site in zip(rng.permutation(len(wanted)), _sites(tissue, rng), strict=False):
        kind, shape = wanted[choice]
        contrast = settings.contrast * rng.lognormal(0, settings.contrast_spread)
        lobes = shape(rng, settings.sigma_mm, contrast)
        lobes[:, :LONG] += tissue.to_stored(site) * (x_mm, y_mm)
        lobes[:, HEIGHT] *= tissue.noise_at(site[None]) / tissue.gain
        draw(pixels, lobes, y_mm, x_mm, blur_mm)
        planted.append(Planted(kind, lobes[:, :LONG] / (x_mm, y_mm), lobes[:, LONG]))
    return replace(image, pixels=pixels), planted


def _sites(tissue: Tissue, rng: Generator) -> Iterator[Array]:
    """Random places in the tissue, in working pixels, for as long as there is room between them."""
    cell_px = np.divide(tissue.pixels.shape, tissue.cells.shape)
    free = ((np.argwhere(tissue.cells) + 0.5) * cell_px - 0.5)[:, ::-1]
    while len(free):
        site = free[rng.integers(len(free))]
        free = free[np.hypot(*(free - site).T) > _APART_MM / WORKING_MM]
        yield site
