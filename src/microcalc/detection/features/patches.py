"""The pixels around a candidate, as a network's input."""

import numpy as np

from microcalc.compiled import kernel, subkernel
from microcalc.detection.pixels.peaks import REACH_PX
from microcalc.records import Array

PATCH_VALUES = (2 * REACH_PX + 1) ** 2

_MIDDLE_WEIGHT, _CORNER_WEIGHT = 1009, 401
"""Of a patch's lean. They are primes, so that whole grey levels seldom add up to a tie."""
_UNIT_NOISES = 2.5


@subkernel
def write_patch(
    pixels: Array, x: int | np.int64, y: int | np.int64, noise: float, out: Array
) -> None:
    """Write the patch around (x, y), less its mean and over the noise, into the start of `out`.

    It is first turned and mirrored so that its centre leans right, and then down. The networks thus
    cannot tell a mirrored image from the original, and have an eighth as much to learn.
    """
    right = down = np.int64(0)
    for i in range(-1, 2):
        weight = _MIDDLE_WEIGHT if i == 0 else _CORNER_WEIGHT
        right += weight * (np.int64(pixels[y + i, x + 1]) - np.int64(pixels[y + i, x - 1]))
        down += weight * (np.int64(pixels[y + 1, x + i]) - np.int64(pixels[y - 1, x + i]))
        # The next ring settles the ties that whole grey levels leave.
        right += np.int64(pixels[y + i, x + 2]) - np.int64(pixels[y + i, x - 2])
        down += np.int64(pixels[y + 2, x + i]) - np.int64(pixels[y - 2, x + i])
    width = pixels.shape[1]
    across, along = 1 if right >= 0 else -1, width if down >= 0 else -width
    if abs(down) > abs(right):
        across, along = along, across

    flat, side = pixels.flat, 2 * REACH_PX + 1
    corner = y * width + x - REACH_PX * (across + along)
    for row in range(side):
        for column in range(side):
            out[row * side + column] = flat[np.uint64(corner + row * along + column * across)]
    total = np.float32(0)
    for i in range(PATCH_VALUES):
        total += out[i]
    mean, gain = total / np.float32(PATCH_VALUES), np.float32(1 / _UNIT_NOISES / noise)
    for i in range(PATCH_VALUES):
        value = (out[i] - mean) * gain
        # Linear in the noise, a square root far above it.
        out[i] = value / np.sqrt(np.float32(1) + abs(value))


@kernel
def write_patches(pixels: Array, xy: Array, noise: Array, out: Array) -> None:
    for i in range(len(xy)):
        # In the types that `refine` passes, so that it is compiled once.
        write_patch(pixels, np.int64(xy[i, 0]), np.int64(xy[i, 1]), np.float64(noise[i]), out[i])
