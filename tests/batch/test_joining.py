"""From a cohort's table to data frames that join it."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import httpx
import pandas as pd
import pytest

from microcalc import MicrocalcError, detect_all, load_results
from microcalc.evaluation.marks import read_results
from microcalc.results import Record

TEXTS = ["007", "=1+1", "NA", "./1.50", "Zoë; 3-4"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_table_joins_its_results_however_it_spells_its_paths(tmp_path, archive, out, rows):
    folder = archive("a.png", "x/b.png", "x/c.png", "d.png", "007", "unlisted.png")
    names = [f"{folder}/a.png", "./x/b.png", "x\\c.png", "../images/d.png", "./007", "gone.png"]
    table = pd.DataFrame({"image": [*names, names[0]], "row": range(7)})
    table.to_csv(folder / "list.csv", index=False)
    detect_all([folder / "list.csv", folder], out, spacing_mm=0.2, workers=1)
    images = load_results(out).images
    joined = table.merge(images, left_on="image", right_on="input")
    assert joined.row.tolist() == list(range(7))
    assert joined.status.tolist() == ["analysed"] * 5 + ["refused", "analysed"]
    assert images.image[images.input.isna()].tolist() == ["unlisted.png"]
    assert rows(out / "images.csv")[0]["input"] == "'./007"
    detect_all(folder, out, spacing_mm=0.2)
    assert load_results(out).images.equals(images)


def test_a_file_spelt_in_two_ways_is_analysed_once_and_joins_on_both(archive, out, monkeypatch):
    monkeypatch.chdir(archive("a.png"))
    table = pd.DataFrame({"image": ["a.png", "./a.png", "a.png"], "row": range(3)})
    summary = detect_all(table, out, spacing_mm=0.2, min_score=0)
    assert (summary.analysed, "such as a.png and ./a.png" in str(summary)) == (1, True)
    results = load_results(out)
    joined = table.merge(results.images, left_on="image", right_on="input")
    assert joined.row.tolist() == [0, 1, 2]
    assert joined.clusters.tolist() == [len(results.clusters)] * 3
    (out / "results.sqlite").unlink()  # The tables alone still stand for one image.
    assert [image.name for image in read_results(out).images] == ["a.png"]


def test_the_output_of_import_joins_its_results(tmp_path, crops, command, out):
    (films := tmp_path / "mias").mkdir()
    for number in 1, 2:
        cv2.imwrite(films / f"mdb00{number}.pgm", crops[number])
    (films / "Info.txt").write_text(
        "mdb001 F CALC M 60 960 9\nmdb001 F CALC B 30 950 9\nmdb002 G NORM\n"
    )
    truth = tmp_path / "tables" / "truth.csv"
    assert command("import", "mias", films, "--out", truth).returncode == 0
    assert command("detect", truth, "--out", out, "--keep", "severity").returncode == 0
    joined = pd.read_csv(truth).merge(load_results(out).images, left_on="image", right_on="input")
    assert joined.status.tolist() == ["analysed"] * 3
    assert joined.severity_y[0] == "B | M"


def test_a_data_frame_is_a_table_and_kept_text_stays_text(archive, out, monkeypatch, rows):
    names = [f"{number}.png" for number in range(5)]
    monkeypatch.chdir(archive(*names))
    frame = pd.DataFrame(
        {"image": map(Path, names), "Spacing mm": 0.2, "Note": TEXTS, "age": [61, None, 7, 8, 9]}
    )
    assert detect_all(frame, out, keep=["Note", "age"], workers=1).analysed == 5
    images = load_results(out).images
    assert (images.input.tolist(), images.Note.tolist()) == (names, TEXTS)
    assert images.age.fillna("").tolist() == ["61", "", "7", "8", "9"]
    assert [row["Note"] for row in rows(out / "images.csv")][:2] == ["'007", "'=1+1"]
    with pytest.raises(MicrocalcError, match="the data frame, row 1: image is empty"):
        detect_all(frame.assign(image=["0.png", *[None] * 4]), out)
    with pytest.raises(MicrocalcError, match="no column named image"):
        detect_all(frame.drop(columns="image"), out)


def test_kept_values_come_without_analysis_and_go_without_a_trace(tmp_path, dicom, out, rows):
    said = {"StudyDate": "20230102", "SpecificCharacterSet": "ISO_IR 100", "PatientName": "Zoë^Q"}
    dicom(tmp_path / "a.dcm", **said)
    dicom(tmp_path / "b.dcm", crop=1, ViewPosition="MLO", **said)
    table = tmp_path / "list.csv"
    table.write_text("image,site\na.dcm,Northgate\nb.dcm,\n")
    keep = ["site", "StudyDate", "ViewPosition", "PatientName", "PatientID"]
    detect_all(table, out, workers=1)
    assert detect_all(table, out, keep=keep, workers=1).reused == 2
    later = dicom(tmp_path / "c.dcm", study="1.2.3", crop=2, StudyDate="20240102")
    detect_all(later, out, keep=keep)
    first = ["Northgate", "20230102", "CC", "Zoë^Q", "MRN4711"]
    assert [rows(out / "images.csv")[0][name] for name in keep] == first
    exams = [[row[name] for name in keep[:3]] for row in rows(out / "exams.csv")]
    assert exams == [["Northgate", "20230102", ""], ["", "20240102", "CC"]]
    before = load_results(out).images
    detect_all(dicom(tmp_path / "d.dcm", StudyDate="20250102"), out)
    after = load_results(out).images
    assert after[:3].equals(before)
    assert after.loc[3, keep].isna().all()
    detect_all([table, tmp_path], out)
    for text in b"Northgate", b"20230102", b"MRN4711", b"Secret":
        assert text not in everything_in(out)


def test_keeping_another_attribute_for_new_images_loses_no_earlier_one(tmp_path, dicom, out):
    detect_all(dicom(tmp_path / "a.dcm", StudyDate="20230102"), out, keep="StudyDate")
    detect_all(dicom(tmp_path / "b.dcm", crop=1), out, keep="PatientID")
    first = load_results(out).images.iloc[0]
    assert (first.StudyDate, first.PatientID) == ("20230102", "MRN4711")


def test_a_table_erases_a_kept_name_when_every_image_is_gone(tmp_path, dicom, out):
    detect_all(source := dicom(tmp_path / "a.dcm"), out, keep="PatientName")
    source.unlink()
    (table := tmp_path / "list.csv").write_text("image\na.dcm\n")
    assert detect_all(table, out).analysed == 1
    assert b"Secret" not in everything_in(out)


def test_a_kept_name_is_erased_while_the_folder_is_under_review(tmp_path, dicom, out, serve):
    source = dicom(tmp_path / "a.dcm")
    detect_all(source, out, keep="PatientName")
    link = serve(out).link
    with httpx.Client(trust_env=False, timeout=60) as page:

        def look(done, total):
            assert page.get(f"{link}api/run").json()["images"]

        detect_all([source, dicom(tmp_path / "b.dcm", crop=1)], out, progress=look)
        assert b"Secret" not in everything_in(out)
        look(0, 0)


def test_erasing_is_not_reported_done_while_a_reader_holds_the_old_values(tmp_path, dicom, out):
    def read_halfway(done, total):
        reader.execute("BEGIN" if done == 0 else "SELECT 1")
        reader.execute("SELECT * FROM images").fetchall()

    sources = [dicom(tmp_path / "a.dcm"), dicom(tmp_path / "b.dcm", crop=1)]
    detect_all(sources[0], out, keep="PatientName")
    with closing(sqlite3.connect(out / "results.sqlite")) as reader:
        with pytest.raises(MicrocalcError, match="erased values are still in"):
            detect_all(sources, out, progress=read_halfway)
        reader.rollback()
        detect_all(sources, out)
        assert b"Secret" not in everything_in(out)


def test_a_kept_name_is_erased_for_a_missing_image_too_but_not_by_new_ones(tmp_path, dicom, out):
    first, second = dicom(tmp_path / "in/a.dcm"), dicom(tmp_path / "in/b.dcm", crop=1)
    detect_all([first, second], out, keep="PatientName", workers=1)
    first.unlink()
    second.unlink()
    detect_all(dicom(tmp_path / "in/c.dcm", crop=2), out)
    assert load_results(out).images.PatientName.count() == 2
    detect_all(tmp_path / "in", out)
    assert len(load_results(out).images) == 3
    assert b"Secret" not in everything_in(out)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (["Views", "views"], "would be one column"),
        ("score", "neither a column"),
        ("studydate", "did you mean StudyDate"),
        ("PixelData", "neither a column"),
    ],
)
def test_a_name_that_cannot_be_kept_is_a_wrong_call(archive, out, name, cause):
    table = archive("a.png") / "list.csv"
    table.write_text("image,patient,views\na.png,ann,4\n")
    with pytest.raises(MicrocalcError, match=cause):
        detect_all(table, out, keep=name)
    assert not out.exists()


def test_a_kept_column_never_takes_the_place_of_a_result(tmp_path, dicom, out):
    frame = pd.DataFrame({"image": [dicom(tmp_path / "a.dcm")], "patient": "007", "status": "dead"})
    detect_all(frame, out, keep=["patient", "status"])
    results, names = load_results(out), ["patient", "input_patient", "input_status"]
    for table in results.images, results.exams:
        assert table.loc[0, names].tolist() == ["P00001", "007", "dead"]
    assert results.images.status[0] == "analysed"


def test_what_a_table_said_holds_when_its_image_is_named_without_it(tmp_path, dicom, out):
    def stop(done, total):
        if done == 1:
            raise KeyboardInterrupt

    files = [dicom(tmp_path / f"{name}.dcm") for name in "ab"]
    frame = pd.DataFrame({"image": files, "patient": "ann", "spacing_mm": [None, 0.19]})
    with pytest.raises(KeyboardInterrupt):
        detect_all(frame, out, workers=1, progress=stop)
    detect_all(tmp_path, out, workers=1)
    images = load_results(out).images
    assert images.patient.tolist() == ["P00001"] * 2
    assert images.spacing_mm.tolist() == [0.2, 0.19]


def keys(folder):
    with Record.open(folder) as record:
        return {
            entry.image: (entry.patient, entry.exam) for entry in record.entries() if entry.exam
        }


def test_added_inputs_never_change_a_key_even_one_of_a_stopped_run(tmp_path, dicom, out):
    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    files = {n: dicom(tmp_path / f"{n}.dcm", f"1.2.{n}", PatientID=f"p{n % 4}") for n in range(5)}
    with pytest.raises(KeyboardInterrupt):
        detect_all([files[2], files[3], files[4]], out, workers=1, progress=stop)
    assert load_results(out).images.status.tolist() == ["analysed", "analysed", "pending"]
    shown = keys(out)
    assert list(shown) == ["2.dcm", "3.dcm"]
    for added in [files[1]], files.values():
        detect_all(added, out, workers=1)
        assert keys(out).items() > shown.items()
        shown = keys(out)
    assert [patient[-1] for patient, _ in shown.values()] == list("43124")
    assert len({exam for _, exam in shown.values()}) == 5


def test_a_name_that_is_not_utf8_differs_from_its_twin_and_reads_back(archive, out, tmp_path):
    folder = archive(os.fsdecode(b"caf\xe9.png"), "caf\\xe9.png")
    assert detect_all(folder, out, spacing_mm=0.2, workers=1).analysed == 2
    first = load_results(out).images
    assert first.image.tolist() == ["caf\\x5cxe9.png", "caf\\xe9.png"]
    detect_all(shutil.copy(out / "images.csv", folder), tmp_path / "again", workers=1)
    again = load_results(tmp_path / "again").images
    assert again[["input", "pixel_hash"]].equals(
        first.assign(input=first.image)[["input", "pixel_hash"]]
    )
    assert again.pixel_hash.nunique() == 2
