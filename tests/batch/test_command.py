import os
import re
import subprocess
import sys

import cv2
import psutil
import pydicom
import pytest
from pydicom import Dataset
from threadpoolctl import threadpool_limits

import microcalc
from microcalc import MicrocalcError, detect_all
from microcalc.batch.processes import early_launch
from microcalc.batch.progress import show_progress
from microcalc.datasets.tables import read_table
from microcalc.results import Record


def test_the_demo_finds_its_clusters_and_says_where_the_picture_is(tmp_path, command):
    done = command("demo", "--out", tmp_path / "demo")
    assert done.returncode == 0
    assert "Found 2 of the 2" in done.stdout
    assert cv2.imread(done.stdout.rpartition("picture: ")[2].strip()) is not None


def test_the_demo_spares_a_truth_table(tmp_path, command):
    (tmp_path / "truth.csv").write_text("mine")
    assert command("demo", "--out", tmp_path).returncode == 2
    assert (tmp_path / "truth.csv").read_text() == "mine"


def test_bad_files_get_a_reason_and_the_rest_are_whole(tmp_path, archive, command, rows):
    folder = archive("good.png", "unsized.png", "cut.png")
    (folder / "cut.png").write_bytes((folder / "cut.png").read_bytes()[:9000])
    (folder / "empty.png").touch()
    (folder / "text.png").write_text("no image")
    names = "good", "cut", "empty", "text", "absent"
    listed = "".join(f"{name}.png,0.2\n" for name in names)
    (folder / "list.csv").write_text(f"image,spacing_mm\n{listed}unsized.png,\n")
    out = tmp_path / "out"
    done = command("detect", folder / "list.csv", "--out", out, "--min-score", 0)
    assert done.returncode == 1
    assert "6/6 images" in done.stderr
    images = {row["image"]: row for row in rows(out / "images.csv")}
    causes = {"cut": "truncated", "empty": "empty", "text": "not an image"}
    for name, cause in (causes | {"unsized": "--spacing-mm", "absent": "No such file"}).items():
        row = images[f"{name}.png"]
        assert (row["status"], row["clusters"], row["score"]) == ("refused", "", "")
        assert cause in row["reason"]
        assert row["reason"] in done.stdout
    with threadpool_limits(1):
        expected = microcalc.detect(microcalc.read(folder / "good.png", 0.2), min_score=0)
    assert expected.clusters
    detect_all(folder / "good.png", out / "alone", spacing_mm=0.2, min_score=0)
    with Record.open(out / "alone") as alone:
        assert alone.findings("good.png") == expected
    with Record.open(out) as record:
        assert record.findings("good.png") == expected
    scores = [float(row["score"]) for row in rows(out / "clusters.csv")]
    assert scores == [cluster.score for cluster in expected.clusters]
    spots = sum(len(cluster.calcifications) for cluster in expected.clusters)
    assert len(rows(out / "calcifications.csv")) == spots


@pytest.mark.parametrize(
    "options",
    [
        {"min_score": 80},
        {"min_score": float("nan")},
        {"spacing_mm": -1},
        {"workers": 0},
        {"timeout_s": 0},
        {"model": "nonesuch"},
        {"scheduler": "tpc://127.0.0.1:1"},
        {"scheduler": "127.0.0.1:"},
        {"workers": 2, "scheduler": "tcp://127.0.0.1:1"},
    ],
)
def test_a_wrong_call_makes_no_folder(tmp_path, archive, options):
    with pytest.raises(MicrocalcError):
        detect_all(archive("a.png"), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_wrong_call_exits_with_2(tmp_path, command):
    done = command("detect", tmp_path, "--out", tmp_path / "out")
    assert (done.returncode, "found no images" in done.stderr) == (2, True)


def test_a_command_with_nothing_to_analyse_leaves_no_worker_behind():
    before = set(psutil.Process().children())
    with early_launch():
        (worker,) = set(psutil.Process().children()) - before
    assert not worker.is_running()


def test_the_results_folder_cannot_be_a_file(archive):
    folder = archive("a.png")
    with pytest.raises(MicrocalcError, match="is a file"):
        detect_all(folder, folder / "a.png")


def test_a_script_needs_no_main_guard_and_loads_nothing_heavy(tmp_path, archive):
    archive("a.png", "b.png")
    (tmp_path / "script.py").write_text(
        "import sys, microcalc\n"
        "print(microcalc.detect_all('images', 'out', spacing_mm=0.2).analysed)\n"
        "heavy = {'torch', 'sklearn', 'matplotlib', 'dask', 'highdicom', 'cv2', 'pandas'}\n"
        "heavy.add('numba')  # Only the workers need it.\n"
        "print(*heavy & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path).split() == [b"2"]


def test_invert_gives_a_negative_the_findings_of_its_positive(tmp_path, crops, archive, rows):
    cv2.imwrite(tmp_path / "a.png", 65535 - crops[0])
    options = {"spacing_mm": 0.2, "min_score": 0}
    detect_all(tmp_path / "a.png", tmp_path / "negative", invert=True, **options)
    detect_all(archive("a.png"), tmp_path / "positive", **options)
    negative, positive = (rows(tmp_path / n / "clusters.csv")[0] for n in ("negative", "positive"))
    assert float(negative["score"]) == pytest.approx(float(positive["score"]), abs=1e-3)
    assert float(negative["x_px"]) == pytest.approx(float(positive["x_px"]), abs=0.1)


def test_odd_names_stay_text_and_read_back(tmp_path, archive, rows):
    names = ["=1+1.png", "@sum(a1).png", "a,b;\n\x1b[2J.png", "é ü/-x.png", "007"]
    folder = archive(*names, os.fsdecode(b"caf\xe9.png"))
    (folder / "\x1b[2J.png").touch()
    summary = detect_all(folder, tmp_path / "out", spacing_mm=0.2, overlays=True, workers=1)
    assert (summary.analysed, summary.problems) == (6, {})
    assert "\x1b" not in str(summary)
    assert not any(row["image"][0] in "=+-@0" for row in rows(tmp_path / "out" / "images.csv"))
    read_back = {row["image"] for row in read_table(tmp_path / "out" / "images.csv", ["image"])}
    assert read_back == {*names, "caf\\xe9.png", "\x1b[2J.png"}
    with Record.open(tmp_path / "out") as record:
        entry = record.entry("caf\\xe9.png")
        assert entry.input.read().pixel_hash == entry.facts.pixel_hash


def test_dicom_exams_carry_keys_and_no_identifier(tmp_path, dicom, rows):
    folder, out = tmp_path / "images", tmp_path / "out"
    dicom(folder / "a/cc.dcm")
    dicom(folder / "a/mlo.dcm", crop=1, ViewPosition="MLO")
    dicom(folder / "a/volume.dcm", SOPClassUID="1.2.840.10008.5.1.4.1.1.13.1.3")
    dicom(folder / "a/echo.dcm", SOPClassUID="1.2.840.10008.5.1.4.1.1.6.1", Modality="US")
    dicom(folder / "b/cc.dcm", study="1.2.826.0.1.777.2", crop=2)
    cut = dicom(folder / "b/mlo.dcm", study="1.2.826.0.1.777.2", ViewPosition="MLO")
    cut.write_bytes(cut.read_bytes()[:-5000])
    summary = detect_all(folder, out, overlays=True, workers=1)
    assert "calibrated on" not in str(summary)
    image = rows(out / "images.csv")[0]
    facts = [image[name] for name in ("kind", "raw", "side", "view", "patient", "exam")]
    assert facts == ["digital", "0", "L", "CC", "P00001", "X00001"]
    whole, partial = rows(out / "exams.csv")
    assert (whole["views"], whole["unanalysed"]) == ("2", "0")
    assert (partial["patient"], partial["views"], partial["unanalysed"]) == ("P00001", "2", "1")
    assert whole["status"] != "incomplete"
    assert partial["status"] != "clear"
    content = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    for identifier in b"MRN4711", b"Secret", b"1.2.826.0.1.777":
        assert identifier not in content


def test_results_inside_the_input_folder_are_not_inputs(tmp_path, dicom):
    source = dicom(tmp_path / "dicom" / "a.dcm")
    for out in "first", "first", "second":
        summary = detect_all(tmp_path, tmp_path / out, overlays=True, dicom=True)
        assert (summary.analysed, summary.complete) == (1, True)
    results = [pydicom.dcmread(path) for path in (tmp_path / "first" / "dicom").iterdir()]
    assert [file.StudyInstanceUID for file in results] == ["1.2.826.0.1.777.1"] * 3
    with pytest.raises(MicrocalcError, match="holds dicom"):
        detect_all(source, tmp_path)


def test_a_terminal_shows_the_rate_and_what_workers_log(tmp_path, archive, faults, start):
    folder, (screen, terminal) = archive("talk1.png", "talk2.png", "c.png"), os.openpty()
    options = "--out", tmp_path / "out", "--spacing-mm", 0.2, "--workers", 1
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    assert start("microcalc", "detect", folder, *options, stderr=terminal, env=env).wait() == 0
    shown = os.read(screen, 10_000).decode()
    assert shown.count("Please wait.") == 1
    assert "\x1b[2KPlease wait." in shown  # On a line from which the bar has been erased.
    assert re.search(r"━\S* 3/3 images, [\d.,]+ a second, 0:00:00 left", shown)


@pytest.mark.parametrize(
    ("tags", "missed"),
    [
        ({"BodyPartExamined": "CHEST"}, "1"),
        ({"Modality": "CR", "ViewPosition": ""}, "1"),
        ({"ImageType": ["DERIVED", "PRIMARY", "", "SUBTRACTION"]}, "0"),
    ],
)
def test_a_refused_file_that_may_be_a_view_is_missed(tags, missed, tmp_path, dicom, rows):
    dicom(tmp_path / "images/a.dcm")
    dicom(tmp_path / "images/b.dcm", ImageLaterality="R", **tags)
    assert detect_all(tmp_path / "images", tmp_path / "out", workers=1).refused == 1
    assert rows(tmp_path / "out/exams.csv")[0]["unanalysed"] == missed


def test_a_burst_of_results_does_not_inflate_the_rate(monkeypatch, capsys):
    with show_progress() as show, monkeypatch.context() as patch:
        patch.setattr("time.monotonic", iter([100, 104, 104.001]).__next__)
        for done in range(3):
            show(done, 2)
    assert "2/2 images, 0.5 a second" in capsys.readouterr().err


def test_synthetic_twins_and_modified_views_count_in_their_exam(tmp_path, dicom, rows):
    displaced = Dataset()
    displaced.CodeValue, displaced.CodingSchemeDesignator = "399209000", "SCT"
    view = Dataset()
    view.ViewModifierCodeSequence = [displaced]
    dicom(tmp_path / "in/a.dcm")
    dicom(tmp_path / "in/b.dcm", crop=1, ImageType=["DERIVED", "PRIMARY", "", "GENERATED_2D"])
    dicom(tmp_path / "in/c.dcm", crop=2, ViewCodeSequence=[view])
    detect_all(tmp_path / "in", tmp_path / "out", workers=1)
    images, (exam,) = rows(tmp_path / "out/images.csv"), rows(tmp_path / "out/exams.csv")
    said = [(row["kind"], row["view_modifier"]) for row in images]
    assert said == [("digital", ""), ("synthetic", ""), ("digital", "implant displaced")]
    best = max(float(row["score"]) for row in images)
    assert (exam["views"], float(exam["score"])) == ("2", pytest.approx(best / (2 - best)))


def test_a_malformed_header_is_never_quoted(tmp_path, dicom, command):
    name = b"\x10\0\x10\0PN\x0c\0Secret^Name "
    for vr in "FD", "UL", "DS", "IS", "ZZ":
        path = dicom(tmp_path / f"in/{vr}.dcm")
        path.write_bytes(path.read_bytes().replace(name, name.replace(b"PN", vr.encode())))
    path = dicom(tmp_path / "in/uid.dcm")
    path.write_bytes(path.read_bytes().replace(b"1.2.826.0.1.777.1", b"Secret.826.1.77.1"))
    alone = command("detect", path, "--out", tmp_path / "alone", "--dicom")
    done = command("detect", path.parent, "--out", tmp_path / "out", "--dicom", "--workers", 1)
    assert "6 analysed" in done.stdout
    assert "FD.dcm: no cad, report, outlines: DICOM results cannot copy PatientName" in done.stdout
    assert "Secret" not in alone.stdout + alone.stderr + done.stdout + done.stderr
