"""What microcalc 0.1.0 stored still opens whole. `released/make.py` says how it was made."""

import csv
import json
import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pandas as pd
import pydicom
import pytest

import microcalc
from microcalc import MicrocalcError, detect_all, load_results
from microcalc.datasets import read_truth
from microcalc.evaluation import Protocol, evaluate
from microcalc.results import Record, export
from microcalc.review import Store, export_truth

RELEASED = Path(__file__).with_name("released") / "0.1.0"
TABLES = "images", "clusters", "calcifications", "exams"


@pytest.fixture
def old(tmp_path):
    """A copy whose records point at the copied images, as if the runs had been made there."""
    folder = shutil.copytree(RELEASED, tmp_path.resolve() / "old")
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


def assert_tables_as_released(folder):
    for name in TABLES:
        with (RELEASED / f"results/{name}.csv").open() as a, (folder / f"{name}.csv").open() as b:
            for then, now in zip(csv.DictReader(a), csv.DictReader(b), strict=True):
                assert then.items() <= now.items()


def test_a_results_folder_loads_whole_and_is_left_untouched():
    before, results = content(RELEASED), load_results(RELEASED / "results")
    for name in TABLES:
        then = pd.read_csv(RELEASED / f"results/{name}.csv")
        now = getattr(results, name)[then.columns]
        pd.testing.assert_frame_equal(now, then.astype(now.dtypes), rtol=1e-14)
    assert results.others.empty
    assert results.images[["input", "view_modifier"]].isna().all(axis=None)
    assert content(RELEASED) == before


def test_it_is_exported_with_or_without_an_upgrade_and_keeps_every_proposal(old):
    def everything():
        with Record.open(old / "results") as record:
            entries = list(record.entries())
            assert record.run.version == "0.1.0"
            assert entries[-1].input.read().pixel_hash == entries[-1].facts.pixel_hash
            return record.marks(), [record.findings(entry.image) for entry in entries]

    before, dicom = everything(), content(old / "results/dicom")
    with Record.open(old / "results") as record:
        export(record)
    assert_tables_as_released(old / "results")
    summary = detect_all(old / "images/list.csv", old / "results", spacing_mm=0.2, min_score=0.5)
    assert (summary.reused, "microcalc 0.1.0" in str(summary)) == (5, True)
    assert_tables_as_released(old / "results")
    assert (everything(), content(old / "results/dicom")) == (before, dicom)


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


def test_a_stopped_run_shows_what_is_pending_and_stays_for_its_own_version_to_finish(old):
    results = load_results(old / "stopped")
    assert results.images.status.tolist() == ["analysed"] * 2 + ["pending"] * 3
    with pytest.raises(MicrocalcError, match=r"microcalc was 0\.1\.0"):
        detect_all(old / "images/list.csv", old / "stopped", spacing_mm=0.2)
    with closing(sqlite3.connect(old / "stopped/results.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)


def test_its_decisions_export_the_same_truth_on_which_it_is_evaluated(old):
    written = export_truth(old / "results", old / "again.csv", Store(old / "decisions.sqlite"))
    assert (written.left_out, written.note) == ((), "")
    assert read_truth(old / "again.csv") == read_truth(old / "reviewed.csv")
    (froc,) = evaluate(
        old / "again.csv", old / "results", protocol=Protocol(resamples=0)
    ).everything.frocs
    scores = pd.read_csv(RELEASED / "results/clusters.csv").score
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


def test_a_trained_model_opens_and_finds_its_cluster():
    model, stored = microcalc.load_model(RELEASED / "model"), RELEASED / "model/model.json"
    assert model.digest == json.loads(stored.read_text())["digest"]
    assert len(model.seen) == 8
    best = microcalc.detect(RELEASED / "images/a-left.dcm", model).clusters[0]
    assert math.dist((best.x_px, best.y_px), (56, 56)) < 15
