"""Setting simulated findings into real or simulated tissue."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field

from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.models.settings import Section
from microcalc.records import Array, Circle, Mammogram, OtherKind
from microcalc.simulation import benign, clusters, foreign
from microcalc.simulation.chance import between, heading, pick
from microcalc.simulation.distributions import DISTRIBUTIONS
from microcalc.simulation.lifted import Lifted
from microcalc.simulation.lobes import HEIGHT, LONG, draw
from microcalc.simulation.sketch import Sketch

Role = Literal["cluster", "strays", "tissue"] | OtherKind

_APART_MM = 16.0
_MIMICS: dict[Role, float] = {"artery": 28, "coarse": 27, "foreign": 33, "tissue": 12}
_COMPANIONS: dict[Role, float] = {"artery": 15, "coarse": 15, "foreign": 70}
_SHAPES = {
    "artery": {benign.artery: 1},
    "coarse": benign.COARSE,
    "foreign": foreign.FOREIGN,
    "tissue": benign.TISSUE,
}


class Planting(Section):
    """How much to plant in an image, as far as it has room, and how plain to see.

    Example:
        Planting(clusters=3, mimics=0, contrast=8)
    """

    clusters: int = Field(default=9, ge=0)
    """How many clusters."""
    strays: int = Field(default=7, ge=0)
    """Groups of one or two specks, on average; the number varies, as it does between breasts."""
    mimics: int = Field(default=5, ge=0)
    """Arteries, coarse calcifications, foreign objects and fibres; also on average."""
    covered_share: float = Field(default=0.3, ge=0, le=1)
    """The share of clusters with a mimic on or beside them, if there are mimics at all."""
    lifted_share: float = Field(default=0.3, ge=0, le=1)
    """The share of clusters that are real ones, lifted from other images, if there are any."""
    speckled_share: float = Field(default=0.25, ge=0, le=1)
    """The share of images that get faint lone specks all over, as from dust."""
    contrast: float = Field(default=5.0, gt=0)
    """A typical calcification's height over the local noise."""
    contrast_spread: float = Field(default=0.35, ge=0)
    """The deviation of its logarithm from cluster to cluster."""
    sigma_mm: float = Field(default=0.085, gt=0)
    """A typical calcification's Gaussian width, before the scanner blurs it."""


@dataclass(frozen=True)
class Planted:
    """One thing that `plant` has added.

    Attributes:
        kind: `cluster`, `strays`, `tissue`, or one of the kinds of other finding.
        radii_mm: The radius of each of its discs.

    Example:
        _, planted = plant(prepare(microcalc.read("scan.dcm")), np.random.default_rng(0))
        truth = [each.circle for each in planted if each.kind == "cluster"]
    """

    kind: Role
    shape: str
    """Such as `fine_linear` or `wire`."""
    xy_px: Array
    """The centres of the discs that it is made of."""
    radii_mm: Array

    @property
    def circle(self) -> Circle:
        """A circle around the centres of its discs, in stored pixels."""
        x_px, y_px = centre = self.xy_px.mean(axis=0)
        return Circle(float(x_px), float(y_px), float(np.hypot(*(self.xy_px - centre).T).max()))


class Placed(NamedTuple):
    kind: Role
    shape: str
    sketch: Sketch
    site: Array
    """In working pixels."""


def plant(
    tissue: Tissue, rng: Generator, settings: Planting | None = None, lifted: Sequence[Lifted] = ()
) -> tuple[Mammogram, Sequence[Planted]]:
    """Add simulated clusters and their look-alikes to an image's tissue.

    Args:
        tissue: The image, as `microcalc.detection.prepare.prepare` returns it.
        rng: The generator that chooses their shapes and places.
        settings: What to plant; by default `Planting()`.
        lifted: Real clusters, to plant in place of some simulated ones.

    Returns:
        A copy of the image, in floats, and what was planted in it.

    Example:
        normal = prepare(phantom(spacing_mm=0.2, clusters=0)[0])
        image, planted = plant(normal, np.random.default_rng(0), Planting(clusters=3))
    """
    settings = settings or Planting()
    places = tissue.cell_centres
    optics_mm = rng.uniform(0.02, 0.075) if tissue.has_detail else rng.uniform(0.035, 0.095)
    plan = list(_plan(tissue, places, rng, settings, lifted))
    image, planted = expose(tissue, plan, optics_mm, headroom=rng.uniform(0.05, 0.5))
    if rng.random() < settings.speckled_share:
        planted.append(_speckle(image.pixels, tissue, places, rng, settings))
    return image, planted


def expose(
    tissue: Tissue, plan: Sequence[Placed], optics_mm: float = 0.05, headroom: float = 0.1
) -> tuple[Mammogram, list[Planted]]:
    """The image with these sketches in it. White is `headroom` of its range above its top."""
    pixels, planted = tissue.image.pixels.astype(np.float32), []
    spacing_mm = np.array(tissue.image.spacing[::-1])
    white = pixels.max() + headroom * np.ptp(pixels)
    for kind, shape, sketch, site in plan:
        site_mm = tissue.to_stored(site) * spacing_mm
        blur_mm = np.hypot(0 if sketch.sharp else optics_mm, _pixel_blur_mm(tissue))
        part, layer = sketch.imaged(site_mm, spacing_mm, blur_mm, pixels.shape)
        layer *= (
            white - pixels[part] if sketch.opaque else tissue.noise_at(site[None]) / tissue.gain
        )
        pixels[part] = np.minimum(pixels[part] + layer, white)
        planted.append(Planted(kind, shape, (site_mm + sketch.xy_mm) / spacing_mm, sketch.radii_mm))
    return replace(tissue.image, pixels=pixels), planted


def _plan(
    tissue: Tissue, places: Array, rng: Generator, settings: Planting, lifted: Sequence[Lifted]
) -> Iterator[Placed]:
    roles: list[Role] = ["cluster"] * settings.clusters
    roles += [pick(rng, _MIMICS) for _ in range(rng.integers(2 * settings.mimics + 1))]
    roles += ["strays"] * int(rng.integers(2 * settings.strays + 1))
    for role, site in zip(rng.permutation(roles).tolist(), _apart(places, rng), strict=False):
        # Clusters arise in the gland, seldom at the skin or on the film's edge, where dust does.
        if role == "cluster" and rng.random() < 1.5 * tissue.surroundings_at(site[None])[0, -1]:
            role = "strays"
        if role == "cluster":
            shape, height = pick(rng, clusters.SHAPES), _height(tissue, rng, settings)
            covered = settings.mimics > 0 and rng.random() < settings.covered_share
            # Under a wire, a cluster too faint to see would teach that a wire is a cluster.
            height = max(height, settings.contrast) if covered else height
            if lifted and rng.random() < settings.lifted_share:
                real = lifted[int(rng.integers(len(lifted)))]
                yield Placed(role, "lifted", real.sketch(rng), site)
            else:
                sketch = shape(rng, pick(rng, DISTRIBUTIONS), settings.sigma_mm, height)
                yield Placed(role, shape.__name__, sketch, site)
            if covered:
                aside_mm = rng.uniform(1, 7) * heading(np.array(rng.uniform(0, 2 * np.pi)))
                beside = np.clip(site + aside_mm / WORKING_MM, places.min(0), places.max(0))
                yield _mimic(pick(rng, _COMPANIONS), beside, rng)
        elif role == "strays":
            sketch = clusters.strays(rng, settings.sigma_mm, _height(tissue, rng, settings))
            yield Placed(role, "strays", sketch, site)
        else:
            yield _mimic(role, site, rng)


def _mimic(role: Role, site: Array, rng: Generator) -> Placed:
    shape = pick(rng, _SHAPES[role])
    return Placed(role, shape.__name__, shape(rng), site)


def _height(tissue: Tissue, rng: Generator, settings: Planting) -> float:
    """Most are faint, where there is most to learn; some are brighter than any real one."""
    height = settings.contrast * rng.lognormal(0, settings.contrast_spread)
    bright = rng.random() < (0.33 if tissue.has_detail else 0.2)
    return height * between(rng, 1, 24 if tissue.has_detail else 14) if bright else height


def _speckle(
    pixels: Array, tissue: Tissue, places: Array, rng: Generator, settings: Planting
) -> Planted:
    """Add lone specks all over. Like dust on a film, they are sharper than the optics allow."""
    # A digital detector has no dust, only the breast's own scattered calcifications.
    per_cell = rng.uniform(0.003, 0.02) if tissue.has_detail else rng.uniform(0.005, 0.05)
    count = rng.poisson(per_cell * len(places)) + 1
    origins = np.zeros((count, 2))
    lobes = clusters.specks(origins, rng, 0.6 * settings.sigma_mm, 0.8 * settings.contrast)
    sites = rng.choice(places, len(lobes)) + rng.uniform(-3, 3, (len(lobes), 2))
    y_mm, x_mm = tissue.image.spacing
    lobes[:, :LONG] += tissue.to_stored(sites) * (x_mm, y_mm)
    lobes[:, HEIGHT] *= tissue.noise_at(sites) / tissue.gain
    draw(pixels, lobes, y_mm, x_mm, np.hypot(rng.uniform(0.02, 0.08), _pixel_blur_mm(tissue)))
    return Planted("strays", "dust", lobes[:, :LONG] / (x_mm, y_mm), lobes[:, LONG])


def _pixel_blur_mm(tissue: Tissue) -> float:
    """The deviation of an even spread over one pixel."""
    return max(tissue.image.spacing) / 12**0.5


def _apart(places: Array, rng: Generator) -> Iterator[Array]:
    """Random places, for as long as there is room between them."""
    while len(places):
        site = places[rng.integers(len(places))]
        places = places[np.square(places - site) @ (1.0, 1.0) > (_APART_MM / WORKING_MM) ** 2]
        yield site
