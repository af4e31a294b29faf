"""The frozen test set: clusters set into normal tissue by two generators that training never uses.

Nothing here calls the detector or its simulator. Changing the images or the hit rule voids every
comparison with earlier figures.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

import microcalc
from microcalc.datasets import read_truth
from microcalc.evaluation import match_proposals
from microcalc.records import Circle, Findings, Mammogram

DATA = Path(__file__).parents[2] / "shared" / "data"
DIGITAL = ("ge-cc-large.dcm", "ge-cc-small.DCM", "ge-mlo-lossless.dcm", "ge-xccl.dcm")
DIFFUSE = ("mdb216.pgm", "mdb233.pgm", "mdb245.pgm")
FINE_MM, CANVAS_MM, APART_MM = 0.025, 19.2, 22


@dataclass(frozen=True)
class Target:
    circle: Circle
    generator: str
    count: int
    contrast: float
    """The median calcification's peak over the local noise, both at 0.2 mm."""


@dataclass(frozen=True)
class Background:
    name: str
    patient: str
    density: str
    image: Mammogram


def films() -> Iterator[Background]:
    lines = (line.split() for line in (DATA / "mias" / "Info.txt").read_text().splitlines())
    density = {f"{words[0]}.pgm": words[1] for words in lines if words}
    words = {"F": "fatty", "G": "glandular", "D": "dense"}
    for case in read_truth(DATA / "mias" / "truth.csv"):
        if case.kind == "normal":
            name, image = case.image.name, microcalc.read(case.image, spacing_mm=0.2)
            yield Background(name, case.patient, words[density[name]], image)


def digitals() -> Iterator[Background]:
    for name in DIGITAL:
        yield Background(name, name, "not stated", microcalc.read(DATA / "dicom" / name))


def planted(background: Background, donors: list) -> Iterator[tuple[Mammogram, list[Target]]]:
    """Copies of one image, each with up to eight clusters. Only film gets the lifted ones."""
    image = background.image
    spacing_mm, film = image.spacing.x_mm, background.name.endswith(".pgm")
    rng = np.random.default_rng(list(background.name.encode()))
    working = shrink(image.pixels.astype(np.float32), spacing_mm / 0.2)
    inside = tissue(working)
    for _ in range(2 if film else 20):
        pixels, targets, free = image.pixels.astype(np.float32), [], inside
        while len(free) and len(targets) < 8:
            y, x = site = free[rng.integers(len(free))]
            free = free[np.hypot(*(free - site).T) > APART_MM / 0.2]
            if film and rng.random() < 0.35:
                generator, (signal, xy_mm, contrast) = "lifted", lifted(donors, rng)
            else:
                generator, (signal, xy_mm, contrast) = "projected", projected(spacing_mm, rng)
            corner = (site * 0.2 / spacing_mm).astype(int) - len(signal) // 2
            add(
                pixels,
                signal * noise(working[max(y - 32, 0) : y + 32, max(x - 32, 0) : x + 32]),
                corner,
            )
            xy_px = xy_mm / spacing_mm + corner[::-1]
            centre = xy_px.mean(axis=0)
            circle = Circle(*centre, np.hypot(*(xy_px - centre).T).max())
            targets.append(Target(circle, generator, len(xy_px), contrast))
        stored = pixels.round().clip(0, 255 if film else 4095).astype(image.pixels.dtype)
        yield replace(image, pixels=stored), targets


def target_scores(findings: Findings, image: Mammogram, targets: list[Target]) -> np.ndarray:
    """The score with which each target is found under the default hit rule, or -inf."""
    circles = [target.circle for target in targets]
    return match_proposals(findings.proposals, circles, image.spacing).cluster_scores


def projected(spacing_mm: float, rng: np.random.Generator):
    """Lumps made of ellipsoids, in a cloud or along a duct, X-rayed, blurred and sampled."""
    count = round(np.exp(rng.uniform(np.log(4), np.log(25))))
    if rng.random() < 0.25:
        along = rng.uniform(-1, 1, count)
        xy_mm = np.column_stack([along * rng.uniform(3, 7), along**2 * rng.uniform(-2, 2)])
        xy_mm += rng.normal(0, 0.35, xy_mm.shape)
    else:
        ball = rng.normal(size=(count, 3))
        ball *= (rng.random(count) ** (1 / 3) / np.linalg.norm(ball, axis=1))[:, None]
        xy_mm = ball[:, :2] * rng.uniform(1.5, 7) * (1, rng.uniform(0.5, 1))
    xy_mm = xy_mm @ np.linalg.qr(rng.normal(size=(2, 2)))[0] + CANVAS_MM / 2

    canvas = np.zeros((round(CANVAS_MM / FINE_MM),) * 2, np.float32)
    diameter_mm = np.exp(rng.uniform(np.log(0.15), np.log(0.5)))
    for centre in xy_mm:
        body = lump(min(diameter_mm * rng.lognormal(0, 0.25), 0.9), rng)
        add(canvas, body, (centre[::-1] / FINE_MM).astype(int) - len(body) // 2)
    canvas = cv2.GaussianBlur(canvas, None, (0.07 if spacing_mm > 0.15 else 0.045) / FINE_MM)
    at_working = cv2.dilate(shrink(canvas, FINE_MM / 0.2), np.ones((3, 3)))
    peak = np.median(at_working[tuple((xy_mm[:, ::-1] / 0.2).astype(int).T)])
    contrast = np.exp(rng.uniform(np.log(3), np.log(10)))
    return shrink(canvas, FINE_MM / spacing_mm) * (contrast / peak), xy_mm, contrast


def lump(diameter_mm: float, rng: np.random.Generator) -> np.ndarray:
    """The thickness of one to three fused ellipsoids, seen from above."""
    grid = np.dstack(np.mgrid[-40:41, -40:41]) * FINE_MM
    thickness = np.zeros(grid.shape[:2], np.float32)
    for part in range(rng.integers(1, 4)):
        axes = diameter_mm / 2 * rng.lognormal(0, 0.3, 3) * (0.7 if part else 1)
        turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
        form = turn @ np.diag(axes**-2) @ turn.T
        shadow = form[:2, :2] - np.outer(form[:2, 2], form[:2, 2]) / form[2, 2]
        offsets = grid - (rng.normal(0, 0.35 * diameter_mm, 2) if part else 0)
        depth = 1 - ((offsets @ shadow) * offsets).sum(axis=2)
        thickness = np.maximum(thickness, 2 * np.sqrt(depth.clip(0) / form[2, 2]))
    return thickness


def donors() -> list:
    """Real calcifications with their layout, from the located clusters and the diffuse films."""
    cut, side = [], round(CANVAS_MM / 0.2)
    for case in read_truth(DATA / "mias" / "truth.csv"):
        if not (case.clusters or case.image.name in DIFFUSE):
            continue
        stored = microcalc.read(case.image, spacing_mm=0.2).pixels
        pixels = stored.astype(np.float32)
        residue = (pixels - cv2.medianBlur(stored, 7)).clip(0)
        sharp = cv2.GaussianBlur(pixels, None, 0.7) - cv2.GaussianBlur(pixels, None, 1.6)
        places = [(int(c.y_px), int(c.x_px), min(max(c.radius_px, 15), 40)) for c in case.clusters]
        if not places:
            inside = tissue(pixels)
            places = [(y, x, 30) for y, x in inside[(inside % 64 == 0).all(axis=1)]]
        found = []
        for y, x, radius in places:
            window = np.s_[y - side // 2 : y + side // 2, x - side // 2 : x + side // 2]
            local = sharp[window]
            if local.shape != (side, side):
                continue
            peaks = (local == cv2.dilate(local, np.ones((3, 3)))) & (
                local > 4 * 1.4826 * np.median(np.abs(local))
            )
            peaks &= np.hypot(*(np.indices(local.shape) - side / 2)) <= radius
            if peaks.sum() >= 4:
                near = cv2.GaussianBlur(cv2.dilate(np.float32(peaks), np.ones((3, 3))), None, 0.8)
                signal = residue[window] * (1.5 * near).clip(0, 1)
                found.append((signal / noise(pixels[window][24:-24, 24:-24]), peaks))
        cut += sorted(found, key=lambda donor: -donor[1].sum())[:5]
    return cut


def lifted(donors: list, rng: np.random.Generator):
    turns, step = rng.integers(4), rng.choice([-1, 1])
    signal, peaks = (np.rot90(a, turns)[::step] for a in donors[rng.integers(len(donors))])
    signal = signal * rng.uniform(0.7, 1.1)
    return signal, np.argwhere(peaks)[:, ::-1] * 0.2, float(np.median(signal[peaks]))


def tissue(working: np.ndarray) -> np.ndarray:
    """The (row, column) of every fourth pixel at least 5 mm inside the largest bright region."""
    bright = np.uint8(cv2.blur(working, (9, 9)) > 0.3 * np.percentile(working, 95))
    bright[cv2.blur(working, (9, 9)) > 0.97 * working.max()] = 0  # Unexposed film, and labels.
    depth = cv2.distanceTransform(np.pad(bright, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    _, parts, stats, _ = cv2.connectedComponentsWithStats(np.uint8(depth > 25))
    return np.argwhere(parts[::4, ::4] == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()) * 4


def noise(window: np.ndarray) -> float:
    residue = np.abs(window - cv2.blur(window, (9, 9)))
    return float(residue.clip(0, 4 * np.median(residue)).mean())


def shrink(pixels: np.ndarray, factor: float) -> np.ndarray:
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def add(pixels: np.ndarray, signal: np.ndarray, corner: np.ndarray) -> None:
    top, left = np.maximum(corner, 0)
    view = pixels[top : corner[0] + len(signal), left : corner[1] + len(signal)]
    view += signal[top - corner[0] :, left - corner[1] :][: view.shape[0], : view.shape[1]]
