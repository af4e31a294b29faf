"""Stage 1: make every scanner's image alike, by finding the breast, its pixel size and noise."""

from dataclasses import dataclass

import numpy as np

from microcalc.detection.breast import find_breast
from microcalc.detection.noise import local_noise
from microcalc.detection.resampling import resample
from microcalc.records import Array, Mammogram

WORKING_MM = 0.2

# The breast's grey levels take half of 16 bits, which leaves room for spots above them.
_WORKING_RANGE = 2**15
_FOOTROOM = 2**12


@dataclass(frozen=True)
class Tissue:
    """The breast's box at the working pixel size, and a coarse grid of cells over it."""

    image: Mammogram
    pixels: Array
    corner_px: tuple[int, int]
    """The (x, y) of the stored pixel at which the box starts."""
    step_px: tuple[float, float]
    """The width and height of a working pixel in stored pixels."""
    gain: float
    """Working grey levels to one stored grey level."""
    cells: Array
    noise: Array
    surroundings: Array

    @property
    def typical_noise(self) -> float:
        """In the stored image's grey levels."""
        return float(np.median(self.noise[self.cells > 0])) / self.gain

    def to_stored(self, xy: Array) -> Array:
        """Rows of (x, y) in working pixels, as pixels of the stored image."""
        stored: Array = (xy + 0.5) * self.step_px + self.corner_px - 0.5
        return stored

    def to_working(self, xy: Array) -> Array:
        working: Array = (xy + 0.5 - self.corner_px) / self.step_px - 0.5
        return working

    def cell_of(self, xy: Array) -> Array:
        """The flat index of the cell under each (x, y) in working pixels."""
        (height, width), (rows, columns) = self.pixels.shape, self.cells.shape
        column = ((xy[:, 0] + 0.5) * (columns / width)).astype(np.intp)
        return ((xy[:, 1] + 0.5) * (rows / height)).astype(np.intp) * int(columns) + column

    def noise_at(self, xy: Array) -> Array:
        return self.noise.take(self.cell_of(xy))

    def surroundings_at(self, xy: Array) -> Array:
        return self.surroundings.reshape(self.cells.size, -1).take(self.cell_of(xy), axis=0)


def prepare(image: Mammogram) -> Tissue:
    breast = find_breast(image)
    box = image.pixels[breast.rows, breast.columns]
    height, width = (
        round(n * mm / WORKING_MM) for n, mm in zip(box.shape, image.spacing, strict=True)
    )
    corner_px = breast.columns.start, breast.rows.start
    step_px = box.shape[1] / width, box.shape[0] / height
    if box.shape == (height, width) and box.dtype.kind == "u":
        gain, pixels = 1.0, box.astype(np.uint16)
    else:
        gain = _WORKING_RANGE / (breast.brightest - breast.darkest)
        offset, pixels = _FOOTROOM - gain * breast.darkest, np.empty((height, width), np.uint16)
        resample(image.pixels, *map(float, corner_px), *step_px, gain, offset, pixels)
    noise, surroundings = local_noise(pixels, breast.cells)
    return Tissue(image, pixels, corner_px, step_px, gain, breast.cells, noise, surroundings)
