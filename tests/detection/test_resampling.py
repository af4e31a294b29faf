import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from microcalc.detection.pixels.resampling import resample

sides = st.integers(4, 60)


@given(sides, sides, st.floats(1, 4), st.floats(1, 4))
def test_means_are_opencvs(height, width, factor_y, factor_x):
    shape = round(height * factor_y), round(width * factor_x)
    pixels = np.random.default_rng(0).integers(0, 4096, shape, np.uint16)
    out = np.empty((height, width), np.uint16)
    resample(pixels, 0.0, 0.0, shape[1] / width, shape[0] / height, 4.0, 100.0, out)
    means = cv2.resize(np.float32(pixels), (width, height), interpolation=cv2.INTER_AREA)
    assert np.abs(out - (4 * means + 100)).max() < 0.002 * 4 * 4096


def test_a_window_may_start_between_pixels_and_overhang_the_edge():
    pixels, out = np.uint16([[10, 20, 40]]), np.empty((1, 4), np.uint16)
    resample(pixels, -0.5, -3.0, 1.0, 1.0, 1.0, 0.0, out)
    assert out.tolist() == [[10, 15, 30, 40]]


def test_levels_beyond_16_bits_saturate():
    pixels, out = np.uint16([[0, 60000]]), np.empty((1, 2), np.uint16)
    resample(pixels, 0.0, 0.0, 1.0, 1.0, 2.0, -5.0, out)
    assert out.tolist() == [[0, 65535]]
