"""The default model keeps its marks on real images, and keeps them when they are made plainer."""

import importlib
import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from microcalc import detect, load_model, read
from microcalc.datasets import read_truth
from microcalc.evaluation import match_proposals
from microcalc.records import Circle
from microcalc.results.exams import exam_score

HARDLY_VISIBLE = {
    ("mdb226.pgm", 287),
    ("mdb226.pgm", 329),
    ("mdb226.pgm", 531),
    ("mdb240.pgm", 643),
}
"""All but the one in mdb240 must at least come near a mark."""


@pytest.fixture
def robustness(shared, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("robustness")


@pytest.fixture(scope="module")
def cases(shared):
    tables = (read_truth(shared / "data" / kind / "truth.csv") for kind in ("mias", "digital"))
    return [case for table in tables for case in table]


def finds(findings, circle, spacing_mm):
    return match_proposals(findings.clusters, [circle], spacing_mm).hits.any()


def test_the_real_clusters_are_marked_and_called_nothing_else(cases):
    for case in (case for case in cases if case.clusters):
        findings = detect(read(case.image, case.spacing_mm))
        for circle in case.clusters:
            place = circle.x_px, circle.y_px
            if (case.image.name, circle.x_px) not in HARDLY_VISIBLE:
                assert finds(findings, circle, case.spacing_mm), case
            elif case.image.name != "mdb240.pgm":
                assert finds(replace(findings, min_score=0.5), circle, case.spacing_mm), case
            assert all(
                math.dist((o.x_px, o.y_px), place) > circle.radius_px for o in findings.others
            )


def test_the_normal_films_get_about_a_quarter_of_a_mark_each(cases):
    normals = [case for case in cases if case.kind == "normal" and case.spacing_mm == 0.2]
    marks = sum(len(detect(read(case.image, 0.2)).clusters) for case in normals)
    assert 0.1 < marks / len(normals) < 0.3


def test_shifts_mirrors_and_gains_hardly_move_the_scores(cases, robustness):
    films = (read(c.image, 0.2) for c in cases if c.kind != "normal" and c.spacing_mm == 0.2)
    falls = [fall for film in films for _, fall in robustness.falls(film, load_model())]
    assert len(falls) > 100
    assert np.mean(np.greater(falls, robustness.FALL)) <= 0.02


def test_a_sure_cluster_stays_marked_when_brighter_fuller_or_beside_metal(cases, robustness):
    rng, normals = np.random.default_rng(1), [c for c in cases if c.kind == "normal"]
    images = (read(case.image, case.spacing_mm) for case in normals[::2])
    kept = [
        marked for each in images for _, marked in robustness.survivals(each, load_model(), rng)
    ]
    assert len(kept) > 80
    assert np.mean(kept) >= 0.98


@pytest.mark.xfail(strict=True, reason="3 of these 12 stay marked, and the rest score 0.62 to 0.79")
@pytest.mark.parametrize(
    ("name", "x", "y"), [("mdb209", 634, 584), ("mdb222", 394, 599), ("mdb238", 524, 479)]
)
def test_a_faint_real_cluster_stays_marked_under_a_wire(shared, name, x, y):
    image = read(shared / f"data/mias/{name}.pgm", 0.2)
    for dx, dy in (60, 0), (45, 45), (0, 60), (-45, 45):
        pixels = cv2.line(image.pixels.copy(), (x - dx + 6, y - dy + 9), (x + dx, y + dy + 9), 255)
        findings = detect(replace(image, pixels=pixels))
        assert finds(findings, Circle(x, y, 0), 0.2), (dx, dy)
        assert "foreign" in {other.kind for other in findings.others}


def as_jpeg(pixels):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], 0)


@pytest.fixture(scope="module")
def cluster_films(cases):
    images = (read(case.image, 0.2) for case in cases if case.clusters and case.spacing_mm == 0.2)
    return [(image, detect(image)) for image in images]


def short_of_it(change, figure, name):
    return pytest.param(change, id=name, marks=pytest.mark.xfail(strict=True, reason=figure))


@pytest.mark.parametrize(
    "change",
    [
        short_of_it(cv2.createCLAHE(2).apply, "12 of 15 stay", "mild CLAHE"),
        short_of_it(cv2.createCLAHE().apply, "6 of 15 stay", "strong CLAHE"),
        short_of_it(cv2.equalizeHist, "11 of 15 stay", "equalising"),
        short_of_it(as_jpeg, "11 of 15 stay", "JPEG 90"),
    ],
)
def test_most_strong_marks_stay_in_a_processed_copy(cluster_films, change):
    stay = []
    for image, findings in cluster_films:
        after = detect(replace(image, pixels=change(image.pixels)))
        strong = (mark for mark in findings.clusters if mark.score > 0.9)
        stay += [finds(after, Circle(mark.x_px, mark.y_px, 0), 0.2) for mark in strong]
    assert np.mean(stay) >= 0.85, f"{sum(stay)} of {len(stay)} stay"


@pytest.mark.xfail(strict=True, reason="3 of 13 do")
def test_half_the_cluster_films_would_flag_a_four_view_exam(cluster_films):
    flagging = [exam_score(findings.score, 4) >= 1 / 1.1 for _, findings in cluster_films]
    assert np.mean(flagging) >= 0.5, f"{sum(flagging)} of {len(flagging)} do"
