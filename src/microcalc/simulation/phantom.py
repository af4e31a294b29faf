"""A drawn breast, for the demo and the tests."""

import cv2
import numpy as np
from numpy.random import Generator

from microcalc.records import Acquisition, Array, Circle, Mammogram
from microcalc.simulation.lobes import draw, lobes

_HEIGHT_MM, _WIDTH_MM = 180, 130
_SEMI_AXES_MM = 80, 105
_TEXTURE_MM = 0.4
_NOISE_AT_TENTH_MM = 22


def phantom(
    seed: int = 0, spacing_mm: float = 0.1, clusters: int = 2
) -> tuple[Mammogram, tuple[Circle, ...]]:
    """Draw a 12-bit craniocaudal view of 130 x 180 mm, with plain clusters in it.

    Args:
        seed: Chooses the tissue and the clusters, which are the same at every pixel size.
        spacing_mm: The pixel size in millimetres.
        clusters: How many to plant, up to 12.

    Returns:
        The image, and a circle around each cluster.

    Example:
        image, planted = phantom(seed=1, spacing_mm=0.2, clusters=3)
        len(planted)  # 3
    """
    rng = np.random.default_rng(seed)
    size = round(_WIDTH_MM / spacing_mm), round(_HEIGHT_MM / spacing_mm)
    pixels = cv2.resize(_breast(rng), size, interpolation=cv2.INTER_CUBIC)
    circles = []
    for site_mm in _sites_mm(rng)[:clusters]:
        count = rng.integers(9, 15)
        radii, angles = 3.5 * np.sqrt(rng.uniform(0, 1, count)), rng.uniform(0, 2 * np.pi, count)
        xy_mm = site_mm + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        (long, short), heights = rng.uniform(0.07, 0.15, (2, count)), rng.uniform(190, 320, count)
        blur_mm = float(np.hypot(0.4 * spacing_mm, 0.04))
        draw(pixels, lobes(xy_mm, long, short, angles, heights), spacing_mm, spacing_mm, blur_mm)
        circles.append(
            Circle(float(site_mm[0] / spacing_mm), float(site_mm[1] / spacing_mm), 4 / spacing_mm)
        )
    noise = rng.standard_normal(pixels.shape, np.float32) * (_NOISE_AT_TENTH_MM * 0.1 / spacing_mm)
    pixels = np.where(pixels > 100, pixels + noise, 0).clip(0, 4095).astype(np.uint16)
    return Mammogram(pixels, spacing_mm, Acquisition(side="L", view="CC")), tuple(circles)


def _breast(rng: Generator) -> Array:
    y, x = np.mgrid[0:_HEIGHT_MM:_TEXTURE_MM, 0:_WIDTH_MM:_TEXTURE_MM]
    radius = np.hypot((y - _HEIGHT_MM / 2) / _SEMI_AXES_MM[0], x / _SEMI_AXES_MM[1])
    thickness = np.clip(1 - radius**8, 0, 1) ** 0.5
    gland = np.exp(-(((y - _HEIGHT_MM / 2) / 45) ** 2) - ((x - 58) / 32) ** 2)
    dense = 1 / (1 + np.exp(-1.1 * _texture(y.shape, rng) - 5 * gland + 2.5))
    strands = np.exp(-((_texture(y.shape, rng, 1.9) / 0.12) ** 2))
    tissue = 1500 + 520 * dense + 45 * _texture(y.shape, rng) + 40 * strands
    breast: Array = (thickness * tissue).astype(np.float32)
    return breast


def _texture(shape: tuple[int, ...], rng: Generator, power: float = 1.5) -> Array:
    """Noise whose amplitude falls with frequency as breast tissue's does."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    spectrum = np.fft.rfft2(rng.standard_normal(shape)) / (frequency + 0.015) ** power
    texture = np.fft.irfft2(spectrum * np.exp(-((frequency / 0.3) ** 2)), shape)
    return np.asarray((texture - texture.mean()) / texture.std())


def _sites_mm(rng: Generator) -> Array:
    grid = [(x, y) for x in (20, 46, 72) for y in (51, 77, 103, 129)]
    return np.asarray(rng.permutation(grid) + rng.uniform(-2, 2, (len(grid), 2)))
