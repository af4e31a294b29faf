"""The mask holds the tissue, whatever surrounds it, and is steady."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from microcalc import Mammogram, Refusal, detect, read
from microcalc.detection import breast_mask
from microcalc.records import Acquisition
from microcalc.simulation import phantom


@cache
def view(spacing_mm=0.2, bits=12, film=False):
    """On film, the breast fades into grainy air above black."""
    image, _ = phantom(0, spacing_mm)
    pixels = image.pixels.astype(np.float32)
    if film:
        fade = cv2.GaussianBlur(np.float32(pixels > 0), None, 4 / spacing_mm)
        grain = np.random.default_rng(0).normal(0, 8, pixels.shape)
        pixels = pixels * np.clip(2 * fade - 1, 0, 1) + 120 + grain
    return replace(image, pixels=np.rint(pixels / 2 ** (12 - bits)).astype(f"u{(bits + 7) // 8}"))


VIEWS = pytest.mark.parametrize(
    "form", [(0.2, 8, True), (0.2, 12, False), (0.085, 12, True), (0.1, 8, False)], ids=str
)


def changed_share(before, after):
    return np.count_nonzero(before != after) / np.count_nonzero(before)


def mask_of(image, pixels):
    return breast_mask(replace(image, pixels=pixels))


@VIEWS
@pytest.mark.parametrize("share", [0.03, 0.1, 0.25])
def test_white_speckle_in_the_air_adds_no_mark_and_hides_none(form, share):
    image = view(*form)
    air = image.pixels < 0.08 * image.pixels.max()
    speckle = air & (np.random.default_rng(1).random(air.shape) < share)
    speckled = replace(image, pixels=np.where(speckle, 2 ** form[1] - 1, image.pixels))
    assert not (breast_mask(speckled) & speckle).any()
    assert changed_share(breast_mask(image), breast_mask(speckled)) < 0.03
    assert len(detect(speckled).clusters) == len(detect(image).clusters) > 0


def test_a_blazing_spot_in_dark_fat_is_not_taken_for_speckle():
    image = view()
    pixels = np.where(image.pixels > 0, image.pixels, 4095 * (np.indices((900, 650))[1] % 7 == 0))
    pixels[400:480, 100:180] //= 4
    pixels[438:441, 138:141] = 4095
    assert mask_of(image, pixels)[400:480, 100:180].all()


@VIEWS
def test_text_a_wire_and_jpeg_ringing_leave_the_mask_alone(form):
    image, to_px = view(form[0], 8, form[2]), 1 / form[0]
    pixels = image.pixels.copy()
    for line in range(10, 180, 12):
        corner = round(70 * to_px), round(line * to_px)
        cv2.putText(pixels, "d: 12.5 mm, i.e. L CC", corner, 0, to_px / 8, 255, round(to_px / 3))
    cv2.line(pixels, (0, 0), pixels.shape[::-1], 255, 2)
    _, stream = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])
    assert changed_share(breast_mask(image), mask_of(image, cv2.imdecode(stream, 0))) < 0.03


@pytest.mark.parametrize("columns", range(8))
def test_the_chest_wall_is_searched_wherever_the_cells_fall(columns):
    image = view(0.2, 8, True)
    mask = mask_of(image, np.pad(image.pixels, ((0, 0), (80 + columns, 14 - columns))))
    assert mask[200:700, 80 + columns + 5 : 200].all()


def test_the_mask_of_a_real_film_is_steady(shared):
    for number in (3, 59, 65, 138, 148, 228, 237):
        image = read(shared / f"data/mias/mdb{number:03}.pgm", 0.2)
        pixels, mask = image.pixels, breast_mask(image)
        assert np.array_equal(mask_of(image, pixels[:, ::-1])[:, ::-1], mask)
        assert np.array_equal(mask_of(image, pixels.astype(np.uint16) * 16), mask)
        for axis in (0, 1):
            shifted = np.roll(mask_of(image, np.roll(pixels, 1, axis)), -1, axis)
            assert changed_share(mask[pixels > 0], shifted[pixels > 0]) < 0.025


def test_saturated_tissue_at_the_edge_is_not_taken_for_a_white_surround():
    tissue = view().pixels[250:650, :300].astype(float)
    pixels = np.minimum(tissue + np.linspace(3000, 0, 300) * np.linspace(1, 0, 400)[:, None], 3000)
    assert breast_mask(Mammogram(pixels, 0.2)).all()


def test_a_sliver_of_a_specimen_is_refused():
    pixels = np.zeros((400, 400), np.uint16)
    pixels[:, 200:208] = view().pixels[250:650, 200:208]
    with pytest.raises(Refusal, match="no tissue"):
        detect(Mammogram(pixels, 0.2, Acquisition(kind="specimen")))


@pytest.mark.parametrize("spacing_mm", [0.05, 0.2, 0.25])
@pytest.mark.parametrize("sides_mm", [(4, 4), (4, 30), (7, 5), (12, 12)], ids=str)
def test_a_crop_of_4_mm_is_all_tissue_even_around_a_bright_lesion(spacing_mm, sides_mm):
    height, width = (round(mm / spacing_mm) for mm in sides_mm)
    tissue = cv2.resize(view(0.1).pixels[800:1200, 300:700], None, None, *[0.1 / spacing_mm] * 2)
    crop = tissue[:height, :width].copy()
    for radius_mm in 0, 1.2:
        cv2.circle(crop, (height // 2,) * 2, round(radius_mm / spacing_mm), 4095, -1)
        assert breast_mask(Mammogram(crop, spacing_mm)).all()
        detect(Mammogram(crop, spacing_mm))
    with pytest.raises(Refusal, match="limit is 4 mm"):
        detect(Mammogram(crop[: round(3.5 / spacing_mm)], spacing_mm))


@pytest.mark.parametrize("turns", range(4))
def test_specks_at_the_rounded_corner_of_a_film_get_no_mark_and_no_other_tissue_is_lost(turns):
    image = view(0.1, 12, True)
    pixels = image.pixels.copy()
    pixels[-300:, :200] = pixels[800:1100, :200]  # The belly, under the breast.
    before = mask_of(image, np.rot90(pixels, turns))
    for x, y in np.random.default_rng(0).integers(35, 90, (10, 2)).tolist():
        cv2.circle(pixels, (x, len(pixels) - y), 1, int(pixels[-y, x]) + 500, -1)
    up, along = np.indices((100, 100))
    pixels[:-101:-1, :100][np.hypot(100 - up, 100 - along) > 100] = 4095
    film = replace(image, pixels=np.rot90(pixels, turns))
    lost = np.rot90(before & ~breast_mask(film), -turns)
    assert not np.rot90(breast_mask(film), -turns)[-100:, :100].any()
    lost[-200:, :200] = False
    assert lost.mean() < 0.001  # The cells' edges are rounded to pixels.
    assert len(detect(film).clusters) == len(detect(image).clusters)


def test_a_real_film_has_no_mark_in_its_corner(shared):
    marks = detect(read(shared / "data/dicom/MG1_J2KI", 0.05)).clusters
    assert marks and all(mark.y_px < 4300 for mark in marks)
