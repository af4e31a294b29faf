"""Whatever a results folder has been through, it holds nothing stale and ends as a fresh one."""

import os
import re
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from pydicom import dcmread

from microcalc import MicrocalcError, detect_all, layout, load_results
from microcalc.batch.work import perform
from microcalc.results import Record

IMAGES = "1/a.dcm", "2/a.dcm", "3/cut.dcm", "4/c.png", "5/copy.dcm"
OWN_FILES = "decisions.sqlite", "notes/coco.json"
EVERYTHING = {"overlays": True, "masks": True, "crops": True, "dicom_objects": layout.DICOM_OBJECTS}


def stopping_at(last):
    def progress(done, total):
        if done == last:
            raise KeyboardInterrupt

    return progress


def what_it_says(result, path):
    """A UID stands for all but the time. That of a study's report also has its predecessors."""
    if path.name.endswith("study.dcm"):
        evidence = result.CurrentRequestedProcedureEvidenceSequence
        return str([each.to_json() for each in (*evidence, *result.ContentSequence)])
    return result.SOPInstanceUID


def exported(out):
    """Each file's content."""
    paths = [*out.glob("*.csv"), *out.glob("*.json"), *out.glob("*/**/*")]
    return {
        str(path.relative_to(out)): what_it_says(dcmread(path), path)
        if path.suffix == ".dcm"
        # Exams are numbered as they arrive.
        else re.sub(rb"X0000\d", b"X", path.read_bytes())
        for path in paths
        if path.is_file() and path.parent.name != "notes"
    }


class Archive:
    """Its images lie in `root/name`, and those that are offline in `away`."""

    def __init__(self, originals, folder, name="north"):
        self.root, self.away, self.name = folder / "archive", folder / "away", name
        shutil.copytree(originals, self.root / name)
        (self.root / "always.png").write_bytes(b"")
        self.away.mkdir()

    def toggle(self, image):
        """Its folder moves, so that the file itself comes back unchanged."""
        here, there = (each / Path(image).parent for each in (self.root / self.name, self.away))
        here.rename(there) if here.exists() else there.rename(here)

    def restore(self):
        for folder in list(self.away.iterdir()):
            self.toggle(f"{folder.name}/image")

    def rename(self):
        old, self.name = self.name, "south" if self.name == "north" else "north"
        (self.root / old).rename(self.root / self.name)

    def detect(self, out, **options):
        return detect_all(self.root, out, spacing_mm=0.2, workers=1, **options)


@pytest.fixture
def originals(tmp_path, dicom, archive):
    folder = archive("4/c.png", folder=tmp_path / "originals")
    shutil.copytree(dicom(folder / "1/a.dcm", crop=1).parent, folder / "5")
    (folder / "5/a.dcm").rename(folder / "5/copy.dcm")
    dicom(folder / "2/a.dcm", crop=2, ViewPosition="MLO")
    cut = dicom(folder / "3/cut.dcm", study="1.2.3")
    cut.write_bytes(cut.read_bytes()[:-5000])
    return folder


@pytest.fixture
def scans(originals, tmp_path):
    return Archive(originals, tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def in_process(monkeypatch):
    """Saves the seconds that a worker takes to start. Like one, this runs ahead of the record."""

    def run(jobs, count, plan, workers):
        yield from [perform(job, plan) for job in jobs]

    monkeypatch.setattr("microcalc.batch.run.on_this_machine", run)


calls = st.fixed_dictionaries(
    {"min_score": st.sampled_from([0, 0.8, 1])},
    optional={
        **dict.fromkeys(["overlays", "masks", "crops", "dicom"], st.just(True)),
        "dicom_objects": st.sets(st.sampled_from(layout.DICOM_OBJECTS), min_size=1),
        "keep": st.just("PatientName"),
        "stop": st.integers(0, 4),
    },
)
events = st.one_of(
    st.tuples(st.just("toggle"), st.sampled_from(IMAGES)),
    st.tuples(st.just("delete"), st.sampled_from(layout.FOLDERS)),
    st.tuples(st.just("rename"), st.none()),
)
histories = st.lists(st.tuples(st.lists(events, max_size=3), calls), min_size=2, max_size=5)


@pytest.mark.usefixtures("in_process")
def test_any_history_leaves_nothing_stale_and_ends_as_a_fresh_run(originals, tmp_path):
    @cache
    def fresh(name, min_score):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        Archive(originals, folder, name).detect(folder / "out", min_score=min_score, **EVERYTHING)
        return exported(folder / "out")

    def assert_nothing_stale(out, min_score):
        right = {item for name in ("north", "south") for item in fresh(name, min_score).items()}
        for name, content in exported(out).items():
            if name.endswith("study.dcm"):  # It may rightly lack a view that has yet to be given.
                said = re.findall(rb"min score: ([\d.]+)", (out / name).read_bytes())
                assert {*map(float, said)} <= {min_score}
            elif "/" in name:
                assert (name, content) in right

    @settings(max_examples=20, suppress_health_check=list(HealthCheck))
    @given(histories)
    @example(
        [
            ([], {"min_score": 0, **EVERYTHING}),
            ([("toggle", image) for image in IMAGES], {"min_score": 0}),
            ([], {"min_score": 1}),
        ]
    )
    def check(history):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        scans, out = Archive(originals, folder), folder / "out"
        (out / "notes").mkdir(parents=True)
        for name in OWN_FILES:
            (out / name).write_text("mine")
        chosen, objects, rows, before = set(), None, 0, None
        for happenings, call in history:
            for what, where in happenings:
                if what == "delete":
                    shutil.rmtree(out / where, ignore_errors=True)
                    chosen.discard(where)
                else:
                    scans.toggle(where) if where else scans.rename()
            options = {name: call[name] for name in call.keys() - {"stop"}}
            if "dicom" in call or "dicom_objects" in call:
                chosen.add("dicom")
                objects = call.get("dicom_objects", layout.USUAL_DICOM_OBJECTS)
            chosen |= call.keys() & set(layout.FOLDERS)
            held = {item for item in exported(out).items() if "/" in item[0]}
            with suppress(KeyboardInterrupt):
                scans.detect(out, **options, progress=stopping_at(call.get("stop")))
            assert_nothing_stale(out, call["min_score"])
            with Record.open(out) as record:
                assert rows <= (rows := record.count()) <= len(IMAGES) + 1
                state = call["min_score"], objects, {entry.image for entry in record.entries()}
            if state == before:
                assert held <= exported(out).items()
            before = state

        scans.restore()
        last = {"min_score": call["min_score"], "keep": call.get("keep", ())}
        assert not scans.detect(out, **last).problems
        asked = dict.fromkeys(chosen - {"dicom"}, True)
        asked["dicom_objects"] = objects if "dicom" in chosen else ()
        scans.detect(folder / "fresh", **last, **asked)
        assert exported(out) == exported(folder / "fresh")
        assert [(out / name).read_text() for name in OWN_FILES] == ["mine"] * 2

    check()


def test_what_a_worker_wrote_before_a_stop_does_not_outlive_its_threshold(
    scans, out, tmp_path, until
):
    def stop_once_the_worker_is_ahead(done, total):
        if done:
            until(lambda: list(out.rglob("2/a.dcm-1.png")))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scans.detect(
            out, min_score=0, crops=True, dicom=True, progress=stop_once_the_worker_is_ahead
        )
    scans.detect(out, min_score=1, dicom_objects="cad")
    scans.detect(tmp_path / "fresh", min_score=1, crops=True, dicom_objects="cad")
    assert exported(out) == exported(tmp_path / "fresh")


def test_a_new_threshold_while_offline_is_no_success_and_is_made_good(scans, out, command):
    def detect(*options):
        return command("detect", table, "--out", out, "--spacing-mm", 0.2, *options)

    shutil.rmtree(scans.root / "north/3")
    (table := scans.root / "list.csv").write_text("image\nnorth/1/a.dcm\nnorth/4/c.png\n")
    assert detect("--dicom", "--crops", "--workers", 1).returncode == 0
    before = exported(out)
    for image in "1/a.dcm", "4/c.png":
        scans.toggle(image)
    done = detect("--min-score", 0.79, "--workers", 1)
    assert (done.returncode, "a.dcm: no cad, report:" in done.stdout) == (1, True)
    assert "c.png" not in done.stdout
    gone = before.keys() - exported(out).keys()
    assert sorted(name.partition("-")[2] for name in gone) == ["cad.dcm", "report.dcm"]
    scans.restore()
    assert detect("--workers", 1).returncode == 0
    assert exported(out) == before


@pytest.mark.usefixtures("in_process")
class TestInProcess:
    def test_a_refused_view_that_is_offline_keeps_its_exam_and_its_report(self, scans, out):
        (table := scans.root / "list.csv").write_text("image\nnorth/3/cut.dcm\n")
        detect_all(table, out, dicom=True)
        before = exported(out)
        scans.toggle("3/cut.dcm")
        assert not detect_all(table, out).problems
        assert exported(out) == before

    def test_crops_are_kept_up_after_a_run_without_clusters(self, scans, out):
        scans.detect(out, crops=True)
        before = exported(out)
        scans.detect(out, min_score=1)
        assert not list((out / "crops").iterdir())
        scans.detect(out)
        assert exported(out) == before

    def test_coco_goes_with_the_masks_but_a_users_own_stays(self, scans, out):
        scans.detect(out, masks=True)
        shutil.rmtree(out / "masks")
        scans.detect(out, min_score=1)
        assert not (out / "coco.json").exists()
        (out / "coco.json").write_text("mine")
        scans.detect(out)
        assert (out / "coco.json").read_text() == "mine"

    def test_masks_do_not_replace_a_users_own_coco(self, scans, out):
        out.mkdir()
        (own := out / "coco.json").write_text("mine")
        with pytest.raises(MicrocalcError, match=r"would replace .*coco\.json"):
            scans.detect(out, masks=True)
        scans.detect(out)
        assert own.read_text() == "mine"
        own.unlink()
        for _ in range(2):
            scans.detect(out, masks=True)

    def test_a_report_goes_as_soon_as_its_study_has_another_view(self, scans, out):
        scans.toggle("2/a.dcm")
        scans.detect(out, dicom_objects="study")
        assert len(list((out / "dicom").iterdir())) == 2
        scans.restore()
        with pytest.raises(KeyboardInterrupt):
            scans.detect(out, progress=stopping_at(1))
        assert [dcmread(path).StudyInstanceUID for path in (out / "dicom").iterdir()] == ["1.2.3"]

    def test_a_renamed_folder_needs_no_analysis(self, scans, out, tmp_path):
        scans.detect(out, masks=True)
        scans.rename()
        assert scans.detect(out).reused == len(IMAGES) + 1
        scans.detect(tmp_path / "fresh", masks=True)
        assert exported(out) == exported(tmp_path / "fresh")

    def test_a_copy_takes_the_place_of_a_missing_image_with_all_that_was_listed(self, scans, out):
        table = scans.root / "list.csv"
        table.write_text("image,patient,site\nnorth/1/a.dcm,ann,A\nnorth/5/copy.dcm,bea,B\n")
        detect_all([table, scans.root], out, spacing_mm=0.2, keep="site", **EVERYTHING)
        before = load_results(out).images
        shutil.copytree(scans.root / "north", scans.root / "south", copy_function=shutil.copy)
        shutil.rmtree(scans.root / "north")
        table.write_text("image,site\nalways.png,\n")
        detect_all([table, scans.root], out, spacing_mm=0.2, keep="site")
        after = load_results(out).images
        moved = before.assign(image=before.image.str.replace("north", "south"))
        assert after[1:].equals(moved[1:])
        assert not [name for name in exported(out) if "north" in name]

    def test_an_image_that_is_only_touched_does_not_replace_its_offline_copy(self, scans, out):
        scans.detect(out)
        scans.toggle("5/copy.dcm")
        os.utime(scans.root / "north/1/a.dcm")
        scans.detect(out)
        assert len(load_results(out).images) == len(IMAGES) + 1

    def test_what_a_killed_run_left_half_done_is_no_input_and_is_removed(self, scans):
        scans.detect(out := scans.root / "results")
        shutil.copytree(scans.root / "north/1", out / layout.STAGING / "job")
        assert scans.detect(out).reused == len(IMAGES) + 1
        assert not (out / layout.STAGING).exists()
