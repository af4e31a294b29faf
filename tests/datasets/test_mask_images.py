from io import BytesIO

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy.ndimage import binary_fill_holes
from skimage.measure import label

from microcalc.datasets.masks import outlines_of
from microcalc.polygons import labelled
from microcalc.readers.masks import read_mask

MASK = np.zeros((20, 30), bool)
MASK[2:4, 3:6] = MASK[10, 29] = True


@given(arrays(bool, (7, 7)))
def test_an_outline_holds_just_its_regions_pixels(pixels):
    mask = np.pad(pixels, (0, 7))
    regions = label(mask, connectivity=2)
    expected = {binary_fill_holes(regions == n + 1).tobytes() for n in range(regions.max())}
    assert {(labelled([each], mask.shape) > 0).tobytes() for each in outlines_of(mask)} == expected


def palette():
    picture = Image.fromarray(np.uint8(MASK))
    picture.putpalette([0, 0, 0, 128, 0, 0])
    return picture


SAVED = {
    "ones.png": Image.fromarray(np.uint8(MASK)),
    "one bit.png": Image.fromarray(MASK),
    "one bit.tif": Image.fromarray(MASK),
    "float.tif": Image.fromarray(np.float32(MASK)),
    "16 bits.png": Image.fromarray(np.uint16(MASK) * 999),
    "on white.pgm": Image.fromarray(np.uint8(~MASK) * 255),
    "red.png": Image.fromarray(np.uint8(MASK[..., None] * [255, 0, 0])),
    "on nothing.png": Image.fromarray(np.uint8(MASK[..., None] * [0, 0, 0, 255])),
    "palette.png": palette(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_mask_reads_the_same_however_it_was_saved(tmp_path, name):
    SAVED[name].save(tmp_path / name)
    assert np.array_equal(labelled(outlines_of(read_mask(tmp_path / name)), MASK.shape) > 0, MASK)


def test_labels_part_regions_that_touch_and_smoothed_edges_do_not():
    mask = np.zeros((20, 20), np.uint8)
    mask[5:8, 5:8], mask[5:8, 8:11] = 1, 2
    assert len(outlines_of(mask)) == 2
    assert len(outlines_of(cv2.GaussianBlur(np.uint8(mask > 0) * 255, (3, 3), 1))) == 1


def specks(scale=1):
    """Six of 2 to 7 pixels in radius, at the image's own scale."""
    rows, columns = (np.mgrid[: int(120 * scale), : int(200 * scale)] + 0.5) / scale
    return sum(
        np.uint8(255) * (np.hypot(rows - 20 - 14 * n, columns - 25 - 29 * n) < 2 + n)
        for n in range(6)
    )


def resized(scale, interpolation, dtype=np.uint8):
    pixels = cv2.resize(specks(scale).astype(dtype), (200, 120), interpolation=interpolation)
    return pixels, scale


def once_a_jpeg(quality, colour=1):
    pixels = np.squeeze(specks()[..., None] * np.uint8(colour))
    Image.fromarray(pixels).save(stream := BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(stream)), 1


SOFTENED = {
    "enlarged.png": resized(0.5, cv2.INTER_LINEAR),
    "enlarged with ripples.png": resized(0.5, cv2.INTER_LANCZOS4),
    "enlarged a little.png": resized(0.8, cv2.INTER_CUBIC),
    "reduced.png": resized(3, cv2.INTER_AREA),
    "in floats.tif": resized(0.7, cv2.INTER_CUBIC, np.float32),
    "on white.png": (255 - resized(0.5, cv2.INTER_LINEAR)[0], 0.5),
    **{f"quality {quality}.png": once_a_jpeg(quality) for quality in (30, 75, 95, 100)},
    "red.png": once_a_jpeg(75, [1, 0, 0]),
}


@pytest.mark.parametrize("name", SOFTENED)
def test_soft_edges_are_cut_at_half_height(tmp_path, name):
    pixels, scale = SOFTENED[name]
    Image.fromarray(pixels).save(tmp_path / name)
    outlines = outlines_of(read_mask(tmp_path / name))
    assert len(outlines) == 6
    area = np.count_nonzero(labelled(outlines, (120, 200)))
    assert area == pytest.approx(np.count_nonzero(specks(scale)) / scale**2, rel=0.05)


@pytest.mark.parametrize("labels", [[1, 2, 3, 4, 5, 6], [1, 255, 1, 255, 40, 40], [7, 1] * 3])
def test_faint_labels_stay_whole(labels):
    mask = np.array([0, *labels], np.uint8)[label(specks())]
    assert np.array_equal(labelled(outlines_of(mask), mask.shape) > 0, mask > 0)
