"""UIDs, names and reruns."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from pydicom import dcmread, uid
from results.dicom.samples import FINDINGS, FORMS, PIXELS, cluster, read, source, write

from microcalc.errors import MicrocalcError
from microcalc.records import Findings


def uids(paths):
    return [result.SOPInstanceUID for result in read(paths)]


def state_of(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*.dcm")}


@pytest.mark.parametrize("form", FORMS)
def test_results_join_the_study_of_any_source(form, tmp_path):
    path = source(tmp_path, **FORMS[form])
    image, results = dcmread(path), read(write(path))
    for result in results:
        for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "PatientIdentityRemoved"):
            assert str(result.get(keyword, "")) == str(image.get(keyword, ""))
    assert len({dataset.SeriesInstanceUID for dataset in (image, *results)}) == 4


def test_a_source_without_a_preamble_gets_the_same_results(tmp_path):
    path, bare = source(tmp_path), tmp_path / "bare"
    image = dcmread(path)
    del image.file_meta
    image.preamble = None
    image.save_as(bare, implicit_vr=True, little_endian=True)
    assert uids(write(bare)) == uids(write(path))


def test_a_rerun_touches_nothing(tmp_path):
    path = source(tmp_path)
    first = write(path)
    before = state_of(tmp_path)
    assert write(path) == first
    assert state_of(tmp_path) == before
    assert sorted((tmp_path / "out").iterdir()) == sorted(first)


@pytest.mark.parametrize("form", ["plain", "colour"])
def test_the_same_analysis_elsewhere_has_the_same_uids(form, tmp_path):
    path = source(tmp_path, **FORMS[form])
    moved = Path(shutil.copy(path, tmp_path / "moved"))
    assert uids(write(path)) == uids(write(moved, folder=tmp_path / "other"))


def test_different_content_never_shares_a_uid(tmp_path):
    path = source(tmp_path)
    seen = [
        *uids(write(path)),
        *uids(write(path, None)),
        *uids(write(path, Findings(()))),
        *uids(write(path, replace(FINDINGS, min_score=0.9))),
        *uids(write(path, Findings((cluster(60.01, 70, 0.95),), min_score=0.9))),
        *uids(write(path, model_digest="retrained")),
        *uids(write(source(tmp_path, "other.dcm", SOPInstanceUID="1.2.3.4.6"))),
        *uids(write(source(tmp_path, "renamed.dcm", PatientName="Roe^Joan"))),
    ]
    assert len(set(seen)) == len(seen) == 22
    assert all(uid.UID(value).is_valid for value in seen)


def test_the_views_of_a_study_share_their_series(tmp_path):
    def series(**attributes):
        return [result.SeriesInstanceUID for result in read(write(source(tmp_path, **attributes)))]

    assert series() == series(SOPInstanceUID="1.2.3.5.1", SeriesInstanceUID="1.2.3.5")
    assert set(series()).isdisjoint(series(StudyInstanceUID="1.2.4"))
    # Laterality belongs to a series of presentation states.
    assert series()[2] != series(ImageLaterality="R")[2]


def test_new_results_replace_old_ones(tmp_path):
    path = source(tmp_path)
    for findings in (FINDINGS, Findings(()), None, FINDINGS):
        written = write(path, findings)
        assert sorted((tmp_path / "out").iterdir()) == sorted(written)


def test_two_images_with_one_uid_keep_their_own_results(tmp_path):
    write(source(tmp_path, "one.dcm"))
    write(source(tmp_path, "two.dcm", pixels=PIXELS[::-1]), Findings(()))
    assert len(list((tmp_path / "out").iterdir())) == 6


def test_a_damaged_result_is_mended(tmp_path):
    path = source(tmp_path)
    cad, *_ = write(path)
    whole = cad.read_bytes()
    cad.write_bytes(whole[:-100])
    write(path)
    assert cad.stat().st_size == len(whole)


def test_a_full_disk_leaves_the_old_results_whole(tmp_path, monkeypatch):
    def fill_up(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError("No space left on device")

    path = source(tmp_path)
    written, before = write(path), state_of(tmp_path)
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match="No space"):
        write(path, Findings(()))
    assert state_of(tmp_path) == before
    assert sorted((tmp_path / "out").iterdir()) == sorted(written)


def test_workers_may_write_the_same_results_at_once(tmp_path):
    path = source(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        written, *_ = pool.map(write, [path] * 4)
    assert sorted((tmp_path / "out").iterdir()) == sorted(written)
    assert len(uids(written)) == 3


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_names_and_warnings_carry_no_patient_details(tmp_path, recwarn):
    path = source(tmp_path, "Doe.dcm", SOPInstanceUID="../Doe", StudyInstanceUID="Doe")
    recwarn.clear()
    for written in write(path):
        assert written.parent == tmp_path / "out"
        assert "Doe" not in written.name
    assert not recwarn


def test_what_is_no_mammogram_gets_no_report_of_failure(tmp_path):
    (tmp_path / "cut").write_bytes(source(tmp_path).read_bytes()[:200])
    scan = source(tmp_path, "scan.dcm", Modality="CT")
    nameless = source(tmp_path, "nameless.dcm", StudyInstanceUID=None)
    for path in (tmp_path / "cut", tmp_path / "gone", scan, nameless):
        assert write(path, None) == []


def test_truncated_pixels_get_a_report_of_failure(tmp_path):
    path = source(tmp_path)
    path.write_bytes(path.read_bytes()[:-5000])
    assert len(write(path, None)) == 1


def test_an_image_without_a_study_cannot_be_referred_to(tmp_path):
    with pytest.raises(MicrocalcError, match="without a StudyInstanceUID"):
        write(source(tmp_path, StudyInstanceUID=None))
