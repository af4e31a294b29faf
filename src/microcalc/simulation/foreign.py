"""What is not part of the breast: wires, clips, markers, scratches, and marks burnt in later."""

import string
from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from numpy.random import Generator

from microcalc.records import Array
from microcalc.simulation.chance import (
    STEP_MM,
    between,
    heading,
    oval,
    path,
    polyline,
    turned,
    waves,
)
from microcalc.simulation.sketch import CANVAS_MM, Sketch

_FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif", "cmss10", "cmtt10")
_CHARACTERS = [*string.ascii_letters, *3 * string.digits, *4 * ".,:- ", *"/()%=+;!'\"*"]
_CLIPS = (
    [(0, 0), (1, 0.12), (0, 0.24)],  # A surgical clip.
    [(0, 0), (1, 0)],  # A seed or a rod.
    [(0, 0), (0, 0.5), (0.7, 0.5), (0.7, 0)],  # A staple.
    [(0, 0), (0.7, 0.45), (1, 0.25), (0.7, 0), (0, 0.45)],  # A ribbon.
    [(0, 0), (1, 0.5), (1, 0), (0, 0.5), (0, 0)],  # A bow tie.
    [(i / 8, i % 2 * 0.4) for i in range(9)],  # A coil.
    [(0, 0.5), (1, 0.5), (0.5, 0.5), (0.5, 0), (0.5, 1)],  # A cross.
    [(0, 0), (1, 0), (0.5, 0.87), (0, 0)],  # A triangle.
)


def wire(rng: Generator) -> Sketch:
    """A localising wire or a needle, perhaps with a hook and a thickened stretch."""
    spine = path(rng, rng.uniform(15, 45), rng.choice([0, 0.02, 0.08]), 10)
    radii_mm = np.full(len(spine), between(rng, 0.08, 0.5))
    if rng.random() < 0.3:
        radii_mm[len(spine) // 4 : len(spine) // 2] *= 1.8
    if rng.random() < 0.5:
        hook = path(rng, rng.uniform(3, 9), 0.2, 5)
        spine = np.vstack([spine, hook - hook[0] + spine[-1]])
    return _metal(rng, spine, np.resize(radii_mm, len(spine)))


def clips(rng: Generator) -> Sketch:
    corners, size_mm = np.array(_CLIPS[rng.integers(len(_CLIPS))]), rng.uniform(2, 7)
    sites = rng.normal(0, 5, (rng.choice([1, 1, 1, 2, 4]), 2))
    spines = [
        turned(rng, polyline((corners - corners.mean(axis=0)) * size_mm * (1, rng.uniform(0.4, 1))))
        + site
        for site in sites - sites[0]
    ]
    return _metal(rng, np.vstack(spines), between(rng, 0.1, 0.45))


def ring(rng: Generator) -> Sketch:
    """A mole marker on the skin or, small, a biopsy marker."""
    spine = oval(rng, rng.uniform(3.5, 10) if rng.random() < 0.75 else rng.uniform(0.8, 3), 0.55)
    return _metal(rng, spine, between(rng, 0.1, 0.55))


def pellet(rng: Generator) -> Sketch:
    """A lead ball on the nipple or on a lump."""
    return _metal(rng, np.zeros((1, 2)), rng.uniform(0.6, 1.5))


def scratch(rng: Generator) -> Sketch:
    """A scratch, a hair, or a faulty line of the scanner."""
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    bend = rng.choice([0, 0.25])
    spine = path(rng, rng.uniform(6, 16) if bend else rng.uniform(10, 40), bend, 2, angle)
    sketch = Sketch(spine, rng.uniform(0.03, 0.12), sharp=True)
    uneven = np.exp(rng.uniform(0, 0.3) * waves(rng, len(spine), 0.5))
    return sketch.with_beads(uneven).at_contrast(between(rng, 2.5, 20))


def annotation(rng: Generator) -> Sketch:
    """A viewer's outline, ruler or scar marker: whole, dashed or dotted."""
    spine = oval(rng, rng.uniform(4, 14), 0.5)
    if rng.random() < 0.5:
        ends = rng.uniform(10, 20) * heading(np.array(rng.choice([0, rng.uniform(0, np.pi)])))
        spine = polyline(np.array([-ends, ends]))
    period = round(rng.uniform(0.8, 3) / STEP_MM)
    drawn = np.arange(len(spine)) % period <= rng.choice([0, 0.5, 1, 1]) * period
    sketch = Sketch(spine[drawn], between(rng, 0.05, 0.3), opaque=True, sharp=True)
    return sketch.with_beads(min(rng.uniform(0.7, 1.6), 1), 0)


def text(rng: Generator) -> Sketch:
    """A line or two of random characters, with letters from under 1 mm to 6 mm high."""
    size_mm = between(rng, 1.2, 8)
    lines = (
        "".join(rng.choice(_CHARACTERS, rng.integers(3, min(int(5 + 45 / size_mm), 20))))
        for _ in range(rng.choice([1, 1, 2, 3]) if size_mm < 4 else 1)
    )
    size_px = round(size_mm / CANVAS_MM)
    # A screen's font is made of a few square pixels.
    drawn_px = min(int(rng.integers(9, 16)), size_px) if rng.random() < 0.35 else size_px
    ink = _lettering(
        f"{rng.integers(10)}" + "\n".join(lines), _FONTS[rng.integers(len(_FONTS))], drawn_px
    )
    if drawn_px < size_px:
        zoom = size_px / drawn_px
        ink = (ink > 0.35).astype(np.float32)
        ink = cv2.resize(ink, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    corner_mm = -CANVAS_MM * (np.array(ink.shape[::-1]) // 2)
    inked_mm = corner_mm + CANVAS_MM * np.argwhere(ink > 0)[:, ::-1]
    discs_mm = np.unique(np.round(inked_mm[::7] * 4), axis=0) / 4
    sketch = Sketch(discs_mm, 0.2, opaque=True, sharp=rng.random() < 0.7)
    return sketch.with_grains(inked_mm, ink[ink > 0] * min(rng.uniform(0.4, 1.8), 1))


FOREIGN = {wire: 20, clips: 17, ring: 14, pellet: 4, scratch: 13, annotation: 8, text: 24}


def _metal(rng: Generator, spine: Array, radii_mm: Array | float) -> Sketch:
    """Steel stops the rays; titanium and plastic let some through."""
    if rng.random() < 0.7:
        return Sketch(spine, radii_mm, opaque=True).with_beads(1, rng.uniform(0, 0.5))
    return Sketch(spine, radii_mm).with_beads(1, 0.6).at_contrast(between(rng, 8, 60))


def _lettering(words: str, font: str, size_px: int) -> Array:
    from PIL import Image, ImageDraw, ImageFont

    face = ImageFont.truetype(_font_file(font), size_px)
    lines = words.splitlines()
    page = Image.new("L", (size_px * (max(map(len, lines)) + 1), 2 * size_px * len(lines)))
    ImageDraw.Draw(page).multiline_text((2, 2), words, 255, face, spacing=size_px // 5)
    return np.asarray(page.crop(page.getbbox()), np.float32) / 255


@cache
def _font_file(font: str) -> str:
    return str(files("matplotlib") / f"mpl-data/fonts/ttf/{font}.ttf")
