import numpy as np
import pytest

from microcalc.review.display import pyramid, tile


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_full_size_tiles_hold_the_very_pixels(dtype):
    pixels = np.random.default_rng(0).uniform(0, 255 if dtype == np.uint8 else 65535, (700, 1100))
    pixels = pixels.astype(dtype)
    assert (tile(pyramid(pixels)[0], 1, 1) == pixels[511:, 511:1025]).all()


def test_halving_odd_sides_moves_nothing():
    ramp = np.tile(np.arange(2051, dtype=np.float32), (1027, 1))
    levels = pyramid(ramp)
    assert max(levels[-1].shape) <= 512
    for n, level in enumerate(levels):
        centres = (np.arange(level.shape[1]) + 0.5) * 2**n - 0.5
        assert (level[-1, :-1] == centres[:-1]).all()
