import os
import shutil
from dataclasses import replace

import pytest

from microcalc import MicrocalcError, detect_all, load_model
from microcalc.models import save_model
from microcalc.results import Record, Run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_a_new_threshold_only_exports_again(tmp_path, archive, out, tables):
    folder = archive("a.png")
    detect_all(folder, out, spacing_mm=0.2, min_score=1)
    before = tables(out)
    assert detect_all(folder, out, spacing_mm=0.2, min_score=0).reused == 1
    detect_all(folder, tmp_path / "fresh", spacing_mm=0.2, min_score=0)
    assert before != tables(out) == tables(tmp_path / "fresh")


def test_a_new_threshold_leaves_no_stale_file(tmp_path, dicom, out):
    source = dicom(tmp_path / "a.dcm")
    detect_all(source, out, min_score=0, overlays=True, dicom=True)
    before = files(out / "overlays"), files(out / "dicom")
    (out / "overlays" / "mine.png").write_bytes(b"my notes")
    assert detect_all(source, out, min_score=1).reused == 1
    detect_all(source, tmp_path / "fresh", min_score=1, overlays=True, dicom=True)
    assert (out / "overlays" / "mine.png").read_bytes() == b"my notes"
    (out / "overlays" / "mine.png").unlink()
    assert before[0] != files(out / "overlays") == files(tmp_path / "fresh" / "overlays")
    assert files(out / "dicom").keys() == files(tmp_path / "fresh" / "dicom").keys()
    assert all(content not in before[1].values() for content in files(out / "dicom").values())


def test_dicom_results_state_a_new_threshold_that_changes_no_cluster(tmp_path, dicom, out):
    source = dicom(tmp_path / "a.dcm")
    for min_score in 0.0001234, 0.0001235:
        detect_all(source, out, min_score=min_score, dicom=True)
    content = b"".join(files(out / "dicom").values())
    assert (b"0.0001234" in content, b"0.0001235" in content) == (False, True)


def test_old_findings_are_never_filed_under_a_changed_image(tmp_path, dicom, out):
    first, second = dicom(tmp_path / "a.dcm"), dicom(tmp_path / "b.dcm", crop=1)
    detect_all([first, second], out, workers=1)
    dicom(second, crop=2, PatientID="another")
    assert "has changed" in detect_all(first, out, workers=1, dicom=True).problems["b.dcm"]
    assert not any(b"another" in content for content in files(out / "dicom").values())


def test_images_put_in_a_folder_named_dicom_are_inputs_and_get_no_dicom_results(dicom, out):
    detect_all(dicom(out / "a.dcm"), out)
    source = dicom(out / "dicom" / "b.dcm", crop=1)
    assert detect_all(out, out, workers=1).analysed == 2
    assert list(source.parent.iterdir()) == [source]


def test_overlays_come_later_and_come_back_without_analysis(archive, out):
    folder = archive("a.png")
    detect_all(folder, out, spacing_mm=0.2)
    for _ in range(2):
        assert detect_all(folder, out, spacing_mm=0.2, overlays=True).reused == 1
        (out / "overlays" / "a.png.png").unlink()


def test_a_changed_file_is_redone_even_with_its_old_size_and_date(tmp_path, dicom, out, rows):
    source = dicom(tmp_path / "a.dcm", SeriesInstanceUID="1.2", SOPInstanceUID="1.3")
    detect_all(source, out, dicom=True)
    before, status = rows(out / "images.csv"), source.stat()
    source.write_bytes(source.read_bytes()[:-256] + source.read_bytes()[-512:-256])
    os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert detect_all(source, out).reused == 0
    assert rows(out / "images.csv")[0]["pixel_hash"] != before[0]["pixel_hash"]
    assert len(files(out / "dicom")) == 3


def test_a_file_that_goes_bad_loses_its_overlay(archive, out):
    folder = archive("a.png")
    detect_all(folder, out, spacing_mm=0.2, overlays=True)
    (folder / "a.png").write_bytes(b"")
    assert detect_all(folder, out, spacing_mm=0.2).refused == 1
    assert not files(out / "overlays")


def test_a_refused_image_is_analysed_once_it_has_a_spacing(archive, dicom, out):
    folder = archive("a.png")
    assert detect_all(dicom(folder / "b.dcm"), out).analysed == 1
    assert detect_all(folder / "a.png", out).refused == 1
    summary = detect_all(folder, out, spacing_mm=0.2, workers=1)
    assert (summary.analysed, summary.reused) == (2, 1)


def test_other_inputs_join_those_already_there(tmp_path, dicom, out, tables):
    first, second = dicom(tmp_path / "z" / "a.dcm"), dicom(tmp_path / "y" / "a.dcm", crop=1)
    detect_all(first, out, overlays=True, workers=1)
    assert "keeps 1 image" in str(detect_all(second, out, workers=1))
    detect_all([first, second], tmp_path / "fresh", overlays=True, workers=1)
    assert tables(out) == tables(tmp_path / "fresh")
    assert files(out / "overlays") == files(tmp_path / "fresh" / "overlays")


def test_moved_images_are_recognised(tmp_path, archive, out, tables):
    folder = archive("a.png")
    detect_all(folder, out, spacing_mm=0.2)
    before = tables(out)
    assert detect_all(folder.rename(tmp_path / "moved"), out, spacing_mm=0.2).reused == 1
    assert tables(out) == before


def test_a_later_batch_with_the_same_names_overwrites_nothing(tmp_path, dicom, out, rows):
    for crop, name in enumerate(["one", "two"]):
        folder = dicom(tmp_path / name / "a.dcm", crop=crop).parent
        detect_all(folder, out)
        shutil.rmtree(folder)
    assert [row["image"] for row in rows(out / "images.csv")] == ["one/a.dcm", "two/a.dcm"]


def test_a_table_can_be_corrected_but_not_dropped(archive, out, rows):
    folder = archive("a.png")
    table = folder / "list.csv"
    for line, reused in ("0.2,", 0), ("0.1,", 0), ("0.1,ann", 1):
        table.write_text(f"image,spacing_mm,patient\na.png,{line}\n")
        assert detect_all(table, out).reused == reused
    with pytest.raises(MicrocalcError, match="from a table"):
        detect_all(folder, out)
    (folder / "a.png").unlink()
    assert detect_all(table, out).reused == 1
    (row,) = rows(out / "images.csv")
    assert (row["status"], row["spacing_mm"], row["patient"]) == ("analysed", "0.1", "P00001")


def test_a_table_gives_unequal_pixel_sizes_and_can_correct_them(archive, out):
    table = archive("a.png") / "list.csv"
    for y_mm, reused in (0.25, 0), (0.25, 1), (0.15, 0):
        table.write_text(f"image,spacing_mm,spacing_y_mm\na.png,0.2,{y_mm}\n")
        assert detect_all(table, out).reused == reused
        with Record.open(out) as record:
            (entry,) = record.entries()
        assert entry.facts.spacing == entry.input.read().spacing == (y_mm, 0.2)


def test_other_settings_are_named_and_change_nothing(tmp_path, archive, out):
    folder, model = archive("a.png"), load_model()
    *weights, last = model.classifier.weights
    other = replace(model, classifier=replace(model.classifier, weights=(*weights, last * 2)))
    save_model(other, tmp_path / "other", "")
    detect_all(folder, out, spacing_mm=0.2)
    before = files(out)
    for options, difference in (
        ({"spacing_mm": 0.1}, "--spacing-mm was 0.2 and is now 0.1"),
        ({"spacing_mm": 0.2, "invert": True}, "--invert was off"),
        ({"spacing_mm": 0.2, "model": tmp_path / "other"}, "model was default .* now other"),
    ):
        with pytest.raises(MicrocalcError, match=difference):
            detect_all(folder, out, **options)
        assert files(out) == before


def test_two_runs_cannot_write_one_folder(archive, out, command):
    folder = archive("a.png")
    with Record.create(out, Run(folder, "default")):
        done = command("detect", folder, "--out", out)
    assert (done.returncode, "another run" in done.stderr) == (2, True)


def test_a_later_release_exports_but_does_not_mix(archive, out, monkeypatch):
    folder = archive("a.png")
    detect_all(folder, out, spacing_mm=0.2)
    monkeypatch.setattr("microcalc.batch.backlog.__version__", "99")
    assert detect_all(folder, out, spacing_mm=0.2, min_score=0.5).reused == 1
    with pytest.raises(MicrocalcError, match="is now 99"):
        detect_all(archive("b.png"), out, spacing_mm=0.2)
    with Record.open(out) as record:
        assert (record.count(), record.run.min_score) == (1, 0.5)


def test_patients_are_matched_by_a_secret_that_is_not_in_the_record(tmp_path, dicom, out, tables):
    first, second = dicom(tmp_path / "a.dcm"), dicom(tmp_path / "b.dcm", crop=1)
    detect_all(first, out)
    before, secret = tables(out), out / ".secret"
    assert secret.stat().st_mode & 0o077 == 0
    assert secret.read_bytes() not in (out / "results.sqlite").read_bytes()
    kept = secret.rename(tmp_path / "kept")
    assert detect_all(first, out).reused == 1
    secret.write_bytes(bytes(32))
    with pytest.raises(MicrocalcError, match="restore it"):
        detect_all(second, out)
    assert tables(out) == before
    kept.replace(secret)
    assert sum(detect_all(second, out, workers=1).exams.values()) == 1


def test_a_table_can_correct_which_images_are_negatives(archive, out):
    table = archive("a.png") / "list.csv"
    for invert in "no", "yes":
        table.write_text(f"image,invert\na.png,{invert}\n")
        assert detect_all(table, out, spacing_mm=0.2).reused == 0
        with Record.open(out) as record:
            assert record.entry("a.png").input.invert == (invert == "yes")
