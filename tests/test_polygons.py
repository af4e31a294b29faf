import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import points_in_poly

from microcalc import Calcification, Cluster, Findings, MicrocalcError
from microcalc.polygons import labelled


def square(left, top, side):
    corners = (0, 0), (side, 0), (side, side), (0, side)
    return tuple((left + x - 0.5, top + y - 0.5) for x, y in corners)


def cluster(score, *outlines):
    spots = tuple(Calcification(0, 0, 1, 0.3, 5, outline=outline) for outline in outlines)
    return Cluster(0, 0, score, 1, "grouped", (), spots)


@given(st.integers(0, 2**32), st.integers(3, 12))
def test_any_polygon_is_filled_as_by_scikit_image_also_past_the_edges(seed, corners):
    outline = np.random.default_rng(seed).uniform(-10, 35, (corners, 2))
    centres = np.argwhere(np.ones((20, 25)))[:, ::-1]
    expected = points_in_poly(centres, outline).reshape(20, 25)
    np.testing.assert_array_equal(labelled([tuple(map(tuple, outline))], (20, 25)), expected)


def test_a_mask_numbers_the_calcifications_of_the_clusters_and_hides_none():
    proposals = (
        cluster(0.9, square(2, 2, 1), square(0, 0, 5)),
        cluster(0.85, square(7, 1, 2)),
        cluster(0.5, square(6, 4, 1)),
    )
    expected = np.zeros((6, 9), np.uint16)
    expected[:5, :5], expected[2, 2], expected[1:3, 7:] = 2, 1, 3
    np.testing.assert_array_equal(Findings(proposals, shape=(6, 9)).mask(), expected, strict=True)


@pytest.mark.parametrize("findings", [Findings(()), Findings((cluster(1, ()),), shape=(6, 9))])
def test_findings_without_outlines_say_why_they_have_no_mask(findings):
    with pytest.raises(MicrocalcError, match=r"no outlines.*again"):
        findings.mask()
