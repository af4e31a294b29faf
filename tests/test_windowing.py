import numpy as np
import pytest

from microcalc.windowing import grey_window, shades


@pytest.mark.parametrize(("air", "noise"), [(0, 0), (10, 3), (4095, 0)])
def test_the_window_fits_the_tissue_whatever_surrounds_it(air, noise):
    rng = np.random.default_rng(0)
    pixels = rng.normal(air, noise, (900, 700))
    pixels[100:800, :300] = rng.uniform(2400, 2900, (700, 300))
    pixels[20:80, 500:650] = 4000  # A label.
    black, white = grey_window(pixels)
    assert 2200 < black < 2420
    assert 2900 < white < 3100


def test_a_flat_image_still_has_a_window():
    black, white = grey_window(np.full((90, 90), 7, np.uint8))
    assert black < white


def test_a_speck_keeps_its_shape_and_a_wire_does_not_blacken_the_tissue():
    pixels = np.random.default_rng(0).normal(1000, 10, (100, 100))
    pixels[50, 50:52] = 1040, 1050
    assert shades(pixels)[50, 50] < shades(pixels)[50, 51]
    pixels[20:23] += 3000
    assert shades(pixels)[30:].std() > 10
