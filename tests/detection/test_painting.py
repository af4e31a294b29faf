"""Painting an object out takes it away, and nothing else."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from microcalc import Mammogram, load_model
from microcalc.detection import Trace
from microcalc.detection.examine import examine
from microcalc.detection.maps import UNSEEN
from microcalc.detection.painting import painted_out
from microcalc.detection.pixels.grids import DISC
from microcalc.detection.prepare import prepare
from microcalc.simulation import phantom


@pytest.mark.parametrize("spacing_mm", [0.07, 0.2])
def test_a_wire_leaves_both_grids_and_the_rest_stays(spacing_mm):
    clean, _ = phantom(2, spacing_mm, clusters=0)
    ends = np.rint(np.array([(35, 80), (55, 95)]) / spacing_mm).astype(int).tolist()
    wire = cv2.line(np.zeros(clean.shape, np.uint8), *ends, 1, round(0.4 / spacing_mm)) > 0
    image = replace(clean, pixels=np.where(wire, 4095, clean.pixels).astype(np.uint16))
    stages = Trace(prepare(image), load_model())

    cells = cv2.dilate(np.uint8(stages.maps.foreign > 0), DISC)
    painted = painted_out(stages.tissue, stages.enhanced, cells)

    left = painted.image.pixels.astype(int) - clean.pixels
    assert np.abs(left[wire]).mean() < 0.03 * (4095 - clean.pixels[wire]).mean()
    assert not left[cv2.distanceTransform(np.uint8(~wire), cv2.DIST_L2, 3) * spacing_mm > 1].any()
    assert painted.pixels.max() < stages.tissue.pixels.max()
    assert image.pixels[wire].min() == 4095


@pytest.mark.parametrize("spacing_mm", [(0.02, 0.02), (0.07, 0.14), (0.3, 0.1), (0.3, 0.3)])
@pytest.mark.parametrize(("dtype", "black", "white"), [("u1", 0, 255), ("f4", -0.02, -0.01)])
def test_a_wire_is_painted_out_to_the_corners_on_any_grid_and_scale(
    spacing_mm, dtype, black, white
):
    crop = phantom(2, 0.1, clusters=0)[0].pixels[750:990, 300:540]
    size = [round(24 / mm) for mm in spacing_mm[::-1]]
    clean = cv2.resize(cv2.normalize(crop, None, 0.1, 0.4, cv2.NORM_MINMAX, cv2.CV_32F), size)
    y, x = np.meshgrid(*(np.linspace(0, 24, side) for side in clean.shape), indexing="ij")
    wire = np.abs(x - y) < 0.25
    pixels = (black + (white - black) * np.where(wire, 1, clean)).astype(dtype)
    stages = Trace(prepare(Mammogram(pixels, spacing_mm)), load_model())

    painted = painted_out(stages.tissue, stages.enhanced, np.ones(stages.maps.foreign.shape))

    left = (painted.image.pixels - black) / (white - black) - clean
    assert painted.image.pixels.dtype == dtype
    assert np.abs(left[wire]).max() < 0.15


def test_a_doubtful_proposal_stands_if_painting_leaves_none():
    clean, _ = phantom(2, 0.2, clusters=0)
    pixels = cv2.line(clean.pixels.copy(), (175, 400), (275, 475), 4095, 2)
    stages = Trace(prepare(replace(clean, pixels=pixels)), load_model())
    doubtful = replace(stages.confirmed, evidence=np.zeros(len(stages.confirmed.evidence)))
    maps, asked = replace(stages.maps, cluster=np.full_like(stages.maps.cluster, UNSEEN)), []

    def nothing_left(cells):
        asked.append(cells)
        return doubtful[:0]

    assert examine(doubtful, maps, nothing_left).evidence.tolist() == doubtful.evidence.tolist()
    assert len(asked) == 1
    assert not len(examine(doubtful[:0], maps, nothing_left).evidence)
