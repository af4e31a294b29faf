import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from microcalc.detection.prepare import prepare
from microcalc.simulation import Planting, phantom, plant, scanners
from microcalc.simulation.lobes import draw, lobes

TISSUE = prepare(phantom(0, 0.2, clusters=0)[0])


@given(st.floats(0.05, 0.3), st.floats(0.05, 0.3), st.floats(0, 3), st.floats(0.05, 0.15))
def test_blur_keeps_a_lobes_volume_and_place(long_mm, short_mm, angle, blur_mm):
    pixels = np.zeros((100, 100), np.float32)
    draw(pixels, lobes(np.array([[2.0, 3.0]]), long_mm, short_mm, angle, 7), 0.05, 0.04, blur_mm)
    volume = 7 * 2 * np.pi * np.hypot(long_mm, 0.1) * np.hypot(short_mm, 0.1)
    assert pixels.sum() * 0.05 * 0.04 == pytest.approx(volume, rel=0.01)
    assert np.unravel_index(pixels.argmax(), pixels.shape) == (60, 50)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_planting_brightens_the_tissue_where_it_says_and_nowhere_else(seed):
    only = Planting(clusters=3, strays=0, mimics=0, speckled_share=0)
    image, planted = plant(TISSUE, np.random.default_rng(seed), only)
    added = image.pixels - TISSUE.image.pixels
    assert len(planted) == 3
    assert added.min() >= 0
    changed = np.argwhere(added > 1)[:, ::-1]
    centres = np.vstack([item.xy_px for item in planted])
    assert np.linalg.norm(changed[:, None] - centres, axis=2).min(axis=1).max() < 25
    x, y = centres[(centres >= 0).all(axis=1)].round().astype(int).T
    assert added[y, x].min() > 0


def test_a_seed_decides_everything():
    def scene(seed):
        rng = np.random.default_rng(seed)
        image, _ = plant(prepare(scanners.as_digital(TISSUE, rng)), rng)
        return scanners.rescan(image, 10, rng).pixel_hash

    assert scene(1) == scene(1) != scene(2)
