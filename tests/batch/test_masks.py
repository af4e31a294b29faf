"""Masks, crops, the COCO file and the choice of DICOM objects, as a run writes them."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from pydicom import dcmread
from results.dicom.samples import ARTERY, FINDINGS, FORMS, PIXELS, coded

import microcalc
from microcalc import MicrocalcError, detect_all, load_results
from microcalc.results import Input, Outcome, Record, Run
from microcalc.results.coco import write_coco
from microcalc.results.masks import write_crops, write_masks


def picture(path):
    return cv2.imread(path, cv2.IMREAD_UNCHANGED)


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.iterdir()}


def objects(out):
    return sorted(path.stem.split("-")[1] for path in (out / "dicom").iterdir())


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_masks_crops_and_coco_match_the_tables_at_any_threshold(archive, tmp_path):
    images, out = archive("a.png", "deep/b.png"), tmp_path / "out"
    (images / "bad.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    detect_all(images, out, spacing_mm=0.2, masks=True, crops=True, workers=1)
    for min_score in 0, 0.8:
        assert detect_all(images, out, spacing_mm=0.2, min_score=min_score, workers=1).reused == 3
        results, coco = load_results(out), COCO(out / "coco.json")
        assert [each["file_name"] for each in coco.imgs.values()] == ["a.png", "deep/b.png"]
        assert len(list((out / "crops").rglob("*.png"))) == 2 * len(results.clusters) > 0
        for number, about in coco.imgs.items():
            name = about["file_name"]
            mask, rows = (
                picture(out / "masks" / f"{name}.png"),
                results.calcifications.query("image == @name"),
            )
            assert mask.dtype == np.uint16 and rows.label.tolist() == list(range(1, mask.max() + 1))
            np.testing.assert_allclose(np.bincount(mask.ravel())[1:] * 0.2**2, rows.area_mm2)
            singles, boxes = (coco.loadAnns(coco.getAnnIds(number, kind)) for kind in (1, 3))
            marks = results.clusters.query("image == @name")
            assert [each["score"] for each in boxes] == marks.score.tolist()
            for row, each in zip(rows.itertuples(), singles, strict=True):
                whole = boxes[row.cluster - 1]
                assert (each["score"], round(each["own_score"], 4)) == (whole["score"], row.score)
                assert coco.annToMask(whole)[mask == row.label].all()
                assert mask[round(row.y_px), round(row.x_px)] == row.label == each["label"]
                np.testing.assert_array_equal(coco.annToMask(each), mask == row.label)
                assert each["area"] == (mask == row.label).sum()
                assert tuple(each["bbox"]) == cv2.boundingRect(coco.annToMask(each))
            for row in marks.itertuples():
                crop, own = (
                    picture(out / "crops" / f"{name}-{row.cluster}{end}.png")
                    for end in ("", "-mask")
                )
                left, top = np.ceil(np.min(json.loads(row.outline), axis=0)).clip(0).astype(int)
                box = np.s_[top : top + crop.shape[0], left : left + crop.shape[1]]
                np.testing.assert_array_equal(crop, picture(images / name)[box], strict=True)
                whole = mask * np.isin(mask, rows.label[rows.cluster == row.cluster])
                assert (own == whole[box]).all() and own.sum() == whole.sum()


def test_masks_and_crops_among_the_images_are_no_inputs(archive):
    images = archive("a.png")
    for _ in range(2):
        summary = detect_all(images, images / "out", spacing_mm=0.2, masks=True, crops=True)
    assert (summary.analysed, summary.refused) == (1, 0)


def test_arteries_get_a_mask_totals_and_an_annotation(tmp_path):
    artery = replace(ARTERY, length_mm=12, area_mm2=0.5)
    findings = microcalc.Findings((), others=(artery, artery), shape=PIXELS.shape)
    _, arteries = write_masks(findings, "a", tmp_path)
    assert np.argwhere(picture(arteries) == 255).tolist() == [[98, 30]]
    with Record.create(tmp_path, Run(tmp_path, "mine")) as record:
        record.add(
            Outcome.analysed(Input(tmp_path / "a"), microcalc.Mammogram(PIXELS, 0.1), findings)
        )
        write_coco(record)
    assert load_results(tmp_path).images[
        ["artery_length_mm", "artery_area_mm2"]
    ].values.tolist() == [[24, 1]]
    coco = COCO(tmp_path / "coco.json")
    assert len(coco.getAnnIds(catIds=coco.getCatIds(["artery"]))) == 2


def test_a_crop_of_real_numbers_loses_nothing(tmp_path):
    image = microcalc.Mammogram(np.log(PIXELS + 1.0), 0.1)
    crop, *_ = write_crops(image, FINDINGS, "a", tmp_path)
    np.testing.assert_array_equal(picture(crop), image.pixels[60:80, 48:72], strict=True)


@pytest.mark.parametrize(
    "option", [{"masks": True}, {"crops": True}, {"dicom_objects": "segmentation"}]
)
def test_released_results_say_why_they_have_no_masks_and_stay_as_they_are(option, tmp_path):
    old = Path(shutil.copytree(Path(__file__).parents[1] / "released/0.1.0", tmp_path / "old"))
    before = {path: path.read_bytes() for path in (old / "results").rglob("*.[cd]*")}
    with Record.open(old / "results") as record:
        spacing_mm = record.run.spacing_mm
    with pytest.raises(MicrocalcError, match="no outlines"):
        detect_all(old / "images/list.csv", old / "results", spacing_mm=spacing_mm, **option)
    assert {path: path.read_bytes() for path in before} == before
    with closing(sqlite3.connect(old / "results/results.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)


def test_the_chosen_objects_are_kept_up_to_date_until_others_are_chosen(dicom, tmp_path):
    def run(**options):
        assert not detect_all(tmp_path / "in", out, workers=1, **options).problems
        return objects(out)

    def report():
        return dcmread(*(out / "dicom").glob("*-study.dcm"))

    out = tmp_path / "out"
    dicom(tmp_path / "in/b.dcm")
    assert run(dicom_objects="study, segmentation") == ["segmentation", "study"]
    assert coded(report(), "Summary of Detections") == ["Succeeded"]
    before = stamps(out / "dicom")
    assert run(dicom_objects=["segmentation", "study"]) and stamps(out / "dicom") == before

    dicom(tmp_path / "in/a.dcm", crop=1, ImageLaterality="R", ImagerPixelSpacing=[5, 5])
    assert run() == ["cad", "segmentation", "study"]
    assert coded(report(), "Summary of Detections") == ["Partially Succeeded"]
    assert run(dicom_objects="study") == ["study"]
    assert run(dicom=True) == ["cad", "cad", "outlines", "report"]


def test_an_object_that_cannot_be_made_costs_no_other_and_is_no_success(command, dicom, tmp_path):
    dicom(tmp_path / "in/a.dcm", **FORMS["synthetic"])
    # Only the segmentation copies this attribute, which is given a type that it cannot have.
    odd = dicom(tmp_path / "in/b.dcm", crop=1, **FORMS["once lossy"])
    odd.write_bytes(odd.read_bytes().replace(b"\x28\0\x12\x21DS", b"\x28\0\x12\x21ZZ"))
    options = "--out", tmp_path / "out", "--dicom-objects", "cad,segmentation", "--workers", 1
    done = command("detect", tmp_path / "in", *options)
    assert (done.returncode, "b.dcm: no segmentation: " in done.stdout) == (1, True)
    assert objects(tmp_path / "out") == ["cad", "cad", "segmentation"]


def test_an_unknown_object_is_a_wrong_call(command, archive, tmp_path):
    done = command(
        "detect", archive("a.png"), "--out", tmp_path / "out", "--dicom-objects", "cad,seg"
    )
    assert done.returncode == 2 and "segmentation" in done.stderr and "'seg'" in done.stderr
    assert not (tmp_path / "out").exists()
