import csv
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage.morphology import white_tophat
from sklearn.metrics import roc_auc_score

from microcalc.datasets import read_truth, write_truth
from microcalc.errors import MicrocalcError
from microcalc.records import Circle
from microcalc.study import Config, study

SMALL = """
seeds = 2
folds = 2
training_spots = [200, 100000]

[alternatives]
footprints_px = [7]
bright_classes = [1]

[[learners]]
name = "plain"
metaplasticity = "none"
epochs = 4

[[learners]]
name = "plain in disguise"
b = 0
epochs = 4

[[learners]]
name = "reckless"
normalised = false
learning_rate = 1e38
epochs = 4
"""


def rows(path, **wanted):
    with path.open() as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "small.toml"
    path.write_text(SMALL)
    return path


@pytest.fixture(scope="module")
def out(truth, small, command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    done = command("study", truth, "--out", folder, "--config", small, "--seed=3", "--save-stages")
    assert done.returncode == 0, done.stderr
    assert (folder / "summary.md").read_text(encoding="utf-8") in done.stdout
    return folder


def test_plain_clusters_are_told_from_normal_regions(out):
    measures = rows(out / "measures.csv", variant="thermometer, 7 x 7")
    assert {(row["seed"], row["unit"], row["labels"]) for row in measures} == {
        (seed, *labels) for seed in "34" for labels in (("region", "real"), ("spot", "derived"))
    }
    assert all(float(row["auc"]) > 0.8 for row in measures)


def test_measures_follow_from_the_scores(out):
    regions = rows(out / "regions.csv", seed="4")
    positive = np.array([region["kind"] == "cluster" for region in regions])
    folds = np.array([region["fold"] for region in regions])
    for row in rows(out / "measures.csv", seed="4", unit="region"):
        scored = rows(out / "scores.csv", seed="4", variant=row["variant"])
        scores, flagged = np.array([(each["score"], each["flagged"]) for each in scored], float).T
        expected = {
            "accuracy": np.mean(flagged == positive),
            "sensitivity": flagged[positive].mean(),
            "specificity": 1 - flagged[~positive].mean(),
            "auc": np.mean([roc_auc_score(positive[folds == f], scores[folds == f]) for f in "12"]),
        }
        assert {name: float(row[name]) for name in expected} == pytest.approx(expected, abs=1e-4)


def test_a_patient_stays_in_one_fold_and_is_never_named(out, truth):
    patients = {case.image.name: case.patient for case in read_truth(truth)}
    regions = rows(out / "regions.csv")
    assert len(regions) == 2 * 12
    assert len({(row["seed"], patients[row["image"]], row["fold"]) for row in regions}) == 2 * 8
    assert not any(b"Roe" in path.read_bytes() for path in out.glob("*.[cmt]*"))


def test_learners_are_paired(out):
    plain, disguised = (
        [float(row["spot_auc"]) for row in rows(out / "curves.csv", variant=f"{name}, 200 spots")]
        for name in ("plain", "plain in disguise")
    )
    assert len(plain) == 2 * 4 and plain[:4] != plain[4:]
    assert disguised == pytest.approx(plain, abs=1e-3)


def test_the_summary_owns_up(out):
    summary = " ".join((out / "summary.md").read_text(encoding="utf-8").split())
    assert "4 regions with a cluster and 8 normal ones" in summary
    assert "| reckless, 200 spots | failed |" in summary and "diverged" in summary
    assert "plain, 100000 spots: there were only" in summary
    assert "left out: 1" in summary


def test_saved_stages_are_the_regions_own(out, truth):
    clusters = {case.image.name: case.clusters for case in read_truth(truth)}
    for row in rows(out / "regions.csv", seed="3"):
        name, left, top = f"{int(row['region']):04}", int(row["left_px"]), int(row["top_px"])
        saved = np.load(out / "stages" / f"{name}.npz")
        whole = cv2.imread(str(truth.parent / row["image"]), cv2.IMREAD_UNCHANGED)
        pixels = whole[top : top + 256, left : left + 256]
        assert np.array_equal(saved["region"], pixels)
        assert np.array_equal(saved["enhanced"], white_tophat(pixels, np.ones((7, 7), bool)))
        assert saved["segmented"].max() + 1 == np.prod(Config().stages.segmentation.grid)
        for circle in clusters[row["image"]]:
            assert 0 < circle.x_px - left < 256 and 0 < circle.y_px - top < 256
        for stage in "region", "enhanced", "segmented":
            assert cv2.imread(str(out / "stages" / f"{name}-{stage}.png")).shape[:2] == (256, 256)
    assert all(cv2.imread(str(out / name)).std() > 10 for name in ("stages.png", "learning.png"))


def test_a_seed_repeats_from_the_saved_config(out, truth, tmp_path):
    study(truth, tmp_path, Config.read(out / "config.toml"), seed=4)
    assert rows(tmp_path / "scores.csv", seed="4") == rows(out / "scores.csv", seed="4") != []
    assert not (tmp_path / "stages").exists()


def test_the_printed_config_reads_back(command, small, tmp_path):
    (tmp_path / "all.toml").write_text(command("study", "--print-config", "--config", small).stdout)
    assert Config.read(tmp_path / "all.toml") == Config.read(small) != Config()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed = 3", "seed: Extra"),
        ("[alternatives]\nfootprints_px = [1]", "footprint_px"),
        ("[[learners]]\nname = 'a'\nepoch = 3", "learners.0.epoch"),
        ("[[learners]]\nname = 'a'\nfloor = 2", "floor must be"),
        ("[[learners]]\nname = 'a'\n[[learners]]\nname = 'a'", "twice"),
        ("[planting]\nclusters = 0", "planting.clusters"),
    ],
)
def test_a_wrong_setting_is_named(text, cause, tmp_path):
    (tmp_path / "wrong.toml").write_text(text)
    with pytest.raises(MicrocalcError, match=cause):
        Config.read(tmp_path / "wrong.toml")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"patient": ""}, "has none; fill in the patient column"),
        ({"patient": "one"}, "located clusters of at least 3 patients, but the table has 1"),
        ({"clusters": (Circle(640, 5, 10),)}, r"\(640, 5\) in .* lies outside the breast"),
    ],
)
def test_an_unfit_table_is_refused(change, cause, truth, tmp_path):
    cases = [replace(c, **change) if c.clusters else c for c in read_truth(truth)]
    write_truth(cases, tmp_path / "truth.csv")
    with pytest.raises(MicrocalcError, match=cause):
        study(tmp_path / "truth.csv", tmp_path / "out")


def test_an_earlier_study_is_kept(out, truth):
    with pytest.raises(MicrocalcError, match="not empty"):
        study(truth, out)


def test_thermometer_coding_makes_the_better_top_hat(out):
    candidates = (out / "summary.md").read_text(encoding="utf-8").split("## Candidates")[1]
    areas = dict(re.findall(r"\| (\w+), 7 x 7 .*\| ([\d.]+) ± [\d.]+ +\|\n", candidates))
    assert float(areas["thermometer"]) > float(areas["binary"]) + 10
