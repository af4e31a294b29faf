"""The commands of docs/paper.md, on INbreast rebuilt in miniature."""

import plistlib
import re
import shlex
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest

from microcalc.datasets.tables import read_table
from microcalc.simulation import phantom

PAGE = (Path(__file__).parents[2] / "docs/paper.md").read_text("utf-8")
RING = np.array([(np.cos(turn), np.sin(turn)) for turn in np.arange(8) * np.pi / 4])


def build(folder):
    tissue = phantom(spacing_mm=0.07, clusters=0)[0].pixels
    for name in "AllDICOMs", "AllXML":
        (folder / name).mkdir(parents=True)
    for number in range(22):  # The lowest rate needs twenty normals.
        pixels = tissue[600 + 40 * number :][:600, 100:700].astype(np.float32)
        if number < 2:
            places, specks = (300 + np.r_[RING * 40, RING[::2] * 18]).round(), np.zeros_like(pixels)
            for x, y in places.astype(int):
                cv2.circle(specks, (x, y), 2, 400, -1)
            pixels += cv2.GaussianBlur(specks, None, 0.7)
            regions = [[places[0]], *(place + 2.2 * RING for place in places[1:])]
            rois = [
                {"Name": "Calcification", "Point_px": [f"({x}, {y})" for x, y in region]}
                for region in regions
            ]
            outlines = plistlib.dumps({"Images": [{"ROIs": rois}]})
            (folder / f"AllXML/{number}.xml").write_bytes(outlines)
        dataset = pydicom.Dataset()
        dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
        dataset.set_pixel_data(pixels.astype(np.uint16), "MONOCHROME2", 14)
        path = folder / f"AllDICOMs/{number}_p{number}_MG_L_CC_ANON.dcm"
        dataset.save_as(path, enforce_file_format=True)
    rows = "".join(f"201001;{number};{number % 2 + 1};1\n" for number in range(22))
    (folder / "INbreast.csv").write_text(f"Acquisition date;File Name;ACR;Bi-Rads\n{rows}")


@pytest.fixture(scope="module")
def report(tmp_path_factory, command):
    tmp_path = tmp_path_factory.mktemp("paper")
    build(tmp_path / "INbreast Release 1.0")
    for line in re.findall(r"^microcalc (.*)", PAGE, re.M):
        done = command(*shlex.split(line), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    return tmp_path / "report"


def assert_says(report, page):
    said = " ".join((report / "summary.txt").read_text().split())
    for paragraph in re.search(r"```text\n(.*?)```", page, re.S)[1].split("\n\n"):
        assert re.search(re.escape(" ".join(paragraph.split())).replace("…", ".{1,40}?"), said)


def test_the_page_leads_to_its_figure_and_its_sentences(report):
    assert_says(report, PAGE.replace("95 % CI … to …; ", ""))
    for name in re.findall(r"`(?:report/)?(\w+\.(?:pdf|svg))`", PAGE):
        assert (report / name).stat().st_size
    rows = read_table(report / "figures.csv", ["measure"])
    ours = {
        (r["measure"], r["rate"]): r["value"]
        for r in rows
        if r["detector"] == "microcalc" and not r["group"]
    }
    # Plain specks: a slip of a few pixels between the XML and the outlines would lose both.
    assert float(ours["calcification_sensitivity", "1.0"]) > 0.5 < float(ours["found_dice", "1.0"])


@pytest.mark.xfail(strict=True, reason="both detectors find 2 of 2, and a tie gets no interval")
def test_the_difference_has_the_interval_that_the_page_shows(report):
    assert_says(report, PAGE)
