"""Plant something, and see that it is found, measured and named."""

import math
import subprocess
import sys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from microcalc import Mammogram, Refusal, detect, load_model, read, trace
from microcalc.detection import breast_mask, explain
from microcalc.models.settings import Segmentation
from microcalc.records import Acquisition
from microcalc.simulation import phantom
from microcalc.simulation.lobes import draw, lobes

breast = cache(phantom)


def nearest(clusters, x_px, y_px):
    return min(clusters, key=lambda c: math.dist((c.x_px, c.y_px), (x_px, y_px)))


def assert_found(image, circles, clusters):
    for circle in circles:
        mark = nearest(clusters, circle.x_px, circle.y_px)
        apart_px = math.dist((mark.x_px, mark.y_px), (circle.x_px, circle.y_px))
        assert apart_px * image.spacing.x_mm < 4


def with_lobes(image, rows):
    pixels = image.pixels.astype(np.float32)
    draw(pixels, rows, *image.spacing, 0.08)
    return replace(image, pixels=pixels)


def with_specks(image, xy_mm, height=260):
    return with_lobes(image, lobes(np.array(xy_mm, float), 0.1, 0.1, 0, height))


@pytest.mark.parametrize("spacing_mm", [0.05, 0.07, 0.1, 0.15, 0.2, 0.25])
def test_the_planted_clusters_and_nothing_else_at_any_pixel_size(spacing_mm):
    image, circles = phantom(1, spacing_mm)
    clusters = detect(image).clusters
    assert len(clusters) == len(circles)
    assert_found(image, circles, clusters)


def test_there_is_no_cap_on_clusters():
    image, circles = breast(0, 0.2, 12)
    assert_found(image, circles, detect(image).clusters)


def test_the_paper_model_ranks_the_planted_clusters_first():
    image, circles = breast(0, 0.2)
    assert_found(image, circles, detect(image, "paper").proposals[:2])


def test_a_map_can_take_the_place_of_k_means():
    image, circles = breast(0, 0.2)
    model = load_model()
    grid = model.stages.segmentation.grid
    stages = model.stages.model_copy(update={"segmentation": Segmentation(method="som", grid=grid)})
    assert_found(image, circles, detect(image, replace(model, stages=stages)).clusters)


@pytest.mark.parametrize("spacing_mm", [0.07, 0.2])
def test_each_calcification_is_placed_and_the_cluster_measured(spacing_mm):
    xy_mm = np.array([(40, 90), (43, 90.4), (46, 90), (41.4, 93), (44.6, 93), (43, 87)])
    (cluster,) = detect(with_specks(breast(2, spacing_mm, 0)[0], xy_mm)).clusters
    found_px = np.array([(spot.x_px, spot.y_px) for spot in cluster.calcifications])
    apart_mm = np.linalg.norm(found_px[:, None] * spacing_mm - xy_mm, axis=2)
    assert apart_mm.min(axis=0).max() < 0.2
    assert cluster.size_mm == pytest.approx(6.3, abs=1.5)
    assert all(0.2 < spot.size_mm < 0.9 for spot in cluster.calcifications)
    outline = np.float32(cluster.outline)
    assert min(cv2.pointPolygonTest(outline, xy, True) for xy in found_px) * spacing_mm > 1.4


@pytest.mark.parametrize(
    ("extent", "width_mm", "height_mm", "count"),
    [
        ("grouped", 6, 6, 10),
        pytest.param(
            *("linear", 16, 1, 16),
            marks=pytest.mark.xfail(
                strict=True, reason="3 of 5 such rows score 0.57 to 0.74, and are called arteries"
            ),
        ),
        ("regional", 22, 22, 110),
        ("diffuse", 50, 60, 700),
    ],
)
def test_a_spread_of_calcifications_is_one_finding_named_by_its_geometry(
    extent, width_mm, height_mm, count
):
    xy_mm = np.random.default_rng(0).uniform(-0.5, 0.5, (count, 2)) * (width_mm, height_mm)
    (cluster,) = detect(with_specks(breast(2, 0.2, 0)[0], xy_mm + np.array([45, 90]))).clusters
    assert cluster.extent == extent


def test_a_cluster_at_the_chest_wall_is_found():
    xy_mm = np.random.default_rng(1).uniform(0, 1, (9, 2)) * (3, 6) + (1.5, 90)
    image = with_specks(breast(2, 0.2, 0)[0], xy_mm)
    padded = replace(image, pixels=np.pad(image.pixels, 57))
    assert len(detect(image).clusters) == len(detect(padded).clusters) == 1


def test_bright_clutter_does_not_hide_a_cluster():
    image, circles = breast(0, 0.2)
    pixels = image.pixels.copy()
    pixels[380:520:4, 330:470] = 4095
    assert_found(image, circles, detect(replace(image, pixels=pixels)).clusters)


@settings(max_examples=10)
@given(st.floats(1e-3, 1e3), st.floats(-10, 10))
def test_gain_and_offset_change_nothing(gain, offset):
    image, _ = breast(0, 0.2)
    changed = replace(image, pixels=(image.pixels + 1000 * offset) * gain)
    for before, after in zip(detect(image).clusters, detect(changed).clusters, strict=True):
        assert after.score == pytest.approx(before.score, abs=0.02)


@given(st.integers(150, 700), st.integers(0, 500), st.integers(40, 200), st.integers(40, 200))
def test_any_crop_is_analysed_or_refused(top, left, height, width):
    pixels = breast(0, 0.2, 12)[0].pixels[top : top + height, left : left + width]
    try:
        proposals = detect(Mammogram(pixels, 0.2)).proposals
    except Refusal:
        assert (pixels == 0).any()
    else:
        for cluster in proposals:
            assert 0 < cluster.score < 1
            assert 0 <= cluster.x_px < pixels.shape[1]
            assert 0 <= cluster.y_px < pixels.shape[0]


def test_the_mask_keeps_the_breast_and_leaves_the_air():
    image, _ = breast(0, 0.2)
    mask = breast_mask(image)
    deep = cv2.erode(np.uint8(image.pixels > 0), np.ones((45, 45))) > 0
    assert mask[deep].all()
    assert (image.pixels[mask] == 0).mean() < 0.001


def test_smooth_dark_fat_is_not_taken_for_air():
    image, _ = breast(0, 0.2)
    y, x = np.indices(image.pixels.shape)
    gland = np.hypot(y - 450, x - 200) < 150
    pixels = np.where(gland, image.pixels, 400 + image.pixels // 40) * (image.pixels > 0)
    assert breast_mask(replace(image, pixels=pixels))[breast_mask(image)].mean() > 0.99


def test_a_white_margin_is_not_tissue():
    image, circles = breast(0, 0.2)
    framed = replace(image, pixels=np.pad(image.pixels, ((0, 50), (0, 50)), constant_values=4095))
    assert not breast_mask(framed)[:, 600:].any()
    assert len(detect(framed).clusters) == len(circles)


def test_every_piece_of_a_specimen_is_searched():
    image, (circle, _) = breast(0, 0.2)
    x, y = round(circle.x_px), round(circle.y_px)
    pixels = np.random.default_rng(0).normal(300, 8, (470, 470))
    pixels[30:210, 30:230] = breast(1, 0.2, 0)[0].pixels[400:580, 20:220]
    pixels[320:370, 320:370] = image.pixels[y - 25 : y + 25, x - 25 : x + 25]
    (cluster,) = detect(Mammogram(pixels, 0.2, Acquisition(kind="specimen"))).clusters
    assert math.dist((cluster.x_px, cluster.y_px), (345, 345)) < 20


@pytest.mark.parametrize("min_score", [80, -1, math.nan])
def test_an_impossible_threshold_is_an_error_and_not_no_findings(min_score):
    with pytest.raises(ValueError, match="from 0 to 1"):
        detect(breast(0, 0.2)[0], min_score=min_score)


def test_an_explanation_shows_the_cluster_in_every_stage():
    image, (circle, _) = breast(0, 0.1)
    shown = explain(trace(image), circle.x_px, circle.y_px, 12)
    x, y = shown.spots[shown.spots[:, 2] > 0.9, :2].astype(int).T
    assert shown.original.shape == shown.top_hat.shape == shown.segmentation.shape == (60, 60)
    assert len(x) >= 5
    assert shown.top_hat[y, x].min() > np.percentile(shown.top_hat, 90)
    assert (shown.segmentation[y, x] == shown.segmentation.max()).all()


def test_detection_loads_nothing_heavy():
    code = """
import sys, microcalc, microcalc.simulation
microcalc.detect(microcalc.simulation.phantom(0, 0.2)[0])
print({"sklearn", "matplotlib", "distributed", "fastapi", "torch", "onnx"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_every_real_film_has_candidates_all_over_its_breast(shared):
    for path in sorted((shared / "data/mias").glob("*.pgm")):
        stages = trace(read(path, 0.2))
        assert len(stages.candidates.xy) > 0.15 * stages.tissue.cells.sum(), path.name


@pytest.mark.parametrize("name", ["mdb216", "mdb233", "mdb245"])
def test_diffuse_calcification_is_reported(shared, name):
    assert detect(read(shared / f"data/mias/{name}.pgm", 0.2)).clusters


@pytest.mark.parametrize(
    ("name", "blur_px"),
    # Blur costs film at 0.2 mm some of its faint clusters, as the model's card says.
    [("dicom/siemens-crop-overlay.dcm", 0.7), ("mias/mdb209.pgm", 0), ("mias/mdb249.pgm", 0)],
)
def test_a_sure_real_cluster_survives_mirroring_gain_and_on_digital_blur(shared, name, blur_px):
    image = read(shared / "data" / name, 0.2)
    pixels, last = image.pixels.astype(np.uint16), image.pixels.shape[1] - 1
    sure = [cluster for cluster in detect(image).clusters if cluster.score > 0.9]
    assert sure
    changes = [(pixels[:, ::-1], True), (pixels * 8, False)]
    if blur_px:
        changes += [(cv2.GaussianBlur(pixels, None, blur_px), False), (pixels // 2, False)]
    for changed, mirrored in changes:
        clusters = detect(replace(image, pixels=changed)).clusters
        for cluster in sure:
            place = last - cluster.x_px if mirrored else cluster.x_px, cluster.y_px
            twin = nearest(clusters, *place)
            assert math.dist(place, (twin.x_px, twin.y_px)) * image.spacing.x_mm < 2
