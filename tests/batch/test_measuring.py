"""`microcalc measure` and `detect --all-calcifications`, through to their exports."""

import json

import cv2
import numpy as np
import pytest

import microcalc
from microcalc import Circle, MicrocalcError, detect_all, load_results
from microcalc.evaluation import evaluate
from microcalc.simulation import phantom
from microcalc.simulation.lobes import draw, lobes

HEAD = "image,spacing_mm,kind,x_px,y_px,radius_px,outline\n"
ROWS = """a.png,0.2,cluster,15,110,8,
a.png,0.2,rejected,20,20,5,
a.png,0.2,cluster,64,64,30,
b.png,0.2,normal,,,,
a.png,0.2,cluster,,,,"[[30,30],[100,30],[100,100],[30,100]]"
"""
SINGLES_MM = np.array([(30.0, 110), (20, 130), (64, 64)])


@pytest.fixture
def truth(archive):
    path = archive("a.png", "b.png") / "truth.csv"
    path.write_text(HEAD + ROWS)
    return path


def test_each_cluster_row_gets_a_cluster_and_its_exports(truth, tmp_path, command):
    out = tmp_path / "out"
    assert (
        command("measure", truth, "--out", out, "--masks", "--crops", "--overlays").returncode == 0
    )
    results = load_results(out)
    assert results.images.clusters.tolist() == [3, 0]
    assert results.clusters.region.tolist() == [1, 2, 3]
    count = len(
        microcalc.measure(
            truth.with_name("a.png"), [Circle(64, 64, 30)], spacing_mm=0.2
        ).calcifications
    )
    assert results.clusters.calcifications.tolist() == [0, count, count] and count >= 5
    for number, own in results.calcifications.groupby("cluster"):
        mask = cv2.imread(out / f"crops/a.png-{number}-mask.png", cv2.IMREAD_UNCHANGED)
        assert np.unique(mask).tolist() == [0, *own.label]
    assert cv2.imread(out / "crops/a.png-1.png").shape[0] >= 16
    truth.write_text(HEAD + "b.png,0.2,normal,,,,\n")
    with pytest.raises(MicrocalcError, match="no marks to judge"):
        evaluate(truth, out)


def test_only_images_whose_regions_have_changed_are_measured_again(truth, tmp_path):
    def measured():
        summary = detect_all(truth, tmp_path / "out", regions=True, workers=1)
        return summary.reused, summary.clusters

    assert [measured(), measured()] == [(0, 3), (2, 3)]
    truth.write_text(HEAD + ROWS.replace("cluster,64", "rejected,64"))
    assert measured() == (1, 2)
    with pytest.raises(MicrocalcError, match="the command was measure and is now detect"):
        detect_all(truth, tmp_path / "out")


def test_regions_clear_no_exam_and_get_dicom_results(dicom, tmp_path):
    dicom(tmp_path / "a.dcm")
    (tmp_path / "truth.csv").write_text(HEAD + "a.dcm,,cluster,15,110,8,\n")
    objects = "cad,report,outlines,segmentation,capture,study"
    summary = detect_all(
        tmp_path / "truth.csv", tmp_path / "out", regions=True, dicom_objects=objects
    )
    assert (summary.clusters, summary.problems, summary.exams) == (1, {}, {})


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROWS + "b.png,0.2,cluster,300,20,9,\n", r"line 7: the region at \(300, 20\) lies outside"),
        (ROWS + "b.png,0.2,clustre,30,20,9,\n", "line 7: kind must be one of"),
        (ROWS + "b.png,0.2,cluster,,,,\n", "line 7: x_px is empty"),
        ("b.png,0.2,normal,,,,\n", "nothing to measure"),
    ],
)
def test_a_wrong_table_stops_the_run_before_it_starts(truth, tmp_path, rows, cause):
    truth.write_text(HEAD + rows)
    with pytest.raises(MicrocalcError, match=cause):
        detect_all(truth, tmp_path / "out", regions=True)
    assert not (tmp_path / "out").exists()


def test_scattered_calcifications_are_exported_and_evaluated(tmp_path, command):
    image, _ = phantom(2, 0.2, clusters=1)
    pixels, out, truth = image.pixels.astype(np.float32), tmp_path / "out", tmp_path / "truth.csv"
    draw(pixels, lobes(SINGLES_MM, 0.15, 0.15, 0, 300), *image.spacing, 0.08)
    cv2.imwrite(tmp_path / "a.png", pixels.astype(np.uint16))
    rows = (f"a.png,0.2,calcification,{x},{y},,\n" for x, y in SINGLES_MM / 0.2)
    truth.write_text(HEAD + "".join(rows))
    assert command("detect", truth, "--out", out, "--all-calcifications", "--masks").returncode == 0

    every = load_results(out).calcifications
    mask = cv2.imread(out / "masks/a.png.png", cv2.IMREAD_UNCHANGED)
    assert [mask[round(row.y_px), round(row.x_px)] for row in every.itertuples()] == [*every.label]
    scattered = every[every.cluster.isna()]
    assert set(np.rint(scattered.y_px[:3] * 0.2)) == set(SINGLES_MM[:, 1])
    annotations = json.loads((out / "coco.json").read_text())["annotations"]
    assert [each["label"] for each in annotations if not each["cluster"]] == [*scattered.label]
    assert evaluate(truth, out).headline.get("calcification_sensitivity").estimate.value == 1
    with pytest.raises(MicrocalcError, match="--all-calcifications was on and is now off"):
        detect_all(truth, out)
