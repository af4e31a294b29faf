"""Single calcifications against points and outlines."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from scipy.ndimage import binary_fill_holes
from sklearn.metrics import f1_score

from microcalc.datasets import read_truth, write_truth
from microcalc.datasets.masks import outlines_of
from microcalc.datasets.tables import read_table, write_table
from microcalc.evaluation import Protocol, evaluate
from microcalc.evaluation.calcifications import match_calcifications
from microcalc.evaluation.report import summarise, write_report
from microcalc.geometry import Spacing
from microcalc.records import Case, Circle, TrueCalcification

MISS = -np.inf


def box(x, y, width, height):
    """Around so many pixels, from the one at (x, y)."""
    left, top, right, bottom = x - 0.5, y - 0.5, x + width - 0.5, y + height - 0.5
    return (left, top), (right, top), (right, bottom), (left, bottom)


def matched(specks, truth, clusters=(), outlines=None, spacing=(0.07, 0.07)):
    case = Case("a", "other", clusters=clusters, calcifications=tuple(truth))
    outlines = outlines or [()] * len(specks)
    return match_calcifications(
        np.reshape(specks, (-1, 3)), outlines, case, Spacing(*spacing), 0.35
    )


@pytest.mark.parametrize(
    ("true", "last_px"),
    [
        (TrueCalcification(100, 100), 105),
        (TrueCalcification(100, 100, radius_px=10), 115),
        (TrueCalcification(90, 90, outline=box(81, 81, 20, 20)), 105.5),
    ],
)
def test_a_calcification_reaches_five_inbreast_pixels_beyond_the_truth(true, last_px):
    assert matched([(last_px, 100, 0.9)], [true]).true_scores == 0.9
    beyond = matched([(last_px + 0.1, 100, 0.9)], [true])
    assert (beyond.true_scores, len(beyond.false_calcifications)) == (MISS, 1)


def test_distance_follows_unequal_pixel_sizes():
    found = matched([(0, 3, 0.9), (3, 0, 0.5)], [TrueCalcification(0, 0)], spacing=(0.2, 0.1))
    assert found.true_scores == 0.5


def test_a_calcification_finds_one_calcification_and_a_second_on_it_is_not_false():
    truth = [TrueCalcification(100, 100), TrueCalcification(104, 100)]
    assert matched([(103, 100, 0.9)], truth).true_scores.tolist() == [MISS, 0.9]
    found = matched([(103, 100, 0.5), (103, 100, 0.9), (103, 100, 0.1)], truth)
    assert (found.true_scores.tolist(), len(found.false_calcifications)) == ([0.5, 0.9], 0)


@pytest.mark.parametrize(("listed", "false"), [(4, 0), (5, 1)])
def test_no_calcification_is_false_in_a_cluster_drawn_as_a_whole(listed, false):
    truth = [TrueCalcification(100 + n, 100) for n in range(listed)]
    assert (
        len(matched([(100, 140, 0.9)], truth, (Circle(100, 100, 50),)).false_calcifications)
        == false
    )


@given(arrays(bool, (6, 6)), arrays(bool, (6, 6)))
def test_dice_is_that_of_scikit_learn(true, found):
    true, found = (binary_fill_holes(np.pad(mask, (0, 6))) for mask in (true, found))
    true[0, 0] = True
    truth = [TrueCalcification(*each[0], outline=each) for each in outlines_of(true)]
    outlines = outlines_of(found)
    dice = matched([(*each[0], 1) for each in outlines], truth, outlines=outlines).dice(0)
    assert dice == pytest.approx(f1_score(true.ravel(), found.ravel()))


@pytest.fixture
def truth(tmp_path):
    """Crops of 2 x 2 cm that are all tissue, and an image whose calcifications nobody listed."""
    random = np.random.default_rng(0)
    tissue = cv2.resize(random.normal(150, 15, (16, 16)), (200, 200)) + random.normal(
        0, 3, (200, 200)
    )
    for name in "abc":
        cv2.imwrite(tmp_path / f"{name}.png", tissue.astype(np.uint8))
    outlined = [TrueCalcification(x + 1.5, 21.5, outline=box(x, 20, 4, 4)) for x in (20, 60)]
    cases = [
        Case(
            tmp_path / "a.png",
            "other",
            "1",
            0.1,
            calcifications=(*outlined, TrueCalcification(99, 99)),
        ),
        Case(tmp_path / "b.png", "normal", "2", 0.1),
        Case(tmp_path / "c.png", "other", "3", 0.1),
    ]
    write_truth(cases, tmp_path / "truth.csv")
    specks = [
        ("a.png", 21, 21, 0.9, box(20, 20, 4, 2)),  # Half of the first outline.
        ("a.png", 150, 150, 0.8, box(150, 150, 2, 2)),
        ("a.png", 99, 100, 0.7, box(99, 99, 3, 3)),  # On the point, and so no part of Dice.
        ("b.png", 9, 9, 0.6, box(9, 9, 1, 1)),
        ("c.png", 9, 9, 1.0, box(9, 9, 1, 1)),
    ]
    write_table(
        tmp_path / "images.csv", ["image", "status"], [(c.image, "analysed") for c in cases]
    )
    write_table(tmp_path / "clusters.csv", ["image", "x_px", "y_px", "score"], [])
    rows = [(tmp_path / name, *speck, json.dumps(outline)) for name, *speck, outline in specks]
    write_table(
        tmp_path / "calcifications.csv", ["image", "x_px", "y_px", "score", "outline"], rows
    )
    return tmp_path / "truth.csv"


def run(truth, **options):
    return evaluate(truth, truth.parent, protocol=Protocol(resamples=20, **options))


def test_figures_by_hand(truth, tmp_path):
    evaluation = run(truth, calcification_rates=(0, 0.25), min_score=0.75)
    figures = {(row.measure, row.rate): row.estimate.value for row in evaluation.headline.rows}
    # On 8 cm2, these rates allow no false calcification, and both.
    expected = {
        ("calcification_sensitivity", 0): 1 / 3,
        ("calcification_sensitivity", 0.25): 2 / 3,
        ("calcification_sensitivity", None): 1 / 3,
        ("false_calcifications", None): 1 / 8,
        ("calcification_mean_sensitivity", None): 1 / 2,
        ("calcification_partial_area", None): (1 + 1 / 2) / 3,
        ("dice", 0): 2 * 8 / (8 + 32),
        ("dice", 0.25): 2 * 8 / (12 + 32),
        ("dice", None): 2 * 8 / (12 + 32),
        ("found_dice", None): 2 * 8 / (8 + 16),
    }
    assert {key: figures[key] for key in expected} == pytest.approx(expected)
    write_report(evaluation, tmp_path / "out")
    outcomes = [
        row["outcome"] for row in read_table(tmp_path / "out/calcification_outcomes.csv", ["image"])
    ]
    assert outcomes == ["hit", "miss", "miss", "false_calcification"]
    assert (tmp_path / "out/calcification_froc.pdf").exists()


def test_false_calcifications_count_only_on_a_known_area(truth, tmp_path):
    (froc,) = run(truth, false_calcifications="normals").headline.calcification_frocs
    assert (froc.area, froc.false_scores.tolist()) == (pytest.approx(4), [0.6])
    (tmp_path / "b.png").unlink()
    evaluation = run(truth)
    assert evaluation.headline.calcification_frocs[0].false_scores.tolist() == [0.8]
    assert "No false calcification is counted on 1 of the images" in summarise(evaluation)


def test_calcifications_from_a_plain_mask_are_said_to_tie(truth, tmp_path):
    table = tmp_path / "calcifications.csv"
    table.write_text(table.read_text().replace("score", "unused"))
    said = " ".join(summarise(run(truth, calcification_rates=(0, 0.25))).split())
    assert "At 0 false calcifications per cm2, true findings of A tie" in said


def test_a_partly_reviewed_image_is_not_behind_the_dice_per_image(truth):
    first, *others = read_truth(truth)
    write_truth([replace(first, extras={"reviewed": "partly"}), *others], truth)
    dice = run(truth).headline.get("dice")
    assert (dice.size, np.isnan(dice.estimate.value)) == (0, True)
