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
