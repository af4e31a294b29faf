"""Real processes, really killed."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

from microcalc import MicrocalcError, detect_all, load_results
from microcalc.results import Record

OPTIONS = "--spacing-mm", 0.2, "--min-score", 0


def analysed(out):
    try:
        with Record.open(out) as record:
            return record.count(status="analysed")
    except MicrocalcError:
        return 0


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def mixed(tmp_path, archive, dicom, tables):
    """A folder of every sort of input, and the tables that one undisturbed worker makes of it."""
    folder = archive(*(f"slow{index:03}.png" for index in range(90)), "gate.png")
    for index in range(6):
        dicom(folder / f"{index}.dcm", f"1.2.{9 - index // 2}", index, PatientID=f"p{index // 4}")
    (folder / "empty.png").touch()
    assert detect_all(folder, tmp_path / "one", spacing_mm=0.2, min_score=0, workers=1).clusters
    return folder, tables(tmp_path / "one")


def test_two_workers_lose_nothing_when_one_is_killed(tmp_path, mixed, faults, start, until, tables):
    (folder, expected), out = mixed, tmp_path / "out"
    run = start("microcalc", "detect", folder, "--out", out, "--workers", 2, *OPTIONS)
    pid = until(lambda: (folder / ".waiting").exists() and (folder / ".waiting").read_text())
    os.kill(int(pid), signal.SIGKILL)
    (folder / "gate.png.open").touch()
    assert run.wait() == 1
    assert tables(out) == expected


def test_a_run_goes_on_after_three_kills_and_ctrl_c(tmp_path, mixed, faults, start, until, tables):
    (folder, expected), out, rng = mixed, tmp_path / "out", random.Random(0)
    done = 0
    for stop in signal.SIGKILL, signal.SIGKILL, signal.SIGKILL, signal.SIGINT:
        (folder / "gate.png.open").touch()
        words = "microcalc", "detect", folder, "--out", out, "--workers", 1, *OPTIONS
        run = start(*words, stderr=subprocess.PIPE)
        until(lambda done=done: analysed(out) > done)
        time.sleep(rng.uniform(0, 0.1))
        workers = psutil.Process(run.pid).children()
        run.send_signal(stop)
        errors = run.communicate()[1]
        until(lambda workers=workers: all(map(gone, workers)))
        done = analysed(out)
        assert "Traceback" not in errors
        assert not (out / "images.csv").exists()
    assert (run.returncode, "same command" in errors) == (130, True)
    assert detect_all(folder, out, spacing_mm=0.2, min_score=0, workers=1).reused >= done
    assert tables(out) == expected


def test_a_run_goes_on_after_a_full_disk(tmp_path, mixed, command, tables):
    (folder, expected), out = mixed, tmp_path / "out"

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    done = command("detect", folder, "--out", out, *OPTIONS, "--workers", 1, preexec_fn=little_room)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert 0 < detect_all(folder, out, spacing_mm=0.2, min_score=0, workers=1).reused < 90
    assert tables(out) == expected


@pytest.mark.parametrize("room", [0, 8192])
def test_a_disk_that_is_full_from_the_start_does_not_spoil_the_folder(
    room, tmp_path, archive, command
):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    folder, out = archive("a.png"), tmp_path / "out"
    done = command("detect", folder, "--out", out, *OPTIONS, preexec_fn=little_room)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    with pytest.raises(MicrocalcError, match="before it saved anything"):
        load_results(out)
    assert detect_all(folder, out, spacing_mm=0.2).analysed == 1


def test_a_kill_in_the_middle_of_a_commit_is_rolled_back_by_whoever_comes_next(tmp_path, archive):
    # With so small a cache, the change reaches the file long before it is committed.
    half_done = """import os, sqlite3
db = sqlite3.connect("results.sqlite")
db.execute("PRAGMA cache_size = 1")
db.execute("UPDATE images SET status = 'failed', reason = hex(zeroblob(99999))")
os.kill(os.getpid(), 9)"""
    folder, out = archive("a.png"), tmp_path / "out"
    detect_all(folder, out, spacing_mm=0.2)
    for count in (
        lambda: len(load_results(out).images.query("status == 'analysed'")),
        lambda: detect_all(folder, out, spacing_mm=0.2).reused,
    ):
        subprocess.run([sys.executable, "-c", half_done], cwd=out)
        assert (out / "results.sqlite-journal").stat().st_size
        assert count() == 1


def test_a_bad_decoder_costs_one_image_which_is_tried_again(tmp_path, archive, dicom, faults, rows):
    folder, out = archive("a.png", "hang.png", "greedy.png", "z.png"), tmp_path / "out"
    dicom(folder / "crash.dcm")
    summary = detect_all(folder, out, spacing_mm=0.2, workers=2, timeout_s=3)
    assert (summary.analysed, summary.failed) == (2, 3)
    assert "Segmentation fault" in summary.reasons["crash.dcm"]
    assert "within 3 s" in summary.reasons["hang.png"]
    assert "memory" in summary.reasons["greedy.png"]
    assert [row["status"] for row in rows(out / "exams.csv")] == ["incomplete"]
    faults.unlink()
    summary = detect_all(folder, out, spacing_mm=0.2, workers=1)
    assert (summary.analysed, summary.reused) == (5, 2)


def test_a_lone_image_that_crashes_keeps_a_row(tmp_path, archive, faults, command, rows):
    words = "detect", archive("crash.png"), "--out", tmp_path / "out", *OPTIONS
    done, cause = command(*words), "the worker crashed (Segmentation fault)"
    assert (done.returncode, cause in done.stdout) == (1, True)
    (row,) = rows(tmp_path / "out" / "images.csv")
    assert (row["status"], row["clusters"], row["reason"]) == ("failed", "", cause)


def test_a_lone_image_obeys_a_timeout(tmp_path, archive, faults):
    summary = detect_all(archive("hang.png"), tmp_path / "out", spacing_mm=0.2, timeout_s=1)
    assert summary.reasons == {"hang.png": "not done within 1 s"}


def test_dask_loses_nothing_when_a_worker_is_killed(tmp_path, mixed, faults, start, until, tables):
    (folder, expected), out, note = mixed, tmp_path / "out", tmp_path / "scheduler.json"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    start("dask", "scheduler", *local, "--port", 0, "--scheduler-file", note)
    address = json.loads(until(lambda: note.exists() and note.read_text()))["address"]
    small = "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path
    workers = [start("dask", "worker", address, *local, *small) for _ in range(2)]
    run = start("microcalc", "detect", folder, "--out", out, "--scheduler", address, *OPTIONS)
    pid = until(lambda: (folder / ".waiting").exists() and (folder / ".waiting").read_text())
    (busy,) = (worker for worker in workers if worker.pid == psutil.Process(int(pid)).ppid())
    busy.kill()
    (folder / "gate.png.open").touch()
    assert run.wait() == 1
    assert tables(out) == expected
    (spared,) = set(workers) - {busy}
    assert not [p for p in psutil.Process(spared.pid).children() if "serve()" in p.cmdline()[-1]]
