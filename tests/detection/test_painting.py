"""Painting an object out takes it away, and nothing else."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from microcalc import load_model
from microcalc.detection import Trace
from microcalc.detection.painting import painted_out
from microcalc.detection.prepare import prepare
from microcalc.simulation import phantom


@pytest.mark.parametrize("spacing_mm", [0.07, 0.2])
def test_a_wire_leaves_both_grids_and_the_rest_stays(spacing_mm):
    clean, _ = phantom(2, spacing_mm, clusters=0)
    ends = np.rint(np.array([(35, 80), (55, 95)]) / spacing_mm).astype(int).tolist()
    wire = cv2.line(np.zeros(clean.shape, np.uint8), *ends, 1, round(0.4 / spacing_mm)) > 0
    image = replace(clean, pixels=np.where(wire, 4095, clean.pixels).astype(np.uint16))
    stages = Trace(prepare(image), load_model())

    painted = painted_out(stages.tissue, stages.enhanced, stages.maps.foreign > -5)

    left = painted.image.pixels.astype(int) - clean.pixels
    assert np.abs(left[wire]).mean() < 0.03 * (4095 - clean.pixels[wire]).mean()
    assert not left[cv2.distanceTransform(np.uint8(~wire), cv2.DIST_L2, 3) * spacing_mm > 1].any()
    assert painted.pixels.max() < stages.tissue.pixels.max()
    assert image.pixels[wire].min() == 4095
