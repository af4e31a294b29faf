"""How the false marks of several scanners, and of crops, set one scale."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from microcalc.models import Model, Stages
from microcalc.records import Case
from microcalc.training.calibrating import FalseMarks, calibrated
from microcalc.training.sources import Source


def images(scanner, count, shift=0.0, kind="normal", breasts=1.0):
    """A breast has twenty marks, and a quarter of one beyond `shift` + log(80)."""
    rng = np.random.default_rng(count)
    return [
        FalseMarks(
            Source(Case(Path(), kind), f"{scanner} {n}", "", "digital", True, scanner, breasts),
            rng.exponential(size=rng.poisson(20 * breasts)) + shift,
        )
        for n in range(count)
    ]


def threshold(*groups):
    marks = [image for group in groups for image in group]
    return calibrated(Model(Stages()), marks).calibration.fine.anchors[1] - np.log(80)


def test_each_scanner_counts_alike_and_doubt_between_them_favours_marking():
    sharp = images("sharp", 900, shift=3)
    assert threshold(sharp) == pytest.approx(3, abs=0.15)
    # The mean of 3, 3, 0 and 0 is 1.5, and its standard error 0.87.
    others = images("as sharp", 300, shift=3), images("a", 100), images("b", 101)
    assert threshold(sharp, *others) == pytest.approx(1.5 - 0.87, abs=0.2)


def test_a_scanner_with_one_image_does_not_count_like_one_with_many():
    assert threshold(images("a", 400), images("odd", 1, shift=-6)) == pytest.approx(0, abs=0.2)


def test_crops_of_other_lesions_count_by_their_area():
    crops = images("a", 8000, kind="other", breasts=1 / 32)
    assert threshold(crops) == pytest.approx(0, abs=0.2)
    assert calibrated(Model(Stages()), crops).calibration.fine.normal_images == 250


def test_a_pixel_size_with_too_few_marks_takes_the_other_scale():
    coarse = [
        each._replace(source=replace(each.source, has_detail=False)) for each in images("a", 50)
    ]
    clean = [each._replace(evidence=np.empty(0)) for each in images("b", 8)]
    calibration = calibrated(Model(Stages()), coarse + clean).calibration
    assert calibration.fine.anchors == pytest.approx(calibration.coarse.anchors)
    assert (calibration.coarse.normal_images, calibration.fine.normal_images) == (50, 0)
