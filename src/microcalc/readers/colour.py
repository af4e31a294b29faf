"""Grey images that were stored in colour, told from colour photographs."""

import numpy as np

from microcalc.errors import Refusal
from microcalc.records import Array

# Compression leaves grey with a faint tint; an annotation is vivid, but small.
_FAINT_TINT = 0.06
_MAX_COLOURED_SHARE = 0.05


def to_grey(samples: Array) -> Array:
    """Drop any alpha channel, and paint over coloured annotations, whose dots look like spots."""
    if samples.shape[2] < 3:
        return np.ascontiguousarray(samples[..., 0])
    if samples.dtype not in (np.uint8, np.uint16):
        samples = samples.astype(np.float32)
    red, green, blue = (samples[..., channel] for channel in range(3))
    if np.array_equal(red, green) and np.array_equal(green, blue):
        return np.ascontiguousarray(green)

    import cv2

    brightest = np.maximum(np.maximum(red, green), blue)
    coloured = brightest - np.minimum(np.minimum(red, green), blue) > _FAINT_TINT * brightest.max()
    if coloured.mean() > _MAX_COLOURED_SHARE:
        raise Refusal(
            "a colour photograph or figure, not a mammogram; if it is one, save it as grey"
        )
    grey = cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY)
    with_fringe = cv2.dilate(coloured.view(np.uint8), np.ones((3, 3), np.uint8))
    return cv2.inpaint(grey, with_fringe, 2, cv2.INPAINT_NS)
