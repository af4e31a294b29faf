"""`microcalc train`, on phantoms and with few scenes."""

import csv
import math
import sys

import numpy as np
import pytest
import tifffile

from microcalc import MicrocalcError, detect, load_model, read
from microcalc.detection.prepare import prepare
from microcalc.records import Circle
from microcalc.results import Record
from microcalc.simulation import Planting, phantom, plant
from microcalc.training import Config, train
from microcalc.training.config import PictureTraining

SMALL = """
classifier = { scenes = 12, ammlp = { epochs = 4 } }
detail = { scenes = 3, ammlp = { epochs = 2 } }
context = { scenes = 16 }
picture = { epochs = 0 }
stages.grouping.min_density = 0.1
"""
HEADER = "image,patient,spacing_mm,kind,x_px,y_px,radius_px\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Eight normal images of six patients, and one patient with a cluster."""
    folder, rows = tmp_path_factory.mktemp("site"), []
    for seed, patient in enumerate("aabbcdefg"):
        image, circles = phantom(seed, 0.2, clusters=int(patient == "g"))
        tifffile.imwrite(folder / f"{seed}.tif", image.pixels)
        label = (
            "cluster,{0.x_px},{0.y_px},{0.radius_px}".format(*circles) if circles else "normal,,,"
        )
        rows.append(f"{seed}.tif,{patient},0.2,{label}\n")
    (folder / "truth.csv").write_text(HEADER + "".join(rows))
    (folder / "small.toml").write_text(SMALL)
    return folder


@pytest.fixture(scope="module")
def small(site):
    return Config.read(site / "small.toml")


@pytest.fixture(scope="module")
def trained(site, command):
    options = "--config", site / "small.toml", "--seed", 3, "--folds", 2
    done = command("train", site / "truth.csv", "--out", site / "model", *options)
    assert done.returncode == 0, done.stderr
    assert "Without part 2 of 2: Training the context network" in done.stderr
    assert (site / "model/comparison.md").read_text() in done.stdout
    return site / "model"


def variant(site, name, change):
    (site / name).write_text(change((site / "truth.csv").read_text()))
    return site / name


def test_the_model_ranks_new_clusters_first(trained):
    image, circles = phantom(50, 0.2)
    best = detect(image, trained).proposals[:2]
    for circle in circles:
        assert any(math.dist((c.x_px, c.y_px), (circle.x_px, circle.y_px)) < 25 for c in best)


def test_the_same_seed_and_the_saved_settings_give_the_same_model_on_one_core(
    site, trained, tmp_path, monkeypatch
):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    again = train(site / "truth.csv", tmp_path, Config.read(trained / "config.toml"), seed=3)
    assert again.digest == load_model(trained).digest


def test_no_image_is_scored_by_a_model_that_saw_its_patient(site, trained):
    models = [load_model(folder) for folder in sorted(trained.glob("folds/model-*"))]
    patients = {
        r["image"]: r["patient"]
        for r in csv.DictReader((site / "truth.csv").read_text().splitlines())
    }
    images = {name: read(site / name, 0.2) for name in patients}
    with Record.open(trained / "folds/results") as record:
        for name, patient in patients.items():
            family = {images[other].pixel_hash for other in patients if patients[other] == patient}
            (stranger,) = (model for model in models if not family & model.seen)
            assert record.findings(name).score == pytest.approx(
                detect(images[name], stranger).score
            )


def test_training_ends_with_before_and_after_on_the_patients_left_out(trained):
    said = (trained / "comparison.md").read_text()
    assert "7 patients left out.\nNormal images: 8. Located clusters: 1." in said
    assert "Clusters found when each is held to 0.25" in said


def test_the_folds_can_be_evaluated(site, trained, command, tmp_path):
    done = command("evaluate", site / "truth.csv", trained / "folds/results", "--out", tmp_path)
    assert done.returncode == 0, done.stderr


def normals(folder, seeds):
    for seed in seeds:
        tifffile.imwrite(folder / f"{seed}.tif", phantom(seed, 0.2, clusters=0)[0].pixels)
    rows = "".join(f"{seed}.tif,,0.2,normal,,,\n" for seed in seeds)
    (folder / "normals.csv").write_text(HEADER + rows)
    return folder / "normals.csv"


def test_recalibrating_moves_the_scores_once_and_never_the_marks(site, tmp_path):
    with pytest.raises(MicrocalcError, match="at least 20 normal images"):
        train(site / "truth.csv", tmp_path / "model", recalibrate=True)
    shipped = load_model()
    model = train(normals(tmp_path, range(20)), tmp_path / "model", recalibrate=True)
    image, _ = phantom(50, 0.2)
    before, after = (detect(image, m).proposals[0] for m in (shipped, model))
    assert (before.x_px, before.y_px) == (after.x_px, after.y_px)
    assert before.score != after.score
    assert model.calibration.coarse.normal_images == 20
    assert model.calibration.fine == shipped.calibration.fine
    assert "digital" in model.calibration.kinds
    assert len(model.seen - shipped.seen) == 20
    assert "20 patients left out" in (tmp_path / "model/comparison.md").read_text()

    again = train(normals(tmp_path, range(20, 40)), tmp_path / "b", start=model, recalibrate=True)
    assert again.calibration == model.calibration
    said = (tmp_path / "b/comparison.md").read_text()
    assert said.startswith("The scores stay")
    assert "cannot tell the two apart" in said


def test_real_labels_teach_a_shipped_model(site, small, tmp_path):
    """The same mark scores higher after being confirmed than after being rejected."""
    image, (circle,) = phantom(8, 0.2, clusters=1)
    scores = {}
    for kind in "cluster", "rejected":
        truth = variant(site, f"{kind}.csv", lambda text, kind=kind: text.replace("cluster", kind))
        model = train(truth, tmp_path / kind, small, start="default")
        assert model.seen > load_model().seen
        assert model.calibration == load_model().calibration  # Eight normals cannot better it.
        scores[kind] = evidence_at(image, circle, model)
    assert scores["cluster"] > scores["rejected"] + 0.5


def with_picture(config, **changes):
    return config.model_copy(update={"picture": PictureTraining(epochs=1), **changes})


@pytest.mark.usefixtures("train_extra")
def test_with_the_extra_a_picture_network_is_trained(site, small, tmp_path):
    model = train(site / "truth.csv", tmp_path, with_picture(small), start="default")
    assert model.picture not in (None, load_model().picture)
    image, circles = phantom(50, 0.2)
    assert len(detect(image, tmp_path).clusters) == len(circles)


def test_without_the_extra_the_shipped_picture_network_is_kept(
    site, small, tmp_path, monkeypatch, caplog
):
    monkeypatch.setitem(sys.modules, "torch", None)
    model = train(site / "truth.csv", tmp_path, with_picture(small), folds=2)
    assert "shipped model's picture network" in caplog.text
    for each in model, load_model(tmp_path / "folds/model-1"):
        assert each.picture == load_model().picture
        assert each.seen > load_model().seen


def test_the_shipped_network_judges_no_fold_of_its_own_patients(
    shared, small, tmp_path, monkeypatch, caplog
):
    monkeypatch.setitem(sys.modules, "torch", None)
    rows = (f"{shared}/data/mias/mdb{n:03}.pgm,{n},0.2,normal,,,\n" for n in (3, 6, 9, 11, 16, 18))
    (tmp_path / "truth.csv").write_text(HEADER + "".join(rows))
    model = train(tmp_path / "truth.csv", tmp_path / "model", with_picture(small), folds=2)
    assert (model.picture, model.calibration) == (load_model().picture, load_model().calibration)
    assert "has seen some of their patients" in caplog.text
    assert "cannot be compared" in (tmp_path / "model/comparison.md").read_text()
    for folder in (tmp_path / "model/folds").glob("model-*"):
        assert load_model(folder).picture is None
        assert len(load_model(folder).seen) == 3


def test_fine_and_coarse_pixels_of_several_tables_are_calibrated_apart(site, small, tmp_path):
    for seed in range(6):
        # A phantom has nothing to be marked by mistake, so it gets lone specks.
        specks = Planting(clusters=0, mimics=0, strays=30, contrast=12)
        image, _ = plant(
            prepare(phantom(20 + seed, 0.1, 0)[0]), np.random.default_rng(seed), specks
        )
        tifffile.imwrite(tmp_path / f"{seed}.tif", image.pixels[400:1400, :700])
    rows = "".join(f"{seed}.tif,fine {seed},0.1,normal,,,\n" for seed in range(6))
    (tmp_path / "fine.csv").write_text(HEADER + rows)
    tables, config = [site / "truth.csv", tmp_path / "fine.csv"], {"kind": ("film", "digital")}
    calibration = train(tables, tmp_path / "model", small.model_copy(update=config)).calibration
    assert (calibration.coarse.normal_images, calibration.fine.normal_images) == (8, 6)
    assert calibration.coarse.intercept != calibration.fine.intercept
    assert calibration.kinds == ("digital", "film")
    with pytest.raises(MicrocalcError, match="in two tables"):
        train([tables[0]] * 2, tmp_path / "twice", small)


def test_one_patient_is_enough_to_go_on_from_a_model_but_not_to_judge_it(site, small, tmp_path):
    truth = variant(site, "one.csv", lambda text: "".join(text.splitlines(keepends=True)[:3]))
    with pytest.raises(MicrocalcError, match="at least two patients"):
        train(truth, tmp_path, small)
    assert len(train(truth, tmp_path, small, start="paper").seen - load_model("paper").seen) == 2
    assert "cannot be compared" in (tmp_path / "comparison.md").read_text()


def test_a_starting_model_keeps_its_layers_and_says_so(site, small, tmp_path):
    (tmp_path / "a.toml").write_text("context.ammlp.hidden = [7]")
    with pytest.raises(MicrocalcError, match=r"context.ammlp.hidden is \[7\]"):
        train(site / "truth.csv", tmp_path / "a", Config.read(tmp_path / "a.toml"), start="default")
    train(site / "truth.csv", tmp_path / "b", small, start="paper")
    used = Config.read(tmp_path / "b/config.toml").classifier.ammlp.hidden
    assert used == load_model("paper").classifier.sizes[1:-1] != small.classifier.ammlp.hidden


def test_a_table_without_normals_is_refused_before_any_training(site, tmp_path, caplog):
    truth = variant(site, "others.csv", lambda text: text.replace("normal", "other"))
    with caplog.at_level("INFO"), pytest.raises(MicrocalcError, match="calibrated on normal"):
        train(truth, tmp_path / "model")
    assert "Training" not in caplog.text


def evidence_at(image, circle: Circle, model):
    from microcalc import trace

    stages = trace(image, model)
    places = stages.tissue.to_stored(stages.proposals.centres)
    near = [math.dist(place, (circle.x_px, circle.y_px)) < 25 for place in places]
    return stages.proposals.evidence[near].max()


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda text: text.replace(",c,", ",,"), {"folds": 2}, "patient column"),
        (lambda text: text, {"folds": 8}, "number of patients"),
        (lambda text: text.replace("normal", "unlocated"), {}, "normal images"),
        (lambda text: text.replace("4.tif", "gone.tif"), {}, "gone.tif"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused_with_the_cause(
    site, tmp_path, change, options, cause
):
    with pytest.raises(MicrocalcError, match=cause):
        train(variant(site, "bad.csv", change), tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_folds_are_refused_when_the_starting_model_knows_the_patients(site, trained, tmp_path):
    with pytest.raises(MicrocalcError, match="flatter"):
        train(site / "truth.csv", tmp_path, start=trained, folds=2)


def test_a_model_is_never_overwritten(site, trained):
    with pytest.raises(MicrocalcError, match="not empty"):
        train(site / "truth.csv", trained)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[planting]\ncontrst = 3", "planting.contrst"),
        ("[context.ammlp]\nepoch = 3", "epoch"),
        ("[context.ammlp]\nepochs = 0", "at least 1"),
        ("[planting", "not TOML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(MicrocalcError, match=cause):
        Config.read(tmp_path / "a.toml")
