import base64
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from microcalc.detection import detect
from microcalc.models import load_model
from microcalc.records import Circle, Findings, Mammogram, Other
from microcalc.results import Run
from microcalc.review.sentences import about_proposal
from microcalc.review.why import why
from microcalc.simulation import phantom


def made_by(digest, source):
    return Run(Path(), "model", model_digest=digest, model_source=source)


@pytest.fixture(scope="module")
def planted():
    image, (place,) = phantom(0, 0.2, 1)
    return image, place, detect(image)


def picture_of(explained, stage):
    png = base64.b64decode(explained.pictures[stage].partition(",")[2])
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)


def by_default_model(image, place, findings):
    return why(image, place, made_by(load_model().digest, "default"), findings)


def sure_spots_are_bright_and_central(explained):
    picture = picture_of(explained, "original")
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
    assert "outside the breast" in explained.sentence


def test_a_place_at_the_chest_wall_stays_in_the_middle(planted):
    image, _, findings = planted
    pixels, y_px = image.pixels.copy(), image.pixels.shape[0] // 2
    pixels[y_px - 1 : y_px + 2, 9:12] = pixels.max()
    explained = by_default_model(Mammogram(pixels, 0.2), Circle(10, y_px, 25), findings)
    for stage in "original", "top_hat":
        picture = cv2.blur(picture_of(explained, stage), (3, 3))
        assert cv2.minMaxLoc(picture)[3] == pytest.approx((40, 40), abs=1)


def test_a_bright_clip_does_not_turn_the_top_hat_black(planted):
    image, place, findings = planted
    pixels, x, y = image.pixels.copy(), round(place.x_px), round(place.y_px)
    pixels[y + 28 : y + 31, x + 20 : x + 30] = 60_000
    plain, clipped = (
        picture_of(by_default_model(each, place, findings), "top_hat")
        for each in (image, Mammogram(pixels, 0.2))
    )
    assert clipped.mean() > 0.8 * plain.mean() > 10


def test_the_sentence_tells_a_mark_from_plain_tissue(planted):
    image, _, findings = planted
    best = findings.proposals[0]
    for beside_px in 0, 3:
        explained = by_default_model(image, Circle(best.x_px + beside_px, best.y_px, 25), findings)
        assert explained.proposal == 0
        assert explained.sentence.startswith(f"Proposed for {len(best.calcifications)} calcif")
    places = (Circle(60, y_px, 10) for y_px in range(300, 600, 20))
    answers = (by_default_model(image, place, findings) for place in places)
    plain = next(each for each in answers if each.proposal is None)
    assert plain.sentence.startswith("Not found: ")


def test_the_sentence_gives_the_picture_networks_part(planted):
    image, _, findings = planted
    alone = detect(image, replace(load_model(), picture=None)).proposals[0]
    doubted = replace(findings.proposals[0], score=0.0125)
    place = Circle(doubted.x_px, doubted.y_px, 25)
    sentence = by_default_model(image, place, Findings((doubted,))).sentence
    assert sentence.endswith(f"lowered the score from {f'{alone.score:.9f}'[:5]} to 0.012.")
    assert "score" not in about_proposal(alone, alone, None)


def test_a_place_far_from_the_centre_of_a_large_mark_is_part_of_it(planted, proposal):
    large = replace(proposal(150, 400, 0.9), outline=((50, 390), (250, 390), (150, 440)))
    findings = Findings((large, proposal(80, 395, 0.3)))
    for x_px, answer in (75, (0, True)), (80, (1, True)), (300, (None, False)):
        explained = by_default_model(planted[0], Circle(x_px, 395, 25), findings)
        assert (explained.proposal, explained.inside) == answer


@pytest.mark.parametrize("score", [None, 0.0, 1.0])
def test_a_place_on_an_artery_says_so_whichever_way_the_score_moved(planted, score):
    image, _, findings = planted
    best = findings.proposals[0]
    x, y = best.x_px, best.y_px
    artery = Other("artery", x, y, 40, ((x - 99, y - 8), (x + 99, y - 8), (x, y + 20)))
    findings = Findings(() if score is None else (replace(best, score=score),), others=(artery,))
    assert "an artery." in by_default_model(image, Circle(x, y, 25), findings).sentence
    assert "an artery." not in by_default_model(image, Circle(x, y - 20, 25), findings).sentence
