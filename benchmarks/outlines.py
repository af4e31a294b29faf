"""How well calcifications are outlined and measured, on lumps that the simulator does not draw.

python benchmarks/outlines.py
"""

import csv
import time
import timeit
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from detection import crowded
from threadpoolctl import threadpool_limits

import microcalc
from microcalc.detection.outlining.assignment import pixels_within
from microcalc.detection.outlining.measure import measure
from microcalc.detection.prepare import prepare
from microcalc.simulation import phantom

DIGITAL = Path(__file__).parents[2] / "shared" / "data" / "digital"
FINE = 6  # A lump is drawn on pixels this many times finer than the image's.
PATCH_MM, FIELD_MM = 4.4, 40
CONTRASTS = {"faint": 8, "plain": 14, "bright": 28}
DISCS_MM = (0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1)
TIMED = {
    "digital/nyu-1-R-CC.png": 0.07,
    "digital/nyu-3-R-CC.png": 0.07,
    "digital/nyu-3-R-MLO.png": 0.07,
    "digital/kau-01.jpg": 0.085,
    "mias/mdb003.pgm": 0.2,
    "mias/mdb209.pgm": 0.2,
}


def grid_mm(pixel_mm, rng):
    side = 2 * round(PATCH_MM / 2 / pixel_mm)
    steps = (np.arange(side * FINE) - side * FINE / 2) * pixel_mm / FINE
    shift_x, shift_y = rng.uniform(-0.5, 0.5, 2) * pixel_mm
    return (steps + shift_x + 1j * (steps[:, None] + shift_y)) * np.exp(2j * np.pi * rng.random())


def lump(z, rng):
    """A ragged outline, filled with anything from a slab to a peak, and mottled."""
    ragged = sum(
        rng.normal(0, 0.16 / k) * np.cos(k * np.angle(z) + 7 * rng.random()) for k in range(2, 6)
    )
    inside = np.abs(z) / (rng.uniform(0.12, 0.6) * (1 + ragged))
    return (1 - inside**2).clip(0) ** rng.choice([0.05, 0.5, 1]) * mottle(z, rng, 0.12)


def cast(z, rng):
    """A bent, beaded rod."""
    half_mm, radius_mm = rng.uniform(0.5, 1.4), rng.uniform(0.11, 0.2)
    across = z.imag - rng.normal(0, 0.15) * z.real**2
    inside = np.hypot((np.abs(z.real) - half_mm).clip(0), across) / radius_mm
    beads = 1 + 0.15 * np.cos(z.real * 2 * np.pi / rng.uniform(0.5, 0.9) + 7 * rng.random())
    return np.sqrt((1 - inside**2).clip(0)) * beads * mottle(z, rng, 0.08)


def mottle(z, rng, depth):
    return 1 + depth * cv2.resize(rng.normal(size=(20, 20)), z.shape, interpolation=cv2.INTER_CUBIC)


def as_imaged(fine, pixel_mm, rng):
    blurred = cv2.GaussianBlur(fine, (0, 0), rng.uniform(0.02, 0.06) * FINE / pixel_mm)
    patch = cv2.resize(blurred, None, fx=1 / FINE, fy=1 / FINE, interpolation=cv2.INTER_AREA)
    return patch / patch.max()


def planted(image, contrast, rng):
    """A field of the breast with twelve lumps and four casts, and each one's kind and pixels."""
    pixel_mm, tissue = image.spacing_mm, prepare(image)
    half = round(FIELD_MM / 2 / pixel_mm)
    inner = microcalc.detection.breast_mask(image)[::8, ::8].astype(np.uint8)
    side = np.ones((half // 4 + 1,) * 2)
    y, x = 8 * rng.choice(np.argwhere(cv2.erode(inner, side, borderValue=0)))
    pixels = image.pixels[y - half : y + half, x - half : x + half].astype(np.float32)
    noise = tissue.noise_at(tissue.to_working(np.array([[x, y]])))[0] / tissue.gain
    truth = []
    for place, kind in enumerate(rng.permutation([lump] * 12 + [cast] * 4)):
        patch = as_imaged(kind(grid_mm(pixel_mm, rng), rng), pixel_mm, rng)
        top, left = half + ((np.array(divmod(place, 4)) - 2) * 3.6 / pixel_mm).astype(int)
        pixels[top:, left:][: len(patch), : len(patch)] += (
            patch * noise * contrast * rng.uniform(0.8, 1.25)
        )
        rows, columns = np.nonzero(patch >= 0.5)
        truth.append((kind, rows + top, columns + left))
    return replace(image, pixels=pixels), truth


def length_mm(rows, columns, pixel_mm):
    return (np.hypot(rows[:, None] - rows, columns[:, None] - columns).max() + 1) * pixel_mm


def compare(findings, truth, pixel_mm, figures):
    mask, spots = findings.mask(), findings.calcifications
    areas = np.bincount(mask.ravel())
    for kind, rows, columns in truth:
        shared = np.bincount(mask[rows, columns], minlength=2)[1:]
        figures["found"].append(shared.any())
        label = shared.argmax() + 1
        figures["Dice"].append(2 * shared.max() / (len(rows) + areas[label]) if shared.any() else 0)
        size_mm = 2 * pixel_mm * np.sqrt(len(rows) / np.pi)
        if shared.any() and kind is cast:
            error = spots[label - 1].length_mm / length_mm(rows, columns, pixel_mm) - 1
            figures["cast length error"].append(abs(error))
            figures["casts within 15 %"].append(abs(error) <= 0.15)
        elif shared.any() and 0.3 <= size_mm <= 1:
            figures["diameter error, mm"].append(abs(spots[label - 1].size_mm - size_mm))
            figures["diameter bias, mm"].append(spots[label - 1].size_mm - size_mm)


def normal_images():
    with (DIGITAL / "truth.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["kind"] == "normal"]
    return (microcalc.read(DIGITAL / row["image"], float(row["spacing_mm"])) for row in rows)


def report(name, figures):
    words = (
        f"{what} {(np.mean if np.asarray(values).dtype == bool else np.median)(values):.3f}"
        for what, values in sorted(figures.items())
    )
    print(f"{name}, {len(figures['found'])} calcifications: {'; '.join(words)}")


def accuracy(rng):
    figures = {name: defaultdict(list) for name in CONTRASTS}
    for image in normal_images():
        for name, contrast in CONTRASTS.items():
            field, truth = planted(image, contrast, rng)
            compare(microcalc.detect(field, min_score=0), truth, image.spacing_mm, figures[name])
    for name in CONTRASTS:
        report(name, figures[name])


def smallest_sizes(rng):
    """What bright discs measure in the phantom's tissue, each given as a spot."""
    for pixel_mm in 0.05, 0.07, 0.094, 0.2:
        image, medians = phantom(0, pixel_mm)[0], []
        places = (np.argwhere(np.ones((6, 6))) * 5 + (75, 10)) / pixel_mm
        for disc_mm in DISCS_MM:
            pixels, middles = image.pixels.astype(np.float32), []
            for top, left in places.astype(int):
                fine = (np.abs(grid_mm(pixel_mm, rng)) <= disc_mm / 2).astype(float)
                patch = as_imaged(fine, pixel_mm, rng)
                pixels[top:, left:][: len(patch), : len(patch)] += 600 * patch
                middles.append(np.add((left, top), len(patch) / 2 - 0.5))
            tissue, ones = prepare(replace(image, pixels=pixels)), np.ones(len(places))
            xy = tissue.to_working(np.array(middles))
            spots = measure(tissue, np.column_stack([xy, ones]), pixels_within((), image.shape))
            medians.append(f"{np.median([spot.size_mm for spot in spots]):.2f}")
        print(f"discs of {DISCS_MM} mm at {pixel_mm} mm: {' | '.join(medians)}")


def best(work):
    return min(timeit.repeat(work, number=1, repeat=9, timer=time.process_time))


def described(stages):
    """The stages from the marks on, once more."""
    for name in "singles", "members", "clusters":
        del vars(stages)[name]
    return stages.clusters


def cost():
    images = {
        name: microcalc.read(DIGITAL.parent / name, pixel_mm) for name, pixel_mm in TIMED.items()
    }
    images["5,000 calcifications"] = crowded(phantom(0, 0.058)[0])
    for name, image in images.items():
        stages = microcalc.trace(image)
        count, whole = len(stages.findings().calcifications), best(partial(microcalc.detect, image))
        part = best(partial(described, stages))
        print(f"{name}: {count} outlined; adds {part / (whole - part):.0%}; {whole:.3f} s in all")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        accuracy(np.random.default_rng(0))
        smallest_sizes(np.random.default_rng(0))
        cost()
