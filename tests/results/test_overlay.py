from dataclasses import replace

import cv2
import imagecodecs
import numpy as np
import pytest

from microcalc import Calcification, Cluster, Findings, Mammogram, Other, drawing
from microcalc.results.overlay import draw_overlay
from microcalc.results.png import write_png


def cluster(points):
    """Its outline runs right through its spots."""
    spots = tuple(Calcification(x, y, 1, 0.4, 5) for x, y in points)
    return Cluster(*points[0], 0.9, 5, "grouped", tuple(points), spots)


def image(points, shape=(600, 400), spacing_mm=0.2, dtype=np.uint16):
    pixels = np.random.default_rng(0).integers(50, 60, shape).astype(dtype)
    pixels[:, np.arange(shape[1]) % 40 < 20] += 40  # Fibres, which the window has to span.
    for x, y in points:
        pixels[max(0, y - 1) : y + 2, max(0, x - 1) : x + 2] = 200
    return Mammogram(pixels, spacing_mm)


def coloured(picture):
    return np.ptp(picture, axis=2) > 40


@pytest.mark.parametrize("spacing_mm", [0.2, (0.2, 0.1)])
def test_nothing_is_drawn_over_a_calcification(spacing_mm):
    points = [(200, 300), (204, 300), (215, 310), (200, 330)]
    # The second cluster's outline crosses the first one's spots.
    crossing = [(206, 305), (206, 360), (250, 360)]
    mammogram = image(points + crossing, spacing_mm=spacing_mm)
    bare = draw_overlay(mammogram, Findings(()))
    marked = draw_overlay(mammogram, Findings((cluster(points), cluster(crossing))))
    spots = bare.min(axis=2) > 235
    spots[:80] = spots[-70:] = False
    assert spots.sum() > 20
    assert not coloured(bare).any()
    overview = marked[:, : bare.shape[1]]
    assert coloured(overview).any()
    assert not coloured(overview)[spots].any()


def test_the_enlarged_view_rings_the_spot_itself():
    picture = draw_overlay(image([(130, 470)]), Findings((cluster([(130, 470)]),)))
    enlarged = picture[80:480, -480:].astype(int)
    spot = np.argwhere(enlarged.min(axis=2) > 250)
    ring = np.argwhere(enlarged[..., 0] - enlarged[..., 2] > 60)
    assert len(spot) > 100
    assert spot.mean(axis=0) == pytest.approx(ring.mean(axis=0), abs=1.5)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("shape", [(41, 41), (41, 2900), (900, 700)])
def test_any_image_and_any_number_of_clusters_can_be_drawn(shape, dtype):
    corners = [(0, 0), (shape[1] - 1, shape[0] - 1)]
    clusters = tuple(cluster([corner]) for corner in corners * 10)
    picture = draw_overlay(image(corners, shape, dtype=dtype), Findings(clusters), "é" * 300)
    assert picture.dtype == np.uint8
    assert coloured(picture).any()


@pytest.mark.parametrize(("shape", "dtype"), [((5, 7), "u1"), ((5, 7), "u2"), ((5, 7, 3), "u1")])
def test_libpng_reads_our_png_files_exactly(shape, dtype, tmp_path):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)[1:, 2:]
    saved = write_png(pixels, tmp_path / "new" / "a.png").read_bytes()
    assert np.array_equal(imagecodecs.png_decode(saved), pixels)


def test_a_bent_vessel_is_drawn_as_it_is_in_a_colour_of_its_own():
    bend = (50, 100), (60, 100), (60, 490), (350, 490), (350, 500), (50, 500)
    findings = Findings((), others=(Other("artery", 55, 300, 100, bend),))
    picture = draw_overlay(image([]), findings).astype(int)
    pink = (picture[..., 2] - picture[..., 1] > 40) & (picture[..., 0] - picture[..., 1] > 40)
    y, x = (np.argwhere(pink) - (76, 20)).T / 1.7  # The margins, and 1020 rows for 600.
    assert (x.max(), y.max()) == pytest.approx((350, 500), abs=2)
    assert not ((x > 80) & (y < 480)).any()
    assert (y < 97).any()  # Its label.
    wire = replace(findings, others=(replace(findings.others[0], kind="foreign"),))
    assert (draw_overlay(image([]), wire) != picture).any()


def test_an_outlined_calcification_is_traced_and_left_uncovered():
    mammogram, ringed = image([(130, 470)]), cluster([(130, 470)])
    box = ((110.5, 465.5), (150.5, 465.5), (150.5, 474.5), (110.5, 474.5))
    traced = replace(ringed, calcifications=(replace(ringed.calcifications[0], outline=box),))
    picture = draw_overlay(mammogram, Findings((traced,)))
    line = (picture == drawing.CALCIFICATION[::-1]).all(axis=2)
    left, top, width, height = cv2.boundingRect(line.view(np.uint8))
    assert width / height == pytest.approx(40 / 9, rel=0.15)
    assert not np.ptp(
        picture[top + 3 : top + height - 3, left + 3 : left + width - 3], axis=2
    ).any()
