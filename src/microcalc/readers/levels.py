"""From stored samples to grey levels in which denser tissue is brighter.

Sign, polarity, padding and the logarithm of raw images are decided here for every format. Nothing
is windowed or clipped, and 8- and 16-bit samples are changed in place or not at all.
"""

from dataclasses import dataclass

import numpy as np

from microcalc.readers.colour import to_grey
from microcalc.records import Array

# The widest ratio of exposures that 16 bits can hold then just fills 16 bits.
_WHITE = 2**16 - 1
_LEVELS_PER_E_FOLD = _WHITE / np.log(_WHITE + 1)

_SAMPLE_STEP_PX = 8
_LIKE_AIR = 0.25
"""Padding passes for air if it lies no further below the image than this share of its range."""
_FEW_PIXELS = 0.01


@dataclass(frozen=True)
class Encoding:
    """What a file says its samples mean."""

    bits: int | None = None
    """The bits in use, where that is fewer than the type holds."""
    inverted: bool = False
    """Denser tissue has lower samples."""
    padding: tuple[float, float] | None = None
    """The lowest and highest of the samples that are no part of the image."""
    unexposed: float | None = None
    """Set if samples are linear in exposure: the one for none, unless that is the highest."""


def to_levels(samples: Array, encoding: Encoding) -> Array:
    if samples.ndim == 3:
        samples = to_grey(samples)
    signed = samples.dtype.kind == "i"
    if samples.dtype.kind in "iu" and samples.itemsize <= 2:
        top = 2 ** (encoding.bits or 8 * samples.itemsize) - 1
        shift = (top + 1) // 2 * signed
        levels = samples.view(f"u{samples.itemsize}")
        # Flipping the sign bit shifts signed samples up; flipping every bit inverts them.
        if flip := shift ^ (top * encoding.inverted):
            levels ^= flip
        if signed:
            levels &= top
    else:
        levels = samples.astype(np.float32)
        top, shift = levels.max(), 0
        if encoding.inverted:
            np.subtract(top, levels, out=levels)

    def level_of(sample: float) -> float:
        return float(top - (sample + shift) if encoding.inverted else sample + shift)

    if encoding.padding:
        _darken_padding(levels, *sorted(map(level_of, encoding.padding)))
    if encoding.unexposed is not None:
        return _attenuation(levels, level_of(encoding.unexposed) if encoding.inverted else top)
    return levels


def _darken_padding(levels: Array, low: float, high: float) -> None:
    """Give padding the darkest level of the image proper, so that it passes for air."""
    sample = levels[::_SAMPLE_STEP_PX, ::_SAMPLE_STEP_PX]
    proper = sample[(sample < low) | (sample > high)]
    if proper.size == 0:
        return
    darkest, brightest = float(proper.min()), float(proper.max())
    # Most padding is as dark as air already, and then the image needs no pass at all.
    if darkest - _LIKE_AIR * (brightest - darkest) <= low <= high < darkest:
        return
    padded = (levels >= low) & (levels <= high)
    # Padding surrounds an image. A few bright pixels within it may be saturated calcifications.
    at_edge = padded[[0, -1]].any() or padded[:, [0, -1]].any()
    if at_edge or low <= darkest or proper.size < (1 - _FEW_PIXELS) * sample.size:
        levels[padded] = darkest


def _attenuation(levels: Array, unexposed: float) -> Array:
    """Take the negative logarithm of exposure, which grows with the tissue in the beam."""
    if levels.max() >= unexposed:
        _fill_unexposed(levels, unexposed)
    whole = levels.dtype.kind == "u"
    exposure = np.maximum(unexposed - (np.arange(levels.max() + 1.0) if whole else levels), 1e-9)
    attenuation: Array = np.log(exposure.max() / exposure)
    if not whole:
        return attenuation
    table: Array = np.rint(attenuation * _LEVELS_PER_E_FOLD).clip(max=_WHITE).astype(np.uint16)
    levels = levels.astype(np.uint16, copy=False)
    for rows in np.array_split(levels, len(levels) // 16 + 1):  # Few enough to stay in the cache.
        table.take(rows, out=rows, mode="clip")
    return levels


def _fill_unexposed(levels: Array, unexposed: float) -> None:
    """No exposure has no logarithm, and would outshine any calcification.

    A dead pixel takes its neighbours' level, and a shielded area that of air.
    """
    import cv2

    np.copyto(levels, cv2.medianBlur(levels, 3), where=levels >= unexposed)
    levels[levels >= unexposed] = levels.min()
