"""Time `microcalc evaluate` on made-up results: python benchmarks/evaluation.py"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from microcalc.datasets import write_truth
from microcalc.datasets.tables import write_table
from microcalc.records import Calcification, Case, Circle, Cluster, Findings, TrueCalcification
from microcalc.results import Input, Outcome, Record, Run
from microcalc.simulation import phantom

MARKS_PER_IMAGE = 10
SPOT_OFFSETS = (0, 0), (20, 5), (5, 20)
TRUE_PER_IMAGE = 200


def calcifications(x_px: float, y_px: float, score: float) -> tuple[Calcification, ...]:
    places = ((x_px + across, y_px + down) for across, down in SPOT_OFFSETS)
    return tuple(Calcification(x, y, score, 0.3, 5, outline=square(x, y)) for x, y in places)


def square(x_px: float, y_px: float) -> tuple[tuple[float, float], ...]:
    return tuple(
        (x_px + across, y_px + down) for across, down in ((-2, -2), (2, -2), (2, 2), (-2, 2))
    )


def make_results(folder: Path, images: int, singly: bool) -> None:
    """A truth table, a record, and a second detector's tables. One image in ten has a cluster.

    `singly` gives every image a file of 4 megapixels, and outlined true calcifications.
    """
    random = np.random.default_rng(0)
    cases, rows = [], []
    if singly:
        tifffile.imwrite(folder / "phantom.tif", phantom(spacing_mm=0.075)[0].pixels)
    with Record.create(folder / "record", Run(folder, "made up")) as record:
        for n in range(images):
            path, clusters = folder / f"{n}.tif", (Circle(500, 500, 30),) * (n % 10 == 0)
            kind, extras = "cluster" if clusters else "normal", {"density": "ABCD"[n // 4 % 4]}
            case = Case(path, kind, str(n // 4), 0.075, clusters, extras=extras)
            marks = random.uniform(0, (1700, 1700, 0.82), (MARKS_PER_IMAGE, 3))
            if clusters:
                marks[0] = 500, 500, random.uniform(0.78, 1)
            if singly:
                path.symlink_to("phantom.tif")
                places = np.r_[marks[:, :2], random.uniform(0, 1700, (TRUE_PER_IMAGE, 2))]
                true = (TrueCalcification(*xy, outline=square(*xy)) for xy in places.tolist())
                case = replace(case, calcifications=tuple(true)[:TRUE_PER_IMAGE])
            cases.append(case)
            proposals = (Cluster(*m, 5, "grouped", (), calcifications(*m)) for m in marks.tolist())
            record.add(Outcome(Input(path), "analysed", findings=Findings(tuple(proposals))))
            marks[:, 2] += random.normal(0, 0.02, MARKS_PER_IMAGE)
            rows += [(path.relative_to(folder), *mark) for mark in marks.round(6).tolist()]
    write_truth(cases, folder / "truth.csv")
    listed = [(case.image.relative_to(folder), "analysed") for case in cases]
    write_table(folder / "tables/images.csv", ["image", "status"], listed)
    write_table(folder / "tables/clusters.csv", ["image", "x_px", "y_px", "score"], rows)


def time_command(folder: Path, arguments: str) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak megabytes."""
    command = [Path(sys.executable).with_name("microcalc"), "evaluate", "truth.csv", "--out", "out"]
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*command, *arguments.split()], cwd=folder, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"evaluate {arguments} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    print(f"1,000 resamples, and {MARKS_PER_IMAGE} marks an image.")
    calls = ["record", "record tables --by density"]
    runs = [(200, False), (2000, False), (20_000, False), (40, True), (400, True)]
    for images, singly in runs:
        with tempfile.TemporaryDirectory() as name:
            make_results(Path(name), images, singly)
            for arguments in calls[:1] if singly else calls:
                seconds, cpu, megabytes = time_command(Path(name), arguments)
                print(
                    f"{images:6} images, {images * TRUE_PER_IMAGE * singly:6} true calcifications, "
                    f"{arguments:27}{seconds:5.1f} s, CPU {cpu:.1f} s, {megabytes:.0f} MB"
                )
