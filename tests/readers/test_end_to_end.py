"""From file to findings: how a breast is stored, and what lies around it, change nothing."""

import math
from functools import cache

import cv2
import imagecodecs
import numpy as np
import pytest
from pydicom import uid
from readers import files
from readers.files import FOR_PROCESSING, FORMS, dataset

from microcalc import Refusal, detect, read
from microcalc.simulation import phantom

MM = 0.2
AT_MM = {"ImagerPixelSpacing": [MM, MM]}


@cache
def clean():
    image, planted = phantom(seed=0, spacing_mm=MM)
    return image.pixels, np.array([(circle.x_px, circle.y_px) for circle in planted])


def marks(pixels, **attributes):
    return detect(read(dataset(pixels, **AT_MM | attributes))).clusters


def assert_finds(clusters, places):
    """Every planted cluster is marked, and nothing is that the clean image does not have."""
    found = [(cluster.x_px, cluster.y_px) for cluster in clusters]
    for place in places:
        assert any(math.dist(place, mark) < 4 / MM for mark in found), f"missed {place}: {found}"
    assert len(found) <= len(marks(clean()[0])), found


def noisy(pixels, sigma=11):
    noise = np.random.default_rng(0).normal(0, sigma, pixels.shape)
    return np.rint(pixels + noise).clip(0, 4095).astype(np.uint16)


def labelled(pixels):
    pixels = pixels.copy()
    letters = np.zeros(pixels.shape, np.uint8)
    cv2.putText(letters, "L CC :.: 12.3.45", (380, 50), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 255, 2)
    pixels[letters > 127] = 4095
    pixels[800:870, 520:630] = noisy(np.full((70, 110), 3000))  # A name plate,
    pixels[810:860:7, 530:620:7] = 4095  # with dots on it.
    return pixels


def taped(pixels):
    pixels = pixels.copy()
    pixels[:25] = noisy(pixels[:25] + 1500, 60)
    pixels[:, -8:] = 4095  # Light past the film's edge.
    return pixels


def with_background(pixels):
    return np.where(pixels > 0, pixels, noisy(np.full(pixels.shape, 30), 5)) + 500


def with_implant(pixels):
    y, x = np.indices(pixels.shape)
    depth = np.sqrt(np.clip(1 - ((y - 450) / 150) ** 2 - (x / 70) ** 2, 0, 1))
    return (pixels + 3500 * depth).clip(0, 4095).astype(np.uint16)


def with_paddle(pixels):
    rim = np.zeros(pixels.shape, np.float32)
    cv2.circle(rim, (200, 450), 290, 700, 10)
    cv2.rectangle(rim, (490, 420), (650, 480), 1500, -1)
    return (pixels + cv2.GaussianBlur(rim, (0, 0), 1)).clip(0, 4095).astype(np.uint16)


def with_skin_marker(pixels):
    return cv2.circle(pixels.copy(), (440, 450), 5, 4095, -1)


@pytest.mark.parametrize(
    "change", [labelled, taped, with_background, with_implant, with_paddle, with_skin_marker]
)
def test_what_is_not_tissue_gets_no_mark_and_hides_none(change):
    pixels, places = clean()
    assert_finds(marks(change(pixels).astype(np.uint16), BitsStored=16), places)


def test_bright_padding():
    pixels, places = clean()
    padded = dataset(np.where(pixels > 0, pixels, 4095).astype(np.uint16), **AT_MM)
    padded.add_new("PixelPaddingValue", "US", 4095)
    assert_finds(detect(read(padded)).clusters, places)


@pytest.mark.parametrize(
    ("change", "move"),
    [
        (np.fliplr, lambda x, y: (649 - x, y)),
        (np.flipud, lambda x, y: (x, 899 - y)),
        (np.rot90, lambda x, y: (y, 649 - x)),
        (lambda pixels: np.pad(pixels, ((301, 40), (77, 500))), lambda x, y: (x + 77, y + 301)),
        (lambda pixels: pixels // 2, lambda x, y: (x, y)),
        (lambda pixels: pixels * 2, lambda x, y: (x, y)),
    ],
    ids=["mirrored", "upside down", "turned", "wider margin", "half the gain", "twice the gain"],
)
def test_findings_move_with_the_image(change, move):
    pixels, _ = clean()
    before, after = marks(pixels), marks(change(pixels), BitsStored=16)
    sure = [cluster for cluster in before if cluster.score > 0.9]
    assert sure
    for cluster in sure:
        place = move(cluster.x_px, cluster.y_px)
        twin = min(after, key=lambda other: math.dist(place, (other.x_px, other.y_px)))
        assert math.dist(place, (twin.x_px, twin.y_px)) < 2 / MM
        assert twin.score == pytest.approx(cluster.score, abs=0.05)


@pytest.mark.parametrize("form", ["white-is-zero tiff", "float tiff", "signed monochrome1"])
def test_a_lossless_form_gives_the_same_clusters(form, tmp_path):
    pixels, _ = clean()
    FORMS[form][0](tmp_path / "a", pixels)
    found = detect(read(tmp_path / "a", override_spacing_mm=MM)).clusters
    assert found
    for cluster, expected in zip(found, marks(pixels), strict=True):
        assert math.dist((cluster.x_px, cluster.y_px), (expected.x_px, expected.y_px)) <= 1
        assert cluster.score == pytest.approx(expected.score, abs=0.02)


def test_eight_bits():
    pixels, places = clean()
    assert_finds(marks((pixels >> 4).astype(np.uint8)), places)


def test_lossy_jpeg_of_12_bits():
    pixels, places = clean()
    stream = imagecodecs.jpeg8_encode(pixels, level=75, bitspersample=12)
    assert_finds(marks(pixels, syntax=uid.JPEGExtended12Bit, stream=stream), places)


@pytest.mark.parametrize("air", [15000, 40000], ids=["noisy air", "saturated air"])
def test_a_raw_image_with_dead_pixels(air):
    pixels, places = clean()
    rng = np.random.default_rng(0)
    exposure = air * np.exp(pixels / -700) + rng.normal(0, 40, pixels.shape) * (pixels == 0)
    exposure[rng.integers(400, 430, 8), rng.integers(30, 60, 8)] = 0
    stored = exposure.clip(0, 16383).astype(np.uint16)
    assert_finds(marks(stored, BitsStored=14, **FOR_PROCESSING), places)


def test_unequal_spacings():
    image, planted = phantom(seed=0, spacing_mm=0.1)
    pixels = cv2.resize(image.pixels, None, fx=1, fy=0.5, interpolation=cv2.INTER_AREA)
    found = marks(pixels, ImagerPixelSpacing=[0.2, 0.1])
    for circle in planted:
        place = circle.x_px, circle.y_px
        assert any(math.dist(place, (mark.x_px, 2 * mark.y_px)) < 40 for mark in found)


@pytest.mark.parametrize("side", [256, 64])
def test_a_crop_that_is_all_tissue(side):
    pixels, places = clean()
    x, y = np.clip(places[0] - side // 2, 0, None).astype(int)
    assert_finds(marks(pixels[y : y + side, x : x + side]), [places[0] - (x, y)])


@pytest.mark.parametrize("change", [np.copy, with_background, labelled])
def test_a_negative_is_refused_until_it_is_inverted(change, tmp_path):
    pixels, places = clean()
    files.png(tmp_path / "a", (5000 - change(pixels)).astype(np.uint16))
    with pytest.raises(Refusal, match="--invert"):
        detect(read(tmp_path / "a", MM))
    assert_finds(detect(read(tmp_path / "a", MM, invert=True)).clusters, places)


def drawing(blur_px=0.01):
    canvas = np.zeros((600, 500), np.uint8)
    cv2.circle(canvas, (200, 300), 150, 120, -1)
    cv2.rectangle(canvas, (150, 250), (250, 300), 200, -1)
    cv2.line(canvas, (0, 0), (499, 599), 255, 2)
    return cv2.GaussianBlur(canvas, (0, 0), blur_px)


WITHOUT_TISSUE = {
    "black": np.zeros((600, 500), np.uint8),
    "white": np.full((600, 500), 255, np.uint8),
    "only labels": labelled(np.zeros((900, 650), np.uint16))[:790],
    "drawing": drawing(),
    "soft drawing": drawing(1.5),
    "ramp": np.indices((600, 500), np.uint16)[0],
    "mask of a finding": cv2.circle(np.zeros((600, 500), np.uint8), (200, 300), 80, 255, -1),
    "only noise": noisy(np.full((600, 500), 400)),
}


@pytest.mark.parametrize("name", WITHOUT_TISSUE)
def test_an_image_without_tissue_is_refused(name):
    with pytest.raises(Refusal, match="blank"):
        marks(WITHOUT_TISSUE[name])


def test_the_published_test_pattern_is_refused(shared):
    with pytest.raises(Refusal, match="drawing"):
        detect(read(shared / "data/dicom/two-spacings.dcm"))
