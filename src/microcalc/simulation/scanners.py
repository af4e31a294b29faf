"""What other scanners would have made of an image."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from microcalc.detection.prepare import COARSEST_WITH_DETAIL_MM, WORKING_MM, Tissue
from microcalc.records import Array, Mammogram
from microcalc.simulation.chance import between

_VIEW_PX = 900
# Of JPEG. On coarse pixels a lower quality is refused, and a higher one changes next to nothing.
_FINE_QUALITIES, _COARSE_QUALITIES = (65, 100), (86, 96)


def as_film(tissue: Tissue, rng: Generator) -> Mammogram:
    """The breast at the working pixel size, at times a little shrunk or enlarged."""
    pixels: Array = tissue.pixels.astype(np.float32)
    if rng.random() < 0.2:
        zoom = rng.uniform(0.75, 1.15)
        pixels = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    return Mammogram(pixels, WORKING_MM)


def as_digital(tissue: Tissue, rng: Generator) -> Mammogram:
    """A piece of the breast with a digital detector's fine pixels: its own, or simulated ones.

    Tissue looks much the same at every scale, so shrinking film supplies the fine structure that a
    detector resolves. Quantum noise goes on top.
    """
    y, x = (rng.choice(np.argwhere(tissue.cells)) + 0.5) / tissue.cells.shape * tissue.pixels.shape
    if tissue.has_detail:
        x, y = tissue.to_stored(np.array([x, y]))
        # Calling its pixels a little larger or smaller makes a few breasts go further.
        zoom = min(rng.uniform(0.8, 1.3), COARSEST_WITH_DETAIL_MM / max(tissue.image.spacing))
        y_mm, x_mm = (zoom * mm for mm in tissue.image.spacing)
        return Mammogram(_square(tissue.image.pixels, y, x, _VIEW_PX), (y_mm, x_mm))
    spacing_mm, shrunk_mm = rng.uniform(0.05, 0.11), rng.uniform(0.1, 0.2)
    zoom = shrunk_mm / spacing_mm
    piece = _square(tissue.pixels, y, x, round(_VIEW_PX / zoom))
    pixels = cv2.resize(_despeckled(piece), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    # White noise of this deviation, averaged over a pixel of the film, would match its noise.
    equal = tissue.typical_noise * tissue.gain * zoom
    return Mammogram(pixels + _noise(pixels.shape, rng) * equal * rng.uniform(0.3, 1.5), spacing_mm)


def shrunk(image: Mammogram, zoom: float, rng: Generator) -> Mammogram:
    """With fewer pixels: as a coarser detector gives it or, at times, a careless resizing."""
    method = cv2.INTER_LINEAR if zoom > 0.3 and rng.random() < 0.2 else cv2.INTER_AREA
    pixels = cv2.resize(image.pixels.astype(np.float32), None, None, zoom, zoom, method)
    y_mm, x_mm = image.spacing
    return Mammogram(pixels, (y_mm / zoom, x_mm / zoom))


def rescan(image: Mammogram, noise: float, rng: Generator) -> Mammogram:
    """The image as another scanner might give it, and as someone might then export it.

    `noise` is the image's own, in its grey levels. Each change is often left out, as it is in life.
    """
    pixels: Array = image.pixels.astype(np.float32)
    fine = max(image.spacing) <= COARSEST_WITH_DETAIL_MM
    if rng.random() < 0.25:
        pixels = cv2.GaussianBlur(pixels, (5, 5), rng.uniform(0.35, 0.8))
    elif fine and rng.random() < 0.08:
        pixels = cv2.medianBlur(pixels, 3)
    if rng.random() < 0.2:
        pixels += _noise(pixels.shape, rng) * (noise * rng.uniform(0.2, 0.9))
    if rng.random() < 0.2:
        soft = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.15, 0.6) / image.spacing.x_mm)
        amount = rng.uniform(0.3, 1.5)
        pixels = cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.1:
        pixels = _resized(pixels, rng)
    # Eight bits span a whole view, so a piece of one may have far fewer levels.
    white = min(np.ptp(pixels) / noise * between(rng, 1, 6), 255)
    pixels = cv2.normalize(pixels, pixels, 0, 1, cv2.NORM_MINMAX).clip(0, 1)
    if rng.random() < 0.2:
        pixels = cv2.pow(pixels, rng.lognormal(0, 0.35))
    if rng.random() < 0.5:
        qualities = _FINE_QUALITIES if fine else _COARSE_QUALITIES
        return replace(image, pixels=_exported(white * pixels, image.shape_at(1), qualities, rng))
    return replace(image, pixels=(pixels * 2 ** rng.uniform(9, 15.9) + 0.5).astype(np.uint16))


def _resized(pixels: Array, rng: Generator) -> Array:
    """Through another pixel size and back, so that places stay where they are."""
    methods = cv2.INTER_NEAREST_EXACT, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA
    size = np.array(pixels.shape[::-1])
    for to in np.rint(size * rng.uniform(0.7, 1.3)).astype(int), size:
        pixels = cv2.resize(pixels, tuple(to), interpolation=methods[rng.integers(len(methods))])
    return pixels


def _exported(
    pixels: Array, shape_mm: tuple[int, int], qualities: tuple[int, int], rng: Generator
) -> Array:
    """In eight bits, and perhaps with CLAHE, equalised, or as a JPEG."""
    levels: Array = cv2.convertScaleAbs(pixels)
    if rng.random() < 0.33:
        down, across = np.ceil(np.divide(shape_mm, rng.uniform(12, 36))).astype(int).tolist()
        limit = between(rng, 1, 4) if rng.random() < 0.6 else between(rng, 4, 40)
        levels = cv2.createCLAHE(limit, (across, down)).apply(levels)
    elif rng.random() < 0.2:
        levels = cv2.equalizeHist(levels)
    if rng.random() < 0.55:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(*qualities))]
        encoded = cv2.imencode(".jpg", levels, quality)[1]
        levels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))
    return levels


def _noise(shape: tuple[int, ...], rng: Generator) -> Array:
    """Noise that neighbouring pixels share a little, as behind a scintillator, or not at all."""
    white = rng.standard_normal(shape, np.float32)
    return cv2.GaussianBlur(white, (5, 5), rng.uniform(0.1, 0.7))


def _despeckled(film: Array) -> Array:
    """Film without its dust and stray specks, which shrunk would pass for fine calcifications."""
    smooth = cv2.medianBlur(film, 5)
    specks = film - smooth > 4.5 * cv2.blur(np.abs(film - smooth), (31, 31)) + 0.5
    return np.where(
        cv2.dilate(specks.view(np.uint8), np.ones((3, 3))), np.minimum(smooth, film), film
    )


def _square(pixels: Array, y: float, x: float, side: int) -> Array:
    """The square around (x, y), moved or cut to fit the image."""
    top, left = (
        max(min(int(centre - side / 2), length - side), 0)
        for centre, length in zip((y, x), pixels.shape, strict=True)
    )
    return pixels[top : top + side, left : left + side].astype(np.float32)
