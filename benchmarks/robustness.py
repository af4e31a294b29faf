"""Whether marks survive what should not matter, and what should only make them plainer.

python benchmarks/robustness.py [MODEL]
"""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
import planted as frozen

import microcalc
from microcalc.datasets import read_truth
from microcalc.records import Mammogram

SURE, FALL, NEAR_MM = 0.95, 0.15, 5.0


def score_near(findings, points: list, spacing_mm: float) -> float:
    """The best score among the proposals with their centre, or half of the points, at the place."""

    def covers(proposal) -> bool:
        spots = [(spot.x_px, spot.y_px) for spot in proposal.calcifications]
        shared = sum(any(math.dist(p, spot) * spacing_mm < 1 for spot in spots) for p in points)
        apart_px = math.dist(np.mean(points, axis=0), (proposal.x_px, proposal.y_px))
        return apart_px * spacing_mm < NEAR_MM or shared >= len(points) / 2

    return max((p.score for p in findings.proposals if covers(p)), default=0.0)


def falls(image: Mammogram, model) -> Iterator[tuple[str, float]]:
    """For each mark and each harmless change, by how much its score falls."""
    pixels, last = image.pixels, image.pixels.shape[1] - 1
    marks = microcalc.detect(image, model).clusters
    changes = {
        "shift": (np.roll(pixels, (1, 1), (0, 1)), lambda x, y: (x + 1, y + 1)),
        "crop": (pixels[1:, 1:], lambda x, y: (x - 1, y - 1)),
        "mirror": (pixels[:, ::-1], lambda x, y: (last - x, y)),
        "gain": (pixels.astype(np.uint16) * 16, lambda x, y: (x, y)),
    }
    for name, (changed, move) in changes.items() if marks else ():
        findings = microcalc.detect(replace(image, pixels=changed), model)
        for mark in marks:
            points = [move(spot.x_px, spot.y_px) for spot in mark.calcifications]
            yield name, mark.score - score_near(findings, points, image.spacing.x_mm)


def survivals(image: Mammogram, model, rng: np.random.Generator) -> Iterator[tuple[str, bool]]:
    """Set a cluster into a piece of tissue. If it is sure, whether each change leaves it marked."""
    spacing_mm = image.spacing.x_mm
    working = frozen.shrink(image.pixels.astype(np.float32), spacing_mm / 0.2)
    y, x = site = rng.choice(frozen.tissue(working))
    noise = frozen.noise(working[max(y - 32, 0) : y + 32, max(x - 32, 0) : x + 32])
    signal, xy_mm, _ = frozen.projected(spacing_mm, rng)
    corner = (site * 0.2 / spacing_mm).astype(int) - len(signal) // 2
    points, white = (xy_mm / spacing_mm + corner[::-1]).tolist(), 1.1 * image.pixels.max()

    def score(calcium: np.ndarray, metal: np.ndarray | None = None) -> float:
        pixels = image.pixels.astype(np.float32)
        frozen.add(pixels, calcium * noise, corner)
        if metal is not None:
            frozen.add(pixels, metal * white, corner)
        changed = replace(image, pixels=np.minimum(pixels, white))
        return score_near(microcalc.detect(changed, model), points, spacing_mm)

    if score(signal) > SURE:
        more = sum(frozen.projected(spacing_mm, rng)[0] for _ in range(rng.integers(1, 9)))
        yield "brighter", score(signal * np.exp(rng.uniform(0.4, 2.5))) >= 0.8
        yield "more specks", score(signal + more) >= 0.8
        yield "an object beside it", score(signal, metal(xy_mm, spacing_mm, rng)) >= 0.8


def metal(xy_mm: np.ndarray, spacing_mm: float, rng: np.random.Generator) -> np.ndarray:
    """A bar, a hoop, a ball or a zigzag, 1.5 to 4 mm from the outermost calcification."""
    canvas = np.zeros((round(frozen.CANVAS_MM / frozen.FINE_MM),) * 2, np.float32)
    angle = rng.uniform(0, 2 * np.pi)
    out, along = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    site = xy_mm[np.argmax(xy_mm @ out)] + rng.uniform(1.5, 4) * out
    turns = np.linspace(0, 2 * np.pi, 50)[:, None]
    line, width_mm = [
        ([site - 15 * along, site + 15 * along], rng.uniform(0.2, 1)),
        (site + rng.uniform(1, 8) * ((np.cos(turns) + 1) * out + np.sin(turns) * along), 0.4),
        ([site, site], 1.8),
        ([site + i * 0.7 * along + i % 2 * 1.5 * out for i in range(6)], 0.3),
    ][rng.integers(4)]
    corners = np.rint(np.array(line) / frozen.FINE_MM).astype(np.int32)
    cv2.polylines(canvas, [corners], False, 1, round(width_mm / frozen.FINE_MM))
    return frozen.shrink(cv2.GaussianBlur(canvas, None, 2), frozen.FINE_MM / spacing_mm)


def main(model) -> None:
    drops = defaultdict(list)
    for case in read_truth(frozen.DATA / "mias" / "truth.csv"):
        for name, fall in falls(microcalc.read(case.image, spacing_mm=0.2), model):
            drops[name].append(fall > FALL)
    for name, fell in drops.items():
        print(f"{name:7}: {sum(fell)} of {len(fell)} marks on the films fall by over {FALL}")

    kept, rng = defaultdict(list), np.random.default_rng(0)
    for medium, images, copies in ("film", frozen.films(), 3), ("digital", frozen.digitals(), 40):
        for image in (background.image for background in images for _ in range(copies)):
            for name, marked in survivals(image, model, rng):
                kept[f"{name}, {medium}"].append(marked)
    for name, marked in kept.items():
        print(f"{name:30}: {sum(marked)} of {len(marked)} sure clusters stay marked")


if __name__ == "__main__":
    main(microcalc.load_model(*sys.argv[1:]))
