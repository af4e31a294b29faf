"""What other scanners would have made of an image."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from microcalc.detection.prepare import Tissue
from microcalc.records import Array, Mammogram

_VIEW_PX = 900


def as_digital(tissue: Tissue, rng: Generator) -> Mammogram:
    """A piece of film, shrunk and given the pixels and quantum noise of a digital detector.

    Tissue looks much the same at every scale, so shrinking it supplies the fine structure that a
    detector resolves and that film at 0.2 mm lacks.
    """
    spacing_mm, shrunk_mm = rng.uniform(0.05, 0.11), rng.uniform(0.1, 0.2)
    zoom = shrunk_mm / spacing_mm
    piece = crop(tissue, round(_VIEW_PX / zoom), rng)
    pixels = cv2.resize(piece, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    # White noise of this deviation would, at 0.2 mm, be about as strong as the film's own.
    equal = float(np.median(tissue.noise[tissue.cells > 0])) * shrunk_mm / spacing_mm
    return Mammogram(pixels + _noise(pixels.shape, rng) * equal * rng.uniform(0.3, 1.5), spacing_mm)


def crop(tissue: Tissue, side_px: int, rng: Generator) -> Array:
    """A square of working pixels around some tissue, or as much of one as there is."""
    cell = rng.choice(np.argwhere(tissue.cells))
    centre = (cell + 0.5) * tissue.pixels.shape / tissue.cells.shape
    top, left = np.clip(centre - side_px / 2, 0, np.maximum(np.subtract(tissue.pixels.shape, side_px), 0)).astype(int)
    return tissue.pixels[top : top + side_px, left : left + side_px].astype(np.float32)


def rescan(image: Mammogram, noise: float, rng: Generator) -> Mammogram:
    """The image with a random blur, noise, sharpening, tone curve, gain and compression.

    `noise` is the image's own, in its grey levels. Each change is often left out, as it is in life.
    """
    pixels = image.pixels.astype(np.float32)
    if rng.random() < 0.25:
        pixels = cv2.GaussianBlur(pixels, (5, 5), rng.uniform(0.35, 0.75))
    if rng.random() < 0.25:
        pixels += _noise(pixels.shape, rng) * (noise * rng.uniform(0.2, 0.9))
    if rng.random() < 0.25:
        soft = cv2.GaussianBlur(pixels, None, rng.uniform(0.15, 0.6) / image.spacing.x_mm)
        amount = rng.uniform(0.3, 1.5)
        pixels = cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0)
    darkest, brightest = cv2.minMaxLoc(pixels)[:2]
    pixels = (pixels - darkest) / (brightest - darkest)
    if rng.random() < 0.3:
        pixels = cv2.pow(pixels, rng.lognormal(0, 0.35))
    if rng.random() < 0.15:
        eight_bit = cv2.convertScaleAbs(pixels, alpha=255)
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(85, 100))]
        stored = cv2.imdecode(cv2.imencode(".jpg", eight_bit, quality)[1], cv2.IMREAD_UNCHANGED)
        return replace(image, pixels=np.asarray(stored))
    return replace(image, pixels=(pixels * 2 ** rng.uniform(9, 15.9) + 0.5).astype(np.uint16))


def _noise(shape: tuple[int, ...], rng: Generator) -> Array:
    """Noise that neighbouring pixels share a little, as behind a scintillator, or not at all."""
    white = rng.standard_normal(shape, np.float32)
    return cv2.GaussianBlur(white, (5, 5), rng.uniform(0.1, 0.7))
