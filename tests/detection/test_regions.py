"""Measuring the regions that a user names, and searching the whole breast."""

import runpy
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from microcalc import Circle, MicrocalcError, detect, measure, read
from microcalc.simulation import phantom
from microcalc.simulation.lobes import draw, lobes

PIXEL_MM = 0.1
CLUSTER_MM = [(40, 90), (42, 90.4), (44, 90), (41, 92), (43, 92.5), (42, 88), (40.5, 88.3)]
SINGLES_MM = [(15, 50), (20, 130), (64, 64), (70, 110), (30, 64)]
AROUND, EMPTY = Circle(420, 900, 50), Circle(200, 900, 50)


@cache
def breast():
    image, _ = phantom(2, PIXEL_MM, clusters=0)
    pixels, xy_mm = image.pixels.astype(np.float32), np.array(CLUSTER_MM + SINGLES_MM, float)
    draw(pixels, lobes(xy_mm, 0.1, 0.1, 0, 260), *image.spacing, 0.08)
    return replace(image, pixels=pixels)


def assert_at(calcifications, xy_mm, false=0):
    found_mm = np.array([(each.x_px, each.y_px) for each in calcifications]) * PIXEL_MM
    assert 0 <= len(found_mm) - len(xy_mm) <= false
    assert np.linalg.norm(found_mm[:, None] - xy_mm, axis=2).min(axis=0).max() < 0.2


def test_each_region_gets_its_cluster_in_order_whatever_it_holds():
    findings = measure(breast(), [EMPTY, AROUND, Circle(640, 640, 20), Circle(1100, 20, 0)])
    empty, cluster, single, air = findings.clusters
    assert [each.region for each in findings.clusters] == [1, 2, 3, 4]
    assert_at(cluster.calcifications, CLUSTER_MM)
    assert_at(single.calcifications, [(64, 64)])
    (marked,) = detect(breast()).clusters
    assert (cluster.score, cluster.size_mm) == pytest.approx((marked.score, marked.size_mm), 0.02)
    assert (empty.x_px, empty.y_px, empty.size_mm, empty.calcifications) == (200, 900, 0, ())
    assert (air.score, air.calcifications) == (0, ())
    assert findings.mask().max() == 8


def test_a_circle_an_outline_and_a_mask_give_the_same_even_though_they_overlap():
    mask = cv2.circle(np.zeros(breast().shape, np.uint8), (420, 900), 50, 255, cv2.FILLED)
    square = [(370, 850), (470, 850), (470, 950), (370, 950)]
    first, *rest = measure(breast(), [AROUND, square, np.array(square), mask, mask > 0]).clusters
    assert [replace(each, region=1) for each in rest] == [first] * 4


def test_only_what_lies_within_a_region_counts():
    (half,) = measure(breast(), [[(370, 850), (415, 850), (415, 950), (370, 950)]]).clusters
    assert_at(half.calcifications, [xy for xy in CLUSTER_MM if xy[0] < 41.5])


@pytest.mark.parametrize(
    ("region", "cause"),
    [
        (Circle(5000, 10, 20), r"\(5000, 10\) lies outside the image"),
        (Circle(np.nan, 10, 20), "outside the image"),
        (Circle(10, 10, -1), "radius_px must be 0 or more"),
        ([(-90, 0), (-50, 0), (-50, 40)], "outside the image"),
        ((420, 900, 50), "give a Circle"),
        (np.ones((50, 50), bool), "must have the image's shape"),
    ],
)
def test_a_wrong_region_is_an_error_that_names_it(region, cause):
    with pytest.raises(MicrocalcError, match=f"region 2: .*{cause}"):
        measure(breast(), [AROUND, region])


def test_an_empty_mask_is_an_error_and_not_an_empty_cluster():
    with pytest.raises(MicrocalcError, match="the mask is empty"):
        measure(breast(), [np.zeros(breast().shape, bool)])


def test_the_search_of_the_whole_breast_adds_the_single_ones_and_changes_no_cluster():
    plain, whole = detect(breast()), detect(breast(), all_calcifications=True)
    assert (whole.proposals, whole.others, plain.scattered) == (plain.proposals, plain.others, ())
    assert_at(whole.scattered, SINGLES_MM, false=2)
    assert whole.calcifications == plain.calcifications + whole.scattered
    mask = whole.mask()
    labels = [mask[round(each.y_px), round(each.x_px)] for each in whole.calcifications]
    assert labels == list(range(1, mask.max() + 1))
    assert_at(replace(whole, min_score=1).scattered, CLUSTER_MM + SINGLES_MM, false=2)


def test_a_model_without_a_map_of_calcifications_takes_them_from_its_spots():
    assert len(measure(breast(), [AROUND], "paper").calcifications) >= 5
    found = detect(breast(), "paper", all_calcifications=True).mask()
    assert all(found[round(y / PIXEL_MM), round(x / PIXEL_MM)] for x, y in SINGLES_MM)


@pytest.mark.parametrize("name", ["digital/kau-11.jpg", "look-only/arteries.png"])
def test_no_pixel_of_a_real_artery_is_a_calcification_too(shared, name):
    findings = detect(read(shared / "data" / name, 0.085), min_score=0, all_calcifications=True)
    arteries = findings.artery_mask()
    assert arteries.any()
    assert not findings.mask()[arteries].any()


@pytest.fixture(scope="module")
def moved(shared):
    """For real marks under a shift or a mirror: whether the count moves, the size, and is alone."""
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/measurements.py"))
    return benchmark["moved"](benchmark["marked"])


@pytest.mark.xfail(strict=True, reason="8 % of the counts and 14 % of the sizes move")
def test_few_figures_of_real_marks_move_by_a_fifth(moved):
    assert moved[:, :2].mean(axis=0).max() <= 0.06
