"""Every shape can be drawn, lies where it says, and is as bright as it was asked to be."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from microcalc.simulation import benign, clusters, foreign
from microcalc.simulation.distributions import DISTRIBUTIONS
from microcalc.simulation.sketch import Sketch

MIMICS = [benign.artery, *benign.COARSE, *benign.TISSUE, *foreign.FOREIGN]
SITE_MM, SHAPE = np.array([60.0, 60.0]), (1200, 1200)


def shown(sketch, spacing_mm=(0.1, 0.1), blur_mm=0.1, site_mm=SITE_MM, shape=SHAPE):
    pixels = np.zeros(shape, np.float32)
    part, layer = sketch.imaged(np.asarray(site_mm), np.array(spacing_mm), blur_mm, shape)
    pixels[part] = layer
    return pixels


def assert_on_its_discs(sketch):
    pixels, near = shown(sketch), np.zeros(SHAPE, np.uint8)
    for xy_mm, radius_mm in zip(sketch.xy_mm + SITE_MM, sketch.radii_mm, strict=True):
        cv2.circle(near, np.rint(10 * xy_mm).astype(int), round(15 * radius_mm + 8), 1, cv2.FILLED)
    assert pixels.min() >= 0
    assert pixels[near > 0].sum() > 0.9 * pixels.sum() > 0


@pytest.mark.parametrize("shape", clusters.SHAPES)
@settings(max_examples=12)
@given(st.sampled_from(list(DISTRIBUTIONS)), st.integers(0, 10**6))
def test_a_cluster_lies_on_its_discs(shape, distribution, seed):
    assert_on_its_discs(shape(np.random.default_rng(seed), distribution, 0.085, 5))


@pytest.mark.parametrize("shape", MIMICS)
@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_a_mimic_lies_on_its_discs(shape, seed):
    assert_on_its_discs(shape(np.random.default_rng(seed)))


@given(st.floats(0.15, 1.5), st.floats(0.04, 0.2), st.floats(0.04, 0.2))
def test_a_ball_keeps_its_volume_and_place_at_any_pixel_size(radius_mm, x_mm, y_mm):
    sketch = Sketch(np.array([[1.0, -2.0]]), radius_mm).with_beads(3)
    pixels = shown(sketch, (x_mm, y_mm), 0.12, (5, 6), (200, 250))
    moments = cv2.moments(pixels)
    assert moments["m00"] * x_mm * y_mm == pytest.approx(2 * np.pi * radius_mm**2, rel=0.2)
    assert moments["m10"] / moments["m00"] * x_mm == pytest.approx(6, abs=0.02)
    assert moments["m01"] / moments["m00"] * y_mm == pytest.approx(4, abs=0.02)


@given(st.floats(0.05, 1), st.floats(1, 50))
def test_a_contrast_is_the_height_that_film_shows(radius_mm, height):
    sketch = Sketch(np.zeros((1, 2)), radius_mm).with_beads().at_contrast(height)
    assert shown(sketch).max() == pytest.approx(height, rel=0.12)


@pytest.mark.parametrize("site_mm", [(-50, 5), (0, 0), (11.9, 500)])
def test_what_falls_outside_the_image_is_cut_off(site_mm):
    sketch = Sketch(np.zeros((1, 2)), 1).with_beads()
    assert shown(sketch, site_mm=site_mm, shape=(120, 120)).any() == (site_mm == (0, 0))
