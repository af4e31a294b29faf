"""The typically benign calcifications of the BI-RADS lexicon, and tissue that resembles them."""

import cv2
import numpy as np
from numpy.random import Generator

from microcalc.records import Array
from microcalc.simulation.chance import (
    STEP_MM,
    between,
    cloud,
    directions,
    heading,
    oval,
    path,
    waves,
)
from microcalc.simulation.sketch import CANVAS_MM, Sketch


def artery(rng: Generator) -> Sketch:
    """A tube with patches of its wall calcified, seen from the side, over the vessel's shadow."""
    bend = rng.choice([0.04, 0.1, 0.25, 0.5], p=[0.35, 0.4, 0.15, 0.1])
    spine = path(rng, rng.uniform(14, 45), bend, rng.uniform(2, 6))
    normals = heading(directions(spine) + np.pi / 2)
    spine += normals * rng.uniform(0, 0.1) * waves(rng, len(spine), 1.2)[:, None]
    radius_mm = between(rng, 0.2, 1.2)
    radii_mm = radius_mm * np.exp(0.1 * waves(rng, len(spine), 1.5))
    grid = 2 * len(spine), 12 + int(24 * radius_mm)
    # Calcium comes as grains, as bands around the wall, and in stretches with gaps between them.
    patches = _field(rng, grid, between(rng, 0.12, 0.7) * 2 / STEP_MM, rng.uniform(3, 12))
    stretches = rng.uniform(0.2, 1.3) * waves(rng, grid[0], 2 * between(rng, 0.8, 6))[:, None]
    calcium = np.clip(rng.uniform(0.5, 2) * (patches + stretches + rng.uniform(-1.2, 1.4)), 0, 1)
    calcium *= np.exp(rng.uniform(0.15, 0.7) * _field(rng, grid, 4, grid[1] / 3))

    along, around = np.nonzero(calcium)
    across = np.sin((around + rng.random(len(around))) * 2 * np.pi / grid[1])
    to_wall_mm = (radii_mm[:, None] * normals).repeat(2, axis=0)
    wall_mm = cv2.resize(spine, (2, grid[0]))[along] + across[:, None] * to_wall_mm[along]
    wall_mm += rng.normal(0, rng.uniform(0.02, 0.03 + 0.05 * radius_mm), wall_mm.shape)
    sketch = Sketch(spine, radii_mm).with_grains(wall_mm, calcium[along, around])
    sketch.at_contrast(between(rng, 3.5, 12) if rng.random() < 0.6 else between(rng, 10, 55), 0.85)
    sketch.canvas += (
        Sketch(spine, radii_mm).with_beads(between(rng, 0.5, 4) * radius_mm**0.5).canvas
    )
    return sketch


def round_ones(rng: Generator) -> Sketch:
    """Smooth balls of one to four millimetres."""
    xy_mm = _sites(rng)
    radii_mm = between(rng, 0.55, 1.6) * rng.uniform(0.9, 1.3, len(xy_mm))
    twins_mm = xy_mm + rng.normal(0, 0.2, xy_mm.shape) * radii_mm[:, None]
    sketch = Sketch(np.vstack([xy_mm, twins_mm]), np.tile(radii_mm, 2))
    return sketch.with_beads(1, rng.uniform(0.2, 1)).at_contrast(between(rng, 9, 90))


def popcorn(rng: Generator) -> Sketch:
    """A dense, lobed lump of 2 to 9 mm, in a fibroadenoma or, as dystrophic calcium, a scar."""
    size_mm, count = between(rng, 2, 8), int(rng.integers(5, 30))
    radii_mm = size_mm * rng.uniform(0.12, 0.3, count)
    sketch = Sketch(cloud(rng, count, 0.16 * size_mm), radii_mm)
    heights = rng.lognormal(0, rng.uniform(0.1, 0.4), count)
    return sketch.with_beads(heights, rng.uniform(0.4, 1)).at_contrast(between(rng, 12, 100))


def rims(rng: Generator) -> Sketch:
    """Shells with a lucent centre: small ones in the skin, and the larger ones of oil cysts."""
    radius_mm = between(rng, 0.5, 4)
    xy_mm = _sites(rng) if radius_mm < 1.5 else np.zeros((1, 2))
    radii_mm = radius_mm * rng.uniform(0.85, 1.2, len(xy_mm))
    sketch = Sketch(xy_mm, radii_mm)
    for centre, shell_mm in zip(xy_mm, radii_mm, strict=True):
        points = rng.normal(size=(int(3000 * shell_mm), 3))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        plates = np.sin(points @ rng.normal(0, 3, (3, 5)) + rng.uniform(0, 7, 5)).sum(axis=1)
        calcium = np.clip(1 + rng.uniform(0, 0.6) * plates, 0, 2) / shell_mm
        points *= shell_mm * (1 - rng.uniform(0, 0.35) * rng.random((len(points), 1)))
        sketch.with_grains(centre + points[:, :2] * rng.uniform(0.75, 1.1, 2), calcium)
    sketch.canvas *= between(rng, 8, 70) / np.percentile(sketch.canvas[sketch.canvas > 0], 90)
    return sketch


def large_rods(rng: Generator) -> Sketch:
    """Smooth, thick and tapered secretory calcifications, which point the same way."""
    angle, rods = rng.uniform(0, np.pi), []
    for site in 1.5 * _sites(rng):
        spine = path(rng, rng.uniform(3.5, 10), 0.04, 3, angle + rng.normal(0, 0.15))
        taper = np.sin(np.linspace(0.25, np.pi - 0.25, len(spine))) ** 0.5
        rods.append(np.column_stack([site + spine, rng.uniform(0.28, 0.65) * taper]))
    beads = np.vstack(rods)
    sketch = Sketch(beads[:, :2], beads[:, 2]).with_beads(beads[:, 2])
    return sketch.at_contrast(between(rng, 12, 70))


def milk_of_calcium(rng: Generator) -> Sketch:
    """Sediment in small cysts: crescents that all lie the same way up, like teacups."""
    down, cups = rng.integers(4) * np.pi / 2, []
    for site in _sites(rng):
        angles, size_mm = np.linspace(-0.9, 0.9, 25), rng.uniform(1, 2)
        cups.append(
            np.c_[site + size_mm * heading(down + angles), size_mm * np.cos(angles) ** 3 / 4]
        )
    beads = np.vstack(cups)
    return (
        Sketch(beads[:, :2], beads[:, 2]).with_beads(beads[:, 2]).at_contrast(between(rng, 7, 25))
    )


def suture(rng: Generator) -> Sketch:
    """A calcified thread: a knot with two tails."""
    knot = oval(rng, rng.uniform(0.5, 1.1), 0.5)
    tails = (path(rng, rng.uniform(3, 7), 0.15, 2) for _ in range(2))
    spine = np.vstack([knot, *(tail - tail[0] + rng.choice(knot) for tail in tails)])
    sketch = Sketch(spine, rng.uniform(0.2, 0.4))
    return sketch.with_beads(np.exp(0.15 * waves(rng, len(spine), 1))).at_contrast(
        between(rng, 12, 60)
    )


COARSE = {round_ones: 32, popcorn: 20, rims: 28, large_rods: 13, milk_of_calcium: 3, suture: 4}


def fibres(rng: Generator) -> Sketch:
    """Ligaments and bare vessels, whose crossings look like specks."""
    spines = [
        path(rng, rng.uniform(6, 22), 0.08, 4) + rng.normal(0, 2, 2)
        for _ in range(rng.integers(1, 5))
    ]
    sketch = Sketch(np.vstack(spines), between(rng, 0.12, 0.5))
    for spine in spines:
        fading = np.hanning(len(spine)) * np.exp(0.2 * waves(rng, len(spine), 1.5))
        sketch.with_grains(spine, fading)
    sketch.canvas = cv2.GaussianBlur(sketch.canvas, (0, 0), 0.6 * sketch.radii_mm[0] / CANVAS_MM)
    return sketch.at_contrast(between(rng, 1.5, 10))


def edge(rng: Generator) -> Sketch:
    """A step that fades behind it and at its ends: a skin fold, a paddle's rim, or an implant."""
    spine = path(rng, rng.uniform(20, 35), 0.02, 10)[::6]
    depth_mm = rng.uniform(1.5, 3)
    inwards = heading(directions(spine) + np.pi / 2)
    sketch = Sketch(spine + depth_mm * inwards, depth_mm)
    sketch.with_beads(np.hanning(len(spine)) ** 0.5, rng.uniform(0, 0.8))
    return sketch.at_contrast(between(rng, 4, 50))


TISSUE = {fibres: 3, edge: 1}


def _sites(rng: Generator) -> Array:
    """Mostly one place, and at times a few."""
    xy_mm = rng.normal(0, 3.5, (rng.choice([1, 1, 1, 2, 3, 5]), 2))
    centred: Array = xy_mm - xy_mm[0]
    return centred


def _field(rng: Generator, shape: tuple[int, int], rows: float, patches_across: float) -> Array:
    """Smooth noise of about unit deviation, which changes over so many `rows`."""
    knots = rng.standard_normal((int(shape[0] / rows) + 2, int(patches_across)))
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)
