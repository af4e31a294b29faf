"""A run that needs no data: a phantom, its truth table, and the results."""

from pathlib import Path

import cv2

from microcalc import layout
from microcalc.batch.run import detect_all
from microcalc.batch.summary import Summary
from microcalc.datasets import write_truth
from microcalc.errors import MicrocalcError
from microcalc.evaluation.matching import match
from microcalc.records import Case
from microcalc.results import Record
from microcalc.simulation import phantom


def run_demo(out: Path) -> tuple[Summary, int, int]:
    """The run's summary, how many planted clusters it found, and how many there are."""
    image, planted = phantom()
    path, truth = out.resolve() / "phantom.tif", out / "truth.csv"
    ours = {path.name, truth.name, layout.RECORD}
    there = {entry.name for entry in out.glob("*")}
    if there & ours and path.name not in there:
        raise MicrocalcError(f"{out} holds {min(there & ours)}; give the demo a new folder")
    out.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".tif", image.pixels)[1].data)
    case = Case(path, "cluster", patient="phantom", spacing_mm=image.spacing.x_mm, clusters=planted)
    write_truth([case], truth)
    summary = detect_all(truth, out, overlays=True)
    with Record.open(out) as record:
        marks = [(m.x_px, m.y_px, m.score) for m in record.marks() if m.image == path.name]
    scores = match(marks, planted, image.spacing).cluster_scores
    return summary, int((scores >= summary.min_score).sum()), len(planted)
