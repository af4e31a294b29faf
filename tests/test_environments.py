"""The first run after installing, a read-only container, and a program with threads."""

import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

import microcalc
from microcalc.simulation import phantom


def film(folder):
    Image.fromarray(np.uint8(phantom(spacing_mm=0.2)[0].pixels >> 4)).save(folder / "film.png")
    return folder / "film.png", "--spacing-mm", 0.2, "--out", folder / "results"


def test_compiling_is_announced_once(command, tmp_path):
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    demo = command("demo", "--out", tmp_path / "demo", env=fresh)
    detect = command("detect", *film(tmp_path), env=fresh)
    assert (demo.returncode, detect.returncode) == (0, 0)
    assert (demo.stderr.count("Compiling"), detect.stderr.count("Compiling")) == (1, 0)


def test_detect_runs_where_no_cache_can_be_written(command, tmp_path):
    package, home = tmp_path / "site/microcalc", tmp_path / "home"
    no_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(microcalc.__file__).parent, package, ignore=no_caches)
    # Permissions do not stop root, but a file in a folder's place stops everybody.
    for blocked in home, *(each.with_name("__pycache__") for each in package.rglob("__init__.py")):
        blocked.touch()
    container = {"PYTHONPATH": str(package.parent), "HOME": str(home)}
    done = command("detect", *film(tmp_path), env=container)
    assert done.returncode == 0
    assert "NUMBA_CACHE_DIR" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_spawned_process_detects_while_a_thread_does():
    image = phantom(spacing_mm=0.2)[0]
    spawning = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with ThreadPoolExecutor(1) as threads, spawning as processes:
        here = [threads.submit(microcalc.detect, image) for _ in range(10)]
        there = processes.submit(microcalc.detect, image).result(timeout=120)
    assert len(there.clusters) == len(here[-1].result().clusters) > 0
