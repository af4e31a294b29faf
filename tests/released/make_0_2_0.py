"""How the files in 0.2.0/ were made, from phantoms. It runs only under microcalc 0.2.0.

Usage: python make_0_2_0.py FOLDER. The files stand for what users have stored, so never make them
anew.
"""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

import cv2
from make_0_1_0 import SMALL, save_images, stop

import microcalc
from microcalc.datasets import write_truth
from microcalc.records import Case, Circle, Remark
from microcalc.results import Record
from microcalc.review import Store, export_truth
from microcalc.review.decisions import Decision, Review
from microcalc.simulation import phantom
from microcalc.training import Config, train


def make_results(folder):
    images = folder / "images"
    save_images(images)
    (images / "list.csv").write_text(
        "image,patient,spacing_mm,spacing_y_mm,invert,site\n"
        "a-left.dcm,,,,,north\na-right.dcm,,,,,north\nb-cut.dcm,,,,,north\n"
        "c.png,c,,,,south\nd-negative.png,d,0.2,0.19,yes,south\n"
    )
    options = {
        "spacing_mm": 0.2,
        "min_score": 0.5,
        "keep": ["site", "StudyDate"],
        "masks": True,
        "crops": True,
        "dicom_objects": "cad,report,outlines,segmentation,study",
        "workers": 1,
    }
    microcalc.detect_all(images / "list.csv", folder / "results", **options)
    with suppress(KeyboardInterrupt):
        microcalc.detect_all(images / "list.csv", folder / "stopped", **options, progress=stop)


def make_decisions(folder):
    store, results = Store(folder / "decisions.sqlite"), folder / "results"
    with Record.open(results) as record:
        left, right, plain = map(record.entry, ("a-left.dcm", "a-right.dcm", "c.png"))
        best = record.findings("a-left.dcm").proposals[0]
    accepted = Decision("accepted", Circle(best.x_px, best.y_px, 25), Remark(label="amorphous"))
    rejected = Decision("rejected", Circle(20, 30, 10), Remark(reason="artery", note="tram line"))
    for entry, decision in (left, accepted), (right, rejected):
        store.change(entry.facts.pixel_hash, Review.deciding, decision)
        store.change(entry.facts.pixel_hash, Review.completing)
    store.change(plain.facts.pixel_hash, Review.deciding, Decision("added", Circle(56, 56, 25)))
    store.keep_bookmark(results, {"order": "name"})
    export_truth(results, folder / "reviewed.csv", store)


def make_model(folder):
    (site := folder / "site").mkdir()
    cases = [Case(site / f"{seed}.tif", "normal", str(seed), 0.2) for seed in range(10, 18)]
    for case in cases:
        cv2.imwrite(case.image, phantom(int(case.patient), 0.2, clusters=0)[0].pixels)
    write_truth(cases, site / "truth.csv")
    (site / "small.toml").write_text(f"{SMALL}picture.epochs = 8")
    train(site / "truth.csv", folder / "model", Config.read(site / "small.toml"))
    shutil.rmtree(site)


if __name__ == "__main__":
    assert microcalc.__version__ == "0.2.0"
    for make in make_results, make_decisions, make_model:
        make(Path(sys.argv[1]))
