"""What is no cluster is named, and costs no cluster its mark."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from microcalc import detect, read
from microcalc.detection.prepare import prepare
from microcalc.simulation import benign, clusters, distributions, foreign, phantom
from microcalc.simulation.planting import Placed, expose

TRIES = 10
SITE = np.array([220.0, 400.0])


@cache
def tissue(spacing_mm):
    return prepare(phantom(3, spacing_mm, clusters=0)[0])


def findings_with(*sketches, spacing_mm=0.1):
    plan = [Placed("cluster", "", sketch, SITE + 25 * i) for i, sketch in enumerate(sketches)]
    return detect(expose(tissue(spacing_mm), plan)[0])


@pytest.mark.parametrize("spacing_mm", [0.1, 0.2])
@pytest.mark.parametrize("shape", clusters.SHAPES)
def test_every_suspicious_shape_is_a_cluster_and_nothing_else(shape, spacing_mm):
    rng = np.random.default_rng(0)
    found = [
        findings_with(shape(rng, spread, 0.085, 14), spacing_mm=spacing_mm)
        for spread in [*distributions.DISTRIBUTIONS] * 2
    ]
    # At 0.2 mm, casts in a row are hard to tell from an artery; the model's card has the rates.
    allowed = 2 if spacing_mm == 0.2 else 1
    assert sum(not each.clusters for each in found) <= allowed
    assert sum(bool(each.others) for each in found) <= allowed


@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        (benign.artery, "artery"),
        (benign.popcorn, "coarse"),
        (benign.rims, "coarse"),
        (foreign.wire, "foreign"),
        (foreign.clips, "foreign"),
        (foreign.ring, "foreign"),
        (foreign.text, "foreign"),
    ],
)
def test_a_mimic_is_named_and_not_marked(shape, kind):
    rng = np.random.default_rng(0)
    found = [findings_with(shape(rng)) for _ in range(TRIES)]
    assert sum(bool(each.clusters) for each in found) <= 1
    assert sum({other.kind for other in each.others} == {kind} for each in found) >= 7


@pytest.mark.parametrize(
    "shape",
    [
        foreign.wire,
        foreign.ring,
        foreign.text,
        pytest.param(benign.artery, marks=pytest.mark.xfail(strict=True, reason="8 of 10 are")),
    ],
)
def test_a_cluster_beside_a_mimic_is_marked(shape):
    rng = np.random.default_rng(1)
    plain = (clusters.fine_pleomorphic(rng, distributions.grouped, 0.085, 10) for _ in range(TRIES))
    assert sum(not findings_with(cluster, shape(rng)).clusters for cluster in plain) <= 1


@pytest.mark.parametrize("spacing_mm", [0.07, 0.1, 0.2])
def test_nine_plain_rows_of_casts_in_ten_are_marked(spacing_mm):
    """Drawn here with straight strokes, which the simulator does not use."""
    rng, normal, marked = np.random.default_rng(0), tissue(spacing_mm), 0
    noise = normal.noise_at(SITE[None])[0] / normal.gain
    for _ in range(TRIES):
        canvas, along = np.zeros((1000, 1000), np.float32), np.exp(7j * rng.random())
        ends_mm = np.column_stack([rng.uniform(0.8, 1.3, 6), rng.uniform(1, 2.4, 6)]).cumsum() - 8
        ends = np.rint((500 + 500j + 40 * along * ends_mm).view(float)).astype(np.int32)
        cv2.polylines(canvas, ends.reshape(-1, 2, 2), False, 1, int(rng.integers(8, 16)))
        zoom = 0.025 / spacing_mm
        row = cv2.resize(
            cv2.GaussianBlur(canvas, None, 2.4), None, None, zoom, zoom, cv2.INTER_AREA
        )
        left, top = (normal.to_stored(SITE) - len(row) / 2).astype(int)
        pixels = normal.image.pixels.astype(np.float32)
        pixels[top:, left:][: len(row), : len(row)] += row * noise * rng.uniform(10, 20)
        marked += bool(detect(replace(normal.image, pixels=pixels)).clusters)
    assert marked >= 9


@pytest.mark.parametrize("height_mm", [1, 2])
def test_burnt_in_text_is_one_foreign_object_as_wide_as_its_letters(height_mm):
    image, ink = tissue(0.1).image, np.zeros(tissue(0.1).image.shape, np.uint8)
    cv2.putText(ink, "Area: 227.20 px", (400, 800), 0, height_mm * 0.45, 255, height_mm)
    (text,) = detect(replace(image, pixels=np.where(ink > 127, 4095, image.pixels))).others
    assert text.kind == "foreign"
    assert text.size_mm == pytest.approx(0.1 * cv2.boundingRect(ink)[2], abs=2)


def test_real_burnt_in_text_is_as_wide_as_its_letters(shared):
    (text,) = detect(read(shared / "data/look-only/burnt-in-text.png", 0.085)).others
    assert (text.kind, text.size_mm) == ("foreign", pytest.approx(12, abs=2))


def test_a_normal_breast_has_nothing_else_in_it():
    assert findings_with().others == ()


@pytest.mark.parametrize(
    ("name", "vessels"),
    [
        # Model-labelled points along each plain vessel, as (x, y).
        (
            "digital/kau-11.jpg",
            [
                [(2396, 1396), (2733, 1581)],
                [(2029, 1968), (2430, 2338), (2733, 2540)],
                [(2262, 2859), (2531, 3017)],
            ],
        ),
        ("look-only/arteries.png", [[(1993, 1682), (2175, 2355), (2444, 1534)], [(2343, 2829)]]),
    ],
)
def test_a_real_artery_is_one_finding(shared, name, vessels):
    findings = detect(read(shared / "data" / name, 0.085))
    outlines = [np.float32(other.outline) for other in findings.others if other.kind == "artery"]
    for points in vessels:
        assert any(all(cv2.pointPolygonTest(o, p, False) >= 0 for p in points) for o in outlines)
    on_vessels = [
        cluster
        for cluster in findings.clusters
        if any(cv2.pointPolygonTest(o, (cluster.x_px, cluster.y_px), False) >= 0 for o in outlines)
    ]
    assert len(on_vessels) <= 1
