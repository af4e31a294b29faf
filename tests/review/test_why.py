import base64
from pathlib import Path

import cv2
import numpy as np
import pytest

from microcalc.detection import detect
from microcalc.models import load_model
from microcalc.records import Circle
from microcalc.results import Run
from microcalc.review.why import why
from microcalc.simulation import phantom


def made_by(digest, source):
    return Run(Path(), "model", model_digest=digest, model_source=source)


@pytest.fixture(scope="module")
def planted():
    image, (place,) = phantom(0, 0.2, 1)
    return image, place, detect(image)


def sure_spots_are_bright_and_central(explained):
    png = base64.b64decode(explained.pictures["original"].partition(",")[2])
    picture = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    raised = picture - cv2.medianBlur(picture, 5).astype(int)
    centre = np.array(picture.shape[::-1]) / 2
    spots = [s for s in explained.spots if s[2] > 0.5 and np.hypot(*(s[:2] - centre)) < 25]
    heights = [raised[round(y), round(x)] for x, y, _ in spots]
    return len(heights) >= 3 and np.median(heights) > 3 * raised.std()


def test_the_runs_model_shows_every_stage(planted):
    image, place, findings = planted
    explained = why(image, place, made_by(load_model().digest, "default"), findings)
    assert list(explained.pictures) == ["original", "top_hat", "segmentation"]
    assert sure_spots_are_bright_and_central(explained)


@pytest.mark.parametrize(
    ("source", "cause"), [("", "--folds"), ("default", "has changed"), ("gone", "gone")]
)
def test_no_other_model_stands_in_for_it(planted, source, cause):
    image, place, findings = planted
    explained = why(image, place, made_by("another digest", source), findings)
    assert list(explained.pictures) == ["original"]
    assert cause in explained.note
    assert sure_spots_are_bright_and_central(explained)


def test_a_place_outside_the_breast_shows_itself_and_says_so(planted):
    image, _, findings = planted
    corner = Circle(image.pixels.shape[1] - 0.5, image.pixels.shape[0] - 0.5, 25)
    explained = why(image, corner, made_by(load_model().digest, "default"), findings)
    assert list(explained.pictures) == ["original"]
    assert "outside the breast" in explained.note
