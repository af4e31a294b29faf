"""The names in the API reference have examples, and the examples run."""

import ast
import inspect
import math
import re
import shutil
import textwrap
from contextlib import chdir, suppress
from pathlib import Path
from pkgutil import resolve_name

import cv2
import numpy as np
import pytest
from pydicom import Dataset, uid

import microcalc
from microcalc.records import Circle
from microcalc.review import Decision, Review, Store, export_truth
from microcalc.simulation import phantom

PAGES = sorted((Path(__file__).parents[1] / "docs/api").glob("*.md"))
NAMES = [name for page in PAGES for name in re.findall(r"^::: (\S+)", page.read_text(), re.M)]
NOT_RUN = {
    # These take minutes.
    "microcalc.study.study",
    "microcalc.training.train",
    # These need a public data set.
    "microcalc.datasets.public.import_truth",
    "microcalc.datasets.public.Imported",
    # These go on from another example.
    "microcalc.evaluation.Estimate",
    "microcalc.evaluation.Figure",
    "microcalc.evaluation.paired_test",
}


def examples_of(thing):
    """Its own and, for a class, those of its methods."""
    methods = filter(inspect.isfunction, vars(thing).values())
    text = "\n\n".join(inspect.cleandoc(each.__doc__ or "") for each in (thing, *methods))
    return [*map(textwrap.dedent, re.findall(r"^Example:\n( .*(?:\n+ .*)*)", text, re.M))]


def imports_for(name):
    """Of two things with one name, that of the example's own package comes last, and wins."""
    package = name.split(".")[:2]
    ordered = sorted(NAMES, key=lambda other: other.split(".")[:2] == package)
    listed = {other.rpartition(".")[2]: resolve_name(other) for other in ordered}
    return {"math": math, "np": np, "Path": Path, "microcalc": microcalc, **listed}


def write_scan(path, clusters):
    image, planted = phantom(spacing_mm=0.2, clusters=clusters)
    scan = Dataset()
    scan.SOPClassUID = uid.DigitalMammographyXRayImageStorageForPresentation
    scan.StudyInstanceUID, scan.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    scan.PatientID, scan.ViewPosition, scan.PixelSpacing = path, "CC", [0.2, 0.2]
    scan.set_pixel_data(image.pixels, "MONOCHROME2", 16)
    scan.save_as(path, enforce_file_format=True)
    return Review(tuple(Decision("added", Circle(c.x_px, c.y_px, 20)) for c in planted), True)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with the files that examples name, and a copy from which to restore it."""
    folder = tmp_path_factory.mktemp("reference")
    with chdir(folder):
        for each in "scans", "masks", "tables":
            Path(each).mkdir()
        for path, clusters in ("scans/a.dcm", 1), ("scans/b.dcm", 0):
            review, pixel_hash = write_scan(path, clusters), microcalc.read(path).pixel_hash
            for reader in "anna.sqlite", "ben.sqlite":
                Store(reader).change(pixel_hash, lambda _, new: new, review)
        shutil.copy("scans/a.dcm", "scan.dcm")
        cv2.imwrite("film.png", phantom(spacing_mm=0.05)[0].pixels)
        cv2.imwrite("masks/scan.png", np.pad(np.ones((3, 3), np.uint8), 9))
        Path("cohort.csv").write_text("image,site\nscans/a.dcm,north\nscans/b.dcm,south\n")
        microcalc.detect_all("cohort.csv", "results", workers=1)
        export_truth("results", "truth.csv", Store("anna.sqlite"))
        for table in "images.csv", "clusters.csv":
            shutil.copy(f"results/{table}", "tables")
    return folder, shutil.copytree(folder, tmp_path_factory.mktemp("copy"), dirs_exist_ok=True)


def stated_values(example):
    """Each line that ends in a comment such as `# [1, 2]`: its code, and that value."""
    for code, comment in re.findall(r"^(\S.*)  # (.*)", example, re.M):
        with suppress(SyntaxError, ValueError):
            yield code, ast.literal_eval(comment)


@pytest.mark.parametrize("name", NAMES)
def test_its_examples_run_and_give_the_values_that_they_state(name, files, monkeypatch):
    folder, copy = files
    shutil.copytree(copy, folder, dirs_exist_ok=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MICROCALC_DECISIONS", str(folder / "anna.sqlite"))
    examples = examples_of(resolve_name(name))
    assert examples
    for example in examples if name not in NOT_RUN else ():
        exec(example, variables := imports_for(name))
        for code, value in stated_values(example):
            assert np.array_equal(eval(code, variables), value), code
