import base64
import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from microcalc.detection import detect, trace
from microcalc.detection.maps import UNSEEN, Maps
from microcalc.models import load_model
from microcalc.records import Circle, Mammogram
from microcalc.results import Run
from microcalc.review.decisions import pairs
from microcalc.review.sentences import about_place, about_proposal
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
    marked = by_default_model(image, Circle(best.x_px, best.y_px, 25), findings).sentence
    assert marked.startswith(f"Proposed for {len(best.calcifications)} calcifications")
    beside = by_default_model(image, Circle(best.x_px + 3, best.y_px, 25), findings).sentence
    assert f"scores {math.floor(1000 * best.score) / 1000:.3f}" in beside
    places = (Circle(60, y_px, 10) for y_px in range(300, 600, 20))
    plain = next(p for p in places if not pairs([p], findings.proposals, image.spacing))
    assert by_default_model(image, plain, findings).sentence.startswith("Not proposed")


def test_the_sentence_gives_the_picture_networks_part(planted):
    traced = trace(planted[0])
    best, alone = traced.clusters[0], trace(planted[0], replace(load_model(), picture=None))
    assert "picture network" not in about_proposal(alone.clusters[0], alone)
    assert "The picture network" in about_proposal(best, traced)

    # The same spots, under a network that sees one great artery.
    doubted, nothing = replace(traced), np.full_like(traced.maps.cluster, UNSEEN)
    vars(doubted)["maps"] = Maps(nothing + 10, artery=-nothing, coarse=nothing, foreign=nothing)
    place = Circle(best.x_px, best.y_px, 25)
    lowered = f"sees an artery, and lowers its score from {str(alone.clusters[0].score)[:5]} to"
    assert lowered in about_place(place, doubted)


def test_the_sentence_holds_when_the_last_stage_renumbers_the_proposals(planted):
    traced = trace(planted[0])
    best, examined, renumbered = traced.clusters[0], traced.proposals, replace(traced)
    order = np.roll(range(len(examined.centres)), 1)
    vars(renumbered)["proposals"] = replace(
        examined, centres=examined.centres[order], evidence=examined.evidence[order]
    )
    assert about_proposal(best, renumbered) == about_proposal(best, traced)
