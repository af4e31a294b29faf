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

Role = Literal["cluster", "strays", "mimic"]

_APART_MM = 16.0


class Planting(Section):
    """How much to plant in an image, as far as it has room, and how plain to see."""

    clusters: int = Field(default=9, ge=0)
    strays: int = Field(default=7, ge=0)
    """On average; the number varies, as it does between breasts."""
    mimics: int = Field(default=5, ge=0)
    speckled_share: float = Field(default=0.25, ge=0, le=1)
    """The share of films that get faint lone specks all over, as from dust."""
    contrast: float = Field(default=5.0, gt=0)
    """A typical calcification's height over the local noise."""
    contrast_spread: float = Field(default=0.35, ge=0)
    """The deviation of its logarithm from cluster to cluster."""
    sigma_mm: float = Field(default=0.085, gt=0)
    """A typical calcification's Gaussian width, before the scanner blurs it."""


@dataclass(frozen=True)
class Planted:
    kind: Role
    xy_px: Array
    """Its lobes' centres."""
    sigmas_mm: Array

    @property
    def circle(self) -> Circle:
        x_px, y_px = centre = self.xy_px.mean(axis=0)
        return Circle(float(x_px), float(y_px), float(np.hypot(*(self.xy_px - centre).T).max()))


def plant(
    tissue: Tissue, rng: Generator, settings: Planting | None = None
) -> tuple[Mammogram, Sequence[Planted]]:
    """A copy of the image, in floats, with clusters and their look-alikes added to its tissue."""
    image, planted = tissue.image, []
    pixels, (y_mm, x_mm) = image.pixels.astype(np.float32), image.spacing
    optics_mm = rng.uniform(0.02, 0.075) if tissue.has_detail else rng.uniform(0.035, 0.095)
    blur_mm = float(np.hypot(optics_mm, max(y_mm, x_mm) / np.sqrt(12)))
    for kind, lobes, sites in _plan(tissue, rng, settings or Planting()):
        lobes[:, :LONG] += tissue.to_stored(sites) * (x_mm, y_mm)
        lobes[:, HEIGHT] *= tissue.noise_at(sites) / tissue.gain
        draw(pixels, lobes, y_mm, x_mm, blur_mm)
        planted.append(Planted(kind, lobes[:, :LONG] / (x_mm, y_mm), lobes[:, LONG]))
    return replace(image, pixels=pixels), planted


def _plan(
    tissue: Tissue, rng: Generator, settings: Planting
) -> Iterator[tuple[Role, Array, Array]]:
    """What to plant: its role, its lobes, and their place or places in working pixels."""
    cell_px = np.divide(tissue.pixels.shape, tissue.cells.shape)
    places = ((np.argwhere(tissue.cells) + 0.5) * cell_px - 0.5)[:, ::-1]
    roles: list[Role] = ["cluster"] * settings.clusters
    roles += ["mimic"] * settings.mimics
    roles += ["strays"] * int(rng.integers(2 * settings.strays + 1))
    for role, site in zip(rng.permutation(roles), _apart(places, rng), strict=False):
        # Clusters arise in the gland, seldom at the skin or on the film's edge, where dust does.
        if role == "cluster" and rng.random() < 1.5 * tissue.surroundings_at(site[None])[0, -1]:
            role = "strays"
        if role == "mimic":
            lobes = shapes.MIMICS[rng.integers(len(shapes.MIMICS))](rng)
        else:
            contrast = settings.contrast * rng.lognormal(0, settings.contrast_spread)
            # Most are faint, where there is most to learn; some are as bright as any real one.
            if rng.random() < (0.25 if tissue.has_detail else 0.08):
                contrast *= np.exp(rng.uniform(0, 1.6))
            shape = shapes.cluster if role == "cluster" else shapes.strays
            lobes = shape(rng, settings.sigma_mm, contrast)
        yield role, lobes, site[None]
    if rng.random() < settings.speckled_share and not tissue.has_detail:
        origins = np.zeros((rng.poisson(rng.uniform(0.005, 0.05) * len(places)) + 1, 2))
        lobes = shapes.specks(origins, rng, 0.6 * settings.sigma_mm, 0.8 * settings.contrast)
        yield "strays", lobes, rng.choice(places, len(lobes)) + rng.uniform(-3, 3, (len(lobes), 2))


def _apart(places: Array, rng: Generator) -> Iterator[Array]:
    """Random places, for as long as there is room between them."""
    while len(places):
        site = places[rng.integers(len(places))]
        places = places[np.square(places - site) @ (1.0, 1.0) > (_APART_MM / WORKING_MM) ** 2]
        yield site
