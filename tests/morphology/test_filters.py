"""The filters, held to a plane-by-plane reference, to scikit-image and to their laws."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage import morphology as stock

from microcalc.errors import MicrocalcError
from microcalc.morphology import (
    bottom_hat,
    closing,
    dilate,
    erode,
    logic_and,
    logic_not,
    opening,
    top_hat,
)

FILTERS = [erode, dilate, opening, closing, top_hat, bottom_hat]
SQUARE = np.ones((3, 3))

codings = st.sampled_from(["thermometer", "binary"])
depths = st.sampled_from([np.uint8, np.uint16])
shapes = array_shapes(min_dims=2, max_dims=2, max_side=12)
images = arrays(depths, shapes, fill=st.nothing())
footprints = arrays(
    bool, array_shapes(min_dims=2, max_dims=2, max_side=6), fill=st.nothing()
).filter(np.any)


def plane_by_plane(pixels, footprint, coding):
    """All six filters from SciPy's binary morphology, on planes that are really built."""
    top = np.iinfo(pixels.dtype).max
    if coding == "binary":
        worths = 2 ** np.arange(8 * pixels.itemsize)
        planes = [pixels & worth > 0 for worth in worths]
    else:
        # All the planes between two neighbouring levels are the same, so one stands for them.
        levels = np.union1d(pixels, [0, top]).astype(int)
        worths, planes = np.diff(levels), [pixels >= level for level in levels[1:]]
    # SciPy's origin is the cell after the centre. The margin keeps its footprint inside the array.
    cells = np.pad(footprint, [(1 - side % 2, 0) for side in footprint.shape])

    def shrink(plane):
        return ndimage.binary_erosion(np.pad(plane, 4, constant_values=1), cells)[4:-4, 4:-4]

    def grow(plane):
        return ndimage.binary_dilation(np.pad(plane, 4), cells)[4:-4, 4:-4]

    def levels_of(work):
        return sum(worth * work(plane) for worth, plane in zip(worths, planes, strict=True))

    opened = levels_of(lambda plane: grow(shrink(plane)))
    closed = levels_of(lambda plane: shrink(grow(plane)))
    return levels_of(shrink), levels_of(grow), opened, closed, pixels - opened, closed - pixels


@pytest.mark.parametrize("coding", ["thermometer", "binary"])
@given(images, footprints)
def test_equals_filtering_each_plane(coding, pixels, footprint):
    before = pixels.copy()
    for work, expected in zip(FILTERS, plane_by_plane(pixels, footprint, coding), strict=True):
        result = work(pixels, footprint, coding)
        np.testing.assert_array_equal(result, expected, work.__name__)
        assert result.dtype == pixels.dtype
        assert not np.shares_memory(result, pixels)
    np.testing.assert_array_equal(pixels, before)


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    "footprint", [np.ones((7, 7)), stock.disk(4), np.ones((2, 6)), np.tri(4, 5, -1)]
)
def test_thermometer_coding_is_scikit_images_grey_morphology(depth, footprint):
    pixels = np.random.default_rng(0).integers(np.iinfo(depth).max, size=(600, 500), dtype=depth)
    # scikit-image does not reflect the footprint for dilation.
    reflected = stock.mirror_footprint(stock.pad_footprint(footprint, pad_end=False))
    for ours, theirs, cells in [
        (erode, stock.erosion, footprint),
        (opening, stock.opening, footprint),
        (top_hat, stock.white_tophat, footprint),
        (dilate, stock.dilation, reflected),
        (closing, stock.closing, reflected),
        (bottom_hat, stock.black_tophat, reflected),
    ]:
        np.testing.assert_array_equal(ours(pixels, footprint), theirs(pixels, cells, mode="ignore"))


@given(images, footprints, codings)
def test_erosion_and_dilation_are_dual_under_not(pixels, footprint, coding):
    footprint = stock.pad_footprint(footprint)  # Odd sides, or reflection would move the origin.
    for work, dual in (erode, dilate), (opening, closing):
        np.testing.assert_array_equal(
            logic_not(work(pixels, footprint, coding)),
            dual(logic_not(pixels), footprint[::-1, ::-1], coding),
        )


@given(images, footprints, codings)
def test_opening_and_closing_are_idempotent(pixels, footprint, coding):
    for work in opening, closing:
        once = work(pixels, footprint, coding)
        np.testing.assert_array_equal(work(once, footprint, coding), once)


@given(images, footprints, codings)
def test_opening_only_clears_bits_and_closing_only_sets_them(pixels, footprint, coding):
    opened, closed = opening(pixels, footprint, coding), closing(pixels, footprint, coding)
    np.testing.assert_array_equal(logic_and(opened, pixels, coding), opened)
    np.testing.assert_array_equal(logic_and(closed, pixels, coding), pixels)


@given(arrays(bool, shapes, fill=st.nothing()), footprints)
def test_the_codings_agree_on_black_and_white(mask, footprint):
    pixels = mask * np.uint8(255)
    for work in FILTERS:
        np.testing.assert_array_equal(work(pixels, footprint, "binary"), work(pixels, footprint))


@given(images, footprints, st.integers(0, 255))
def test_thermometer_coding_is_increasing(pixels, footprint, seed):
    darker = np.random.default_rng(seed).integers(pixels, endpoint=True, dtype=pixels.dtype)
    for work in erode, dilate, opening, closing:
        assert (work(darker, footprint) <= work(pixels, footprint)).all()


def test_binary_coding_is_not_increasing():
    darker, brighter = np.uint8([[127, 127]]), np.uint8([[127, 128]])
    assert erode(darker, SQUARE, "binary").tolist() == [[127, 127]]
    assert erode(brighter, SQUARE, "binary").tolist() == [[0, 0]]


@pytest.mark.parametrize("coding", ["thermometer", "binary"])
def test_a_lone_pixel_grows_into_the_footprint(coding):
    pixels, footprint = np.pad(np.uint8([[1]]), 1), [[1, 1, 0], [0, 0, 1], [0, 0, 0]]
    assert dilate(pixels, footprint, coding).tolist() == footprint
    np.testing.assert_array_equal(dilate(pixels, coding=coding), stock.diamond(1))


@pytest.mark.parametrize("coding", ["thermometer", "binary"])
def test_memory_layout_does_not_matter(coding):
    pixels = np.random.default_rng(0).integers(65536, size=(40, 60), dtype=np.uint16)
    footprint = np.tri(3, 5, dtype=bool).T
    for view in (
        pixels.T,
        pixels[::-1, ::2],
        pixels[5:20, 7:30],
        pixels.astype(">u2"),
        np.broadcast_to(pixels[0], (9, 60)),
    ):
        plain = np.array(view, np.uint16, order="C")
        for work in FILTERS:
            np.testing.assert_array_equal(
                work(view, footprint, coding), work(plain, footprint.copy(), coding)
            )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros((4, 4)), SQUARE), "float64"),
        ((np.zeros((4, 4), np.int16), SQUARE), "uint8 or uint16"),
        ((np.zeros((4, 4, 3), np.uint8), SQUARE), "2-D grey"),
        ((np.zeros((0, 4), np.uint8), SQUARE), "2-D grey"),
        ((np.zeros((4, 4), np.uint8), 0 * SQUARE), "non-zero cell"),
        ((np.zeros((4, 4), np.uint8), 7), "2-D array"),
        ((np.zeros((4, 4), np.uint8), SQUARE, "gray"), "unknown coding"),
    ],
)
def test_a_wrong_call_names_its_cause(arguments, cause):
    with pytest.raises(MicrocalcError, match=cause):
        top_hat(*arguments)
