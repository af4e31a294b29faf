"""What earlier releases stored still opens whole. The scripts in `released/` made it."""

import csv
import json
import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import httpx
import pandas as pd
import pydicom
import pytest

import microcalc
from microcalc import MicrocalcError, detect_all, load_results
from microcalc.datasets import read_truth
from microcalc.evaluation import Protocol, evaluate
from microcalc.layout import FOLDERS
from microcalc.records import Remark
from microcalc.results import Record, export
from microcalc.review import Store, export_truth

FORMATS = {"0.1.0": 1, "0.2.0": 2}
KEPT = {"0.1.0": [], "0.2.0": ["site", "StudyDate"]}


@pytest.fixture(params=FORMATS)
def version(request):
    return request.param


@pytest.fixture
def released(version):
    return Path(__file__).with_name("released") / version


@pytest.fixture
def old(released, tmp_path):
    """A copy whose records point at the copied images, as if the runs had been made there."""
    folder = shutil.copytree(released, tmp_path.resolve() / "old")
    for record in folder.glob("*/results.sqlite"):
        with closing(sqlite3.connect(record)) as db, db:
            db.execute(
                "UPDATE run SET settings = json_set(settings, '$.root', ?)", [f"{folder}/images"]
            )
            for path in (folder / "images").iterdir():
                at = path.stat()
                db.execute(
                    "UPDATE images SET path = ?, stamp = iif(stamp = '', '', ?) WHERE image = ?",
                    [bytes(path), f"{at.st_size} {at.st_mtime_ns} {at.st_ctime_ns}", path.name],
                )
    return folder


def content(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_tables_as_released(folder, released):
    for table in released.glob("results/*.csv"):
        with table.open() as a, (folder / table.name).open() as b:
            for then, now in zip(csv.DictReader(a), csv.DictReader(b), strict=True):
                assert then.items() <= now.items()


def test_a_results_folder_loads_whole_and_is_left_untouched(released, version):
    before, results = content(released), load_results(released / "results")
    for table in released.glob("results/*.csv"):
        then = pd.read_csv(table, dtype=dict.fromkeys(KEPT[version], str))
        now = getattr(results, table.stem)[then.columns]
        pd.testing.assert_frame_equal(now, then.astype(now.dtypes), rtol=1e-14)
    assert results.others.empty
    assert results.images.view_modifier.isna().all()
    assert results.images.input.isna().all() == (version == "0.1.0")
    assert content(released) == before


def test_it_is_exported_with_or_without_an_upgrade_and_keeps_every_proposal(old, released, version):
    def everything():
        with Record.open(old / "results") as record:
            entries = list(record.entries())
            assert record.run.version == version
            assert entries[-1].input.read().pixel_hash == entries[-1].facts.pixel_hash
            return record.marks(), [record.findings(entry.image) for entry in entries]

    def files():
        """A study's report is made anew, since its images are copies with other dates."""
        exported = content(old / "results").items()
        return {p: "study" in p.name or data for p, data in exported if p.parent.name in FOLDERS}

    before = everything(), files()
    with Record.open(old / "results") as record:
        export(record)
    assert_tables_as_released(old / "results", released)
    options = {"spacing_mm": 0.2, "min_score": 0.5, "keep": KEPT[version]}
    summary = detect_all(old / "images/list.csv", old / "results", **options)
    assert (summary.reused, f"microcalc {version}" in str(summary)) == (5, True)
    assert_tables_as_released(old / "results", released)
    assert (everything(), files()) == before


def test_a_users_own_table_of_breasts_is_not_overwritten(old):
    (old / "results/breasts.csv").write_text("mine")
    with pytest.raises(MicrocalcError, match="move it away"):
        detect_all(old / "images/list.csv", old / "results", spacing_mm=0.2)
    assert (old / "results/breasts.csv").read_text() == "mine"


def test_it_gains_new_exports_under_its_own_model_whatever_is_shipped_today(old):
    with closing(sqlite3.connect(old / "results/results.sqlite")) as db, db:
        db.execute("UPDATE run SET settings = json_set(settings, '$.model_digest', 'bygone')")
    options = {"spacing_mm": 0.2, "overlays": True, "keep": "StudyDate", "workers": 1}
    summary = detect_all(old / "images/list.csv", old / "results", **options)
    assert (summary.reused, summary.problems) == (5, {})
    assert len(content(old / "results/overlays")) == 4
    made_by = {
        pydicom.dcmread(p).DeviceSerialNumber for p in old.glob("results/dicom/*-report.dcm")
    }
    assert made_by == {"bygone"}
    results = load_results(old / "results")
    assert results.images.input.equals(results.images.image)
    assert results.exams.StudyDate.tolist() == ["20230102", "20240102"]


def test_its_exports_are_known_after_the_upgrade_and_follow_a_new_threshold(old, version):
    def kinds():
        return {path.stem.partition("-")[2] for path in old.glob("results/dicom/*")}

    before, options = kinds(), {"spacing_mm": 0.2, "keep": KEPT[version], "workers": 1}
    shutil.rmtree(old / "results/masks", ignore_errors=True)
    assert not detect_all(old / "images/list.csv", old / "results", min_score=1, **options).problems
    assert kinds() == before
    assert not any(b"min score: 0.5" in data for data in content(old / "results/dicom").values())
    assert not content(old / "results/crops")
    assert not (old / "results/coco.json").exists()


def test_a_stopped_run_shows_what_is_pending_and_stays_for_its_own_version_to_finish(old, version):
    results = load_results(old / "stopped")
    assert results.images.status.tolist() == ["analysed"] * 2 + ["pending"] * 3
    with pytest.raises(MicrocalcError, match=f"microcalc was {version}"):
        detect_all(old / "images/list.csv", old / "stopped", spacing_mm=0.2)
    with closing(sqlite3.connect(old / "stopped/results.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (FORMATS[version],)


def test_its_decisions_export_the_same_truth_on_which_it_is_evaluated(old):
    written = export_truth(old / "results", old / "again.csv", Store(old / "decisions.sqlite"))
    assert (written.left_out, written.note) == ((), "")
    assert read_truth(old / "again.csv") == read_truth(old / "reviewed.csv")
    (froc,) = evaluate(
        old / "again.csv", old / "results", protocol=Protocol(resamples=0)
    ).everything.frocs
    scores = pd.read_csv(old / "results/clusters.csv").score
    assert sorted(froc.cluster_scores) == pytest.approx(sorted(scores))


def test_the_review_page_shows_its_marks_and_decisions(old, serve):
    link = serve(old / "results", "--decisions", old / "decisions.sqlite").link
    with httpx.Client(trust_env=False, timeout=60) as page:
        first = page.get(f"{link}api/run").json()["images"][0]
        image = {key: first[key] for key in ("name", "pixel_hash")}
        shown = page.get(f"{link}api/image", params=image)
    assert first["progress"] == {"complete": True, "clusters": 1, "decisions": 1}
    best = shown.json()["marks"][0]
    assert (best["proposal"]["score"], best["decision"]["verdict"]) == (first["score"], "accepted")


def test_a_trained_model_opens_and_finds_its_cluster(released, version):
    model, stored = microcalc.load_model(released / "model"), released / "model/model.json"
    assert model.digest == json.loads(stored.read_text())["digest"]
    assert (len(model.seen), bool(model.picture)) == (8, version != "0.1.0")
    best = microcalc.detect(released / "images/a-left.dcm", model).clusters[0]
    assert math.dist((best.x_px, best.y_px), (56, 56)) < 15


@pytest.mark.parametrize("version", ["0.2.0"])
def test_its_remarks_and_outlines_are_all_there(old):
    reviews = Store(old / "decisions.sqlite").reviews().values()
    remarks = {decision.remark for review in reviews for decision in review.decisions}
    assert remarks == {Remark(), Remark(label="amorphous"), Remark("artery", note="tram line")}
    with Record.open(old / "results") as record:
        mask = record.findings("a-left.dcm").mask()
    assert mask.any()
    assert (mask == cv2.imread(old / "results/masks/a-left.dcm.png", cv2.IMREAD_UNCHANGED)).all()
