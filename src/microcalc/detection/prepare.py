"""Stage 1: make every scanner's image alike, by finding the breast, its pixel size and noise."""

from dataclasses import dataclass

import numpy as np

from microcalc.detection.breast.mask import find_breast
from microcalc.detection.pixels.noise import local_noise
from microcalc.detection.pixels.resampling import interpolate, resample
from microcalc.records import Array, Mammogram

WORKING_MM = 0.2

COARSEST_WITH_DETAIL_MM = 0.14
# The breast's grey levels take half of 16 bits, which leaves room for spots above them.
_WORKING_RANGE = 2**15
_FOOTROOM = 2**12


@dataclass(frozen=True)
class Tissue:
    """The breast's box at the working pixel size, and a coarse grid of cells over it."""

    image: Mammogram
    pixels: Array
    corner_px: tuple[float, float]
    """How far the box lies from the left and the top of the image, in stored pixels."""
    step_px: tuple[float, float]
    """The width and height of a working pixel in stored pixels."""
    gain: float
    """Working grey levels to one stored grey level."""
    offset: float
    """The working grey level of a stored 0."""
    air: float
    """The working grey level at or below which a pixel is not tissue."""
    cells: Array
    noise: Array
    surroundings: Array

    @property
    def has_detail(self) -> bool:
        """Whether the stored pixels resolve clearly more than the working ones."""
        return max(self.image.spacing) <= COARSEST_WITH_DETAIL_MM

    @property
    def typical_noise(self) -> float:
        """In the stored image's grey levels."""
        return float(np.median(self.noise[self.cells > 0])) / self.gain

    @property
    def cell_centres(self) -> Array:
        """The (x, y) of every cell of tissue, in working pixels."""
        cell_px = np.divide(self.pixels.shape, self.cells.shape)
        return np.asarray((np.argwhere(self.cells) + 0.5) * cell_px - 0.5)[:, ::-1]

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
        cell: Array = ((xy[:, 1] + 0.5) * (rows / height)).astype(np.intp) * columns + column
        return cell

    def holds(self, stored_xy: Array) -> Array:
        """Whether each (x, y) of the stored image lies on a cell of tissue."""
        xy = self.to_working(stored_xy)
        in_box = ((xy > -0.5) & (xy + 0.5 < self.pixels.shape[::-1])).all(axis=1)
        held: Array = in_box & (self.cells.take(self.cell_of(xy), mode="clip") > 0)
        return held

    def noise_at(self, xy: Array) -> Array:
        return self._at(xy, self.noise[..., None])[:, 0]

    def surroundings_at(self, xy: Array) -> Array:
        return self._at(xy, self.surroundings)

    def _at(self, xy: Array, grid: Array) -> Array:
        return interpolate(grid, np.ascontiguousarray(xy, float), *self.pixels.shape)


def prepare(image: Mammogram) -> Tissue:
    """Find the breast, resample it to 0.2 mm, and measure its noise.

    Args:
        image: The image, as `microcalc.read` returns it.

    Example:
        prepare(microcalc.read("scan.dcm")).pixels.shape
    """
    breast = find_breast(image)
    # The working grid spans the whole image, so it stays put if the mask changes a little.
    stored, shape = image.pixels, image.shape_at(WORKING_MM)
    rows, columns = breast.box(*shape)
    step_px = stored.shape[1] / shape[1], stored.shape[0] / shape[0]
    corner_px = columns.start * step_px[0], rows.start * step_px[1]
    if stored.shape == shape and stored.dtype.kind == "u":
        gain, offset, pixels = 1.0, 0.0, stored[rows, columns].astype(np.uint16)
    else:
        gain = _WORKING_RANGE / (breast.brightest - breast.darkest)
        offset = _FOOTROOM - gain * breast.darkest
        pixels = np.empty((rows.stop - rows.start, columns.stop - columns.start), np.uint16)
        resample(stored, *corner_px, *step_px, gain, offset, pixels)
    air, cells = gain * breast.air + offset, breast.cells
    noise, surroundings = local_noise(pixels, cells)
    return Tissue(
        image=image,
        pixels=pixels,
        corner_px=corner_px,
        step_px=step_px,
        gain=gain,
        offset=offset,
        air=air,
        cells=cells,
        noise=noise,
        surroundings=surroundings,
    )
