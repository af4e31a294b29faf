"""Time `microcalc evaluate` on made-up results: python benchmarks/evaluation.py"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from microcalc.datasets import write_truth
from microcalc.datasets.tables import write_table
from microcalc.records import Case, Circle, Cluster, Findings
from microcalc.results import Input, Outcome, Record, Run

MARKS_PER_IMAGE = 10
TARGET_SECONDS, TARGET_MB = 30, 1000


def make_results(folder: Path, images: int) -> None:
    """A truth table, a record, and a second detector's tables. One image in ten has a cluster."""
    random = np.random.default_rng(0)
    cases, rows = [], []
    with Record.create(folder / "record", Run(folder, "made up")) as record:
        for n in range(images):
            path, clusters = (
                folder / f"{n // 4}/view{n % 4}.png",
                (Circle(500, 500, 30),) * (n % 10 == 0),
            )
            kind, extras = "cluster" if clusters else "normal", {"density": "ABCD"[n // 4 % 4]}
            cases.append(Case(path, kind, str(n // 4), 0.1, clusters, extras=extras))
            marks = random.uniform(0, (2000, 2000, 0.82), (MARKS_PER_IMAGE, 3))
            if clusters:
                marks[0] = 500, 500, random.uniform(0.78, 1)
            proposals = tuple(Cluster(*mark, 5, "grouped", (), ()) for mark in marks.tolist())
            record.add(Outcome(Input(path), "analysed", findings=Findings(proposals)))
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
    print(f"1,000 resamples. Target at 20,000 images: {TARGET_SECONDS} s and {TARGET_MB} MB.")
    runs = {200: ["record"], 20_000: ["record", "tables", "record tables --by density"]}
    for images, calls in runs.items():
        with tempfile.TemporaryDirectory() as name:
            make_results(Path(name), images)
            for arguments in calls:
                seconds, cpu, megabytes = time_command(Path(name), arguments)
                print(
                    f"{images:6} images, {images * MARKS_PER_IMAGE:6} marks, {arguments:27}"
                    f"{seconds:5.1f} s ({seconds / TARGET_SECONDS:.2f} of target), CPU {cpu:.1f} s,"
                    f" {megabytes:.0f} MB ({megabytes / TARGET_MB:.2f} of target)"
                )
