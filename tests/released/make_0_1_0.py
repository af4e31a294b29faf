"""How the files in 0.1.0/ were made, from phantoms. It runs only under microcalc 0.1.0.

Usage: python make_0_1_0.py FOLDER. The files stand for what users have stored, so never make them
anew.
"""

import sys
from contextlib import suppress
from pathlib import Path

import cv2
from pydicom import Dataset, uid

import microcalc
from microcalc.datasets import write_truth
from microcalc.records import Case, Circle
from microcalc.results import Record
from microcalc.review import Store, export_truth
from microcalc.review.decisions import Decision, Review
from microcalc.simulation import phantom
from microcalc.training import Config, train

SMALL = """
classifier = { scenes = 40, ammlp = { hidden = [16], epochs = 8 } }
detail = { scenes = 6, ammlp = { hidden = [4], epochs = 4 } }
context = { scenes = 40, ammlp = { hidden = [8] } }
stages.grouping.min_density = 0.1
"""


def crop(seed, clusters):
    """A square around the place of a phantom's first cluster."""
    circle = phantom(seed, spacing_mm=0.2)[1][0]
    top, left = round(circle.y_px) - 56, round(circle.x_px) - 56
    pixels = phantom(seed, spacing_mm=0.2, clusters=clusters)[0].pixels
    return pixels[top : top + 112, left : left + 112].copy()


def save_view(path, pixels, patient, side):
    view = Dataset()
    view.SOPClassUID = uid.DigitalMammographyXRayImageStorageForPresentation
    view.StudyInstanceUID, view.SeriesInstanceUID = f"2.25.{patient}", uid.generate_uid()
    view.Modality, view.PatientID, view.StudyDate = "MG", f"phantom{patient}", f"202{patient}0102"
    view.ImageLaterality, view.ViewPosition, view.ImagerPixelSpacing = side, "CC", [0.2, 0.2]
    view.set_pixel_data(pixels, "MONOCHROME2", 16)
    view.save_as(path, enforce_file_format=True)


def save_images(images):
    images.mkdir(parents=True)
    save_view(images / "a-left.dcm", crop(0, 2), 3, "L")
    save_view(images / "a-right.dcm", crop(1, 0), 3, "R")
    save_view(images / "b-cut.dcm", crop(1, 0), 4, "L")
    (images / "b-cut.dcm").write_bytes((images / "b-cut.dcm").read_bytes()[:900])
    cv2.imwrite(images / "c.png", crop(2, 2))
    cv2.imwrite(images / "d-negative.png", 65535 - crop(3, 0))


def stop(done, total):
    if done == 2:
        raise KeyboardInterrupt


if __name__ == "__main__":
    assert microcalc.__version__ == "0.1.0"
    folder = Path(sys.argv[1])
    images, results, site = folder / "images", folder / "results", folder / "site"
    save_images(images)
    (images / "list.csv").write_text(
        "image,patient,spacing_mm,spacing_y_mm,invert\n"
        "a-left.dcm,,,,\na-right.dcm,,,,\nb-cut.dcm,,,,\nc.png,c,,,\nd-negative.png,d,0.2,0.19,yes\n"
    )
    microcalc.detect_all(images / "list.csv", results, spacing_mm=0.2, min_score=0.5, dicom=True)
    with suppress(KeyboardInterrupt):
        options = {"spacing_mm": 0.2, "workers": 1, "progress": stop}
        microcalc.detect_all(images / "list.csv", folder / "stopped", **options)

    store = Store(folder / "decisions.sqlite")
    with Record.open(results) as record:
        left, right, plain = (record.entry(name) for name in ("a-left.dcm", "a-right.dcm", "c.png"))
        best = record.findings("a-left.dcm").proposals[0]
    store.change(
        left.pixel_hash, Review.deciding, Decision("accepted", Circle(best.x_px, best.y_px, 25))
    )
    store.change(left.pixel_hash, Review.completing)
    store.change(right.pixel_hash, Review.deciding, Decision("rejected", Circle(20, 30, 10)))
    store.change(right.pixel_hash, Review.completing)
    store.change(plain.pixel_hash, Review.deciding, Decision("added", Circle(56, 56, 25)))
    export_truth(results, folder / "reviewed.csv", store)

    site.mkdir()
    cases = [Case(site / f"{seed}.tif", "normal", str(seed), 0.2) for seed in range(10, 18)]
    for case in cases:
        cv2.imwrite(case.image, phantom(int(case.patient), 0.2, clusters=0)[0].pixels)
    write_truth(cases, site / "truth.csv")
    (site / "small.toml").write_text(SMALL)
    train(site / "truth.csv", folder / "model", Config.read(site / "small.toml"))
