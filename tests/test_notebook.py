"""One image in a notebook: what `detect` takes, and what its findings show."""

import json
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from pydicom import Dataset, uid

import microcalc
from microcalc import Calcification, Cluster, Findings, Mammogram, Other
from microcalc.simulation import phantom

BEND = (5.0, 5.0), (9.0, 5.0), (9.0, 80.0), (70.0, 80.0), (70.0, 84.0), (5.0, 84.0)
SQUARE = (30.0, 20.0), (50.0, 20.0), (50.0, 140.0), (30.0, 140.0)
SPOTS = (Calcification(40, 30, 0.9, 0.3, 5),) * 500
FINDINGS = Findings(
    tuple(Cluster(40.125, 30, score, 4, "grouped", SQUARE, SPOTS) for score in (0.9, 0.5)),
    others=(Other("artery", 7, 40, 20, BEND * 50),),
)


def test_a_path_and_a_dataset_give_the_findings_of_their_mammogram(tmp_path):
    image, scan = phantom(spacing_mm=0.2)[0], Dataset()
    scan.SOPClassUID = uid.SecondaryCaptureImageStorage
    scan.set_pixel_data(image.pixels, "MONOCHROME2", 16)
    scan.save_as(tmp_path / "scan.dcm", enforce_file_format=True)
    expected = microcalc.detect(microcalc.read(scan, 0.2), min_score=0.5)
    assert expected.clusters
    for source in scan, tmp_path / "scan.dcm", str(tmp_path / "scan.dcm"):
        assert microcalc.detect(source, min_score=0.5, spacing_mm=0.2) == expected
    assert microcalc.trace(scan, spacing_mm=0.2).clusters == expected.proposals
    with pytest.raises(microcalc.Refusal, match="no pixel size"):
        microcalc.detect(scan)


@pytest.mark.parametrize("call", [microcalc.detect, microcalc.trace])
def test_a_wrong_image_is_told_what_to_do(call):
    pixels = np.zeros((100, 100))
    with pytest.raises(TypeError, match=r"Mammogram\(pixels, spacing_mm"):
        call(pixels)
    with pytest.raises(TypeError, match="are for files"):
        call(Mammogram(pixels, 0.2), spacing_mm=0.1)


def test_findings_print_in_a_line():
    for shown in FINDINGS, FINDINGS.clusters, FINDINGS.others:
        assert len(repr(shown)) < 100
    assert "0.900" in repr(FINDINGS)


def test_a_frame_has_a_row_for_each_cluster_and_its_types_without_any():
    frame = FINDINGS.to_frame()
    (row,) = frame.itertuples()
    assert (row.cluster, row.x_px, row.score, row.calcifications) == (1, 40.125, 0.9, 500)
    assert json.loads(row.outline) == [list(corner) for corner in SQUARE]
    assert Findings(()).to_frame().dtypes.equals(frame.dtypes)


def test_a_plot_outlines_clusters_and_others_on_the_images_own_pixels():
    image = Mammogram(np.random.default_rng(0).integers(0, 99, (100, 90)), (0.2, 0.1))
    axes = Figure().add_subplot()
    assert FINDINGS.plot(image, axes) is axes
    artery, cluster = axes.patches
    assert np.array_equal(artery.get_xy()[:-1], BEND * 50)
    assert np.array_equal(cluster.get_xy()[:-1], SQUARE)
    assert artery.get_edgecolor() != cluster.get_edgecolor()
    assert [text.get_text() for text in axes.texts] == ["artery", "1: 0.900"]
    assert (axes.get_ylim(), axes.get_aspect()) == ((99.5, -0.5), 2)
    with pytest.raises(TypeError, match=r"microcalc\.read"):
        FINDINGS.plot("scan.dcm")


def test_detecting_loads_neither_pandas_nor_matplotlib():
    code = "import sys; from microcalc import detect, detect_all; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "matplotlib"} & set(loaded)
