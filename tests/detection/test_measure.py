"""Outlines and measurements, on shapes whose true pixels are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import regionprops

import microcalc
from microcalc import Findings, Mammogram, Other
from microcalc.detection.describe import describe
from microcalc.detection.members import members_of_marks
from microcalc.detection.merge import Marks
from microcalc.detection.others.arteries import measure_arteries, of_arteries
from microcalc.detection.outlining.assignment import pixels_within
from microcalc.detection.outlining.measure import measure
from microcalc.detection.prepare import prepare
from microcalc.simulation import phantom

SIDE_MM, FINE = 30, 5


def scene(rods, spacing=(0.094, 0.094), height=260):
    """Sloping, grainy tissue with rods of (x, y, x, y, diameter) in mm, and each rod's pixels."""
    rng, shape = np.random.default_rng(0), [round(SIDE_MM / mm) for mm in spacing]
    y, x = ((np.arange(n * FINE) + 0.5) * mm / FINE for n, mm in zip(shape, spacing, strict=True))
    texture = cv2.resize(rng.normal(0, 7, (30, 30)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    pixels = 1500 + np.linspace(0, 400, shape[1]) + texture + rng.normal(0, 10, shape)
    places, shares = x + 1j * y[:, None], []
    for x0, y0, x1, y1, diameter in rods:
        start, along = complex(x0, y0), complex(x1 - x0, y1 - y0) + 1e-9
        nearest = start + ((places - start) / along).real.clip(0, 1) * along
        inside = (abs(places - nearest) <= diameter / 2).astype(np.float32)
        shares.append(cv2.resize(inside, shape[::-1], interpolation=cv2.INTER_AREA))
    pixels += height * np.max(shares, axis=0)
    return Mammogram(pixels.astype(np.uint16), spacing), [share >= 0.5 for share in shares]


def disc(x, y, diameter):
    return x, y, x, y, diameter


def measured(image, *proposals, score=0.9, also=()):
    """The findings for proposals that are given as their plain peaks, in mm.

    The map `also` has these peaks, as (x, y, probability).
    """
    tissue, counts = prepare(image), [len(spots) for spots in proposals]
    peaks = np.array([*((*xy, 1) for spots in proposals for xy in spots), *also], float)
    peaks[:, :2] = tissue.to_working(peaks[:, :2] / image.spacing[::-1] - 0.5)
    parts, owners = peaks[: sum(counts), :2], np.arange(len(counts)).repeat(counts)
    firsts = parts[np.cumsum([0, *counts[:-1]])]
    marks = Marks(firsts, np.full(len(counts), score), firsts, parts.copy(), owners)
    singles = measure(tissue, peaks, pixels_within((), image.shape))
    clusters = describe(marks, members_of_marks(singles, marks, tissue), tissue)
    return Findings(clusters, 0, shape=image.shape)


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


@pytest.mark.parametrize("spacing", [(0.094, 0.094), (0.05, 0.05), (0.06, 0.11)])
def test_discs_get_their_diameters_and_their_pixels(spacing):
    discs = [disc(6 + 3 * n, 15 + n / 7, mm) for n, mm in enumerate((0.3, 0.4, 0.5, 0.7, 1, 1.6))]
    image, truth = scene(discs, spacing)
    findings = measured(image, [each[:2] for each in discs])
    sizes_mm = [spot.size_mm for spot in findings.calcifications]
    assert sizes_mm == pytest.approx([each[-1] for each in discs], abs=0.06)
    assert min(dice(findings.mask() == n, own) for n, own in enumerate(truth, 1)) > 0.8
    assert findings.clusters[0].elongated_share == 0


@pytest.mark.parametrize("score", [0.9, 0.1])
@pytest.mark.parametrize("spots", [[(13, 13)], [(13, 13), (14, 13.5), (15, 14), (16, 14.5)]])
def test_a_cast_is_one_object_however_many_spots_lie_on_it(spots, score):
    image, _ = scene([(13, 13, 16, 14.5, 0.3)])
    (cast,) = measured(image, spots, score=score).calcifications
    assert cast.length_mm == pytest.approx(np.hypot(3, 1.5) + 0.3, rel=0.08)
    assert cast.width_mm == pytest.approx(0.3, abs=0.1)


def test_touching_specks_are_split_and_neighbours_are_taken_in_with_their_own_scores():
    image, truth = scene(
        [disc(15, 15, 0.5), disc(15.56, 15, 0.5), disc(13, 17, 0.4), disc(25, 25, 0.4)]
    )
    findings = measured(image, [(15, 15)], also=[(15.56, 15, 0.9), (13, 17, 0.8), (25, 25, 1)])
    assert len(findings.calcifications) == 3
    assert np.all(np.diff([spot.score for spot in findings.calcifications]) < 0)
    assert min(dice(findings.mask() == n, truth[n - 1]) for n in (1, 2, 3)) > 0.8


def test_two_proposals_share_no_calcification():
    image, _ = scene([(13, 13, 16, 13, 0.3), disc(22.4, 15, 0.4), disc(23, 15, 0.4)])
    findings = measured(
        image, [(13, 13)], [(16, 13)], [(23, 15)], also=[(22.4, 15, 1)], score=(0.9, 0.1, 0.1)
    )
    assert [sum(s.contrast > 20 for s in c.calcifications) for c in findings.clusters] == [1, 0, 2]
    assert findings.clusters[1].density_per_mm2 is None


def test_a_cluster_keeps_a_plain_neighbour_that_a_weak_proposal_lies_on_but_no_broad_bump():
    image, _ = scene([disc(15, 15, 0.4), disc(18, 15, 0.4)])
    bump = cv2.circle(np.zeros(image.shape, np.float32), (160, 190), 9, 75, cv2.FILLED)
    image = replace(image, pixels=image.pixels + cv2.GaussianBlur(bump, None, 3))
    findings = measured(image, [(15, 15)], [(18, 15)], score=(0.9, 0.1), also=[(15, 17.9, 0.1)])
    assert [len(cluster.calcifications) for cluster in findings.clusters] == [2, 0]


def test_a_row_has_the_same_members_wherever_its_proposal_lies():
    row = [(4 + 2.5 * n, 15, 0.95) for n in range(9)]
    image, _ = scene([disc(x, y, 0.4) for x, y, _ in row])
    for n in 0, 4, 8:
        (cluster,) = measured(image, [row[n][:2]], also=row[:n] + row[n + 1 :]).clusters
        assert (len(cluster.calcifications), cluster.extent) == (9, "linear")
        assert cluster.size_mm == pytest.approx(20.4, abs=0.2)


@pytest.mark.parametrize(
    "rim",
    [
        [(19, 15, probability) for probability in np.geomspace(0.01, 1, 21)],
        [(x, 15, 1) for x in np.linspace(24, 19, 21)],
    ],
    ids=["ever more probable", "ever nearer"],
)
def test_a_speck_at_the_rim_enters_the_figures_by_degrees(rim):
    core, figures = [(14, 14), (16, 15), (14, 16)], []
    images = {x: scene([disc(*xy, 0.4) for xy in (*core, (x, 15))], (0.2, 0.2))[0] for x, *_ in rim}
    for speck in rim:
        (cluster,) = measured(images[speck[0]], core, also=[speck]).clusters
        figures.append((cluster.size_mm, cluster.area_mm2))
    assert (figures[0][0], figures[-1][0]) == pytest.approx((2.7, 5.6), abs=0.3)
    assert np.abs(np.diff(np.log(figures), axis=0)).max() < 0.25


def test_dust_in_the_air_is_no_member():
    image, _ = scene([disc(x, y, 0.4) for x in (10, 12.5, 15, 18.5) for y in (13, 15, 17)])
    pixels = np.where((np.arange(319) < 180) | (image.pixels > 1950), image.pixels, 0)
    (cluster,) = microcalc.detect(replace(image, pixels=pixels.astype(np.uint16))).clusters
    assert max(round(spot.x_px * 0.094) for spot in cluster.calcifications) == 15


def test_a_pixel_of_an_artery_is_no_calcification_of_a_cluster():
    image, _ = scene([(10, 14, 20, 14, 0.3), disc(15, 16, 0.4)])
    band = tuple((x / 0.094, y / 0.094) for x, y in [(9, 13), (21, 13), (21, 15), (9, 15)])
    others = measure_arteries([Other("artery", 160, 150, 10, band)], prepare(image))
    singles = measured(image, [(15, 14), (15, 16)]).calcifications
    assert of_arteries(singles, others, None, prepare(image)).tolist() == [True, False]


@pytest.mark.parametrize("spacing", [(0.02, 0.02), (0.3, 0.3)])
def test_spots_at_the_edge_of_the_image_are_outlined_within_it(spacing):
    pixels = cv2.resize(CROWDED.pixels[:50, :90], None, fx=0.11 / spacing[1], fy=0.2 / spacing[0])
    findings = measured(Mammogram(pixels, spacing), [(0.1, 0.1), (9.7, 9.7), (0.1, 5)])
    areas = np.bincount(findings.mask().ravel())[1:] * np.prod(spacing)
    assert areas == pytest.approx([spot.area_mm2 for spot in findings.calcifications])


def test_a_cluster_is_described_by_its_calcifications():
    corners = [(12, 12), (16, 12), (16, 15), (12, 15)]
    image, _ = scene([*(disc(*xy, 0.5) for xy in corners), (13, 13.5, 15, 13.5, 0.3)])
    (cluster,) = measured(image, corners, also=[(14, 13.5, 1)]).clusters
    sizes_mm = [spot.size_mm for spot in cluster.calcifications]
    assert cluster.area_mm2 == pytest.approx(4.5 * 3.5, rel=0.05)
    assert cluster.density_per_mm2 == pytest.approx(5 / cluster.area_mm2)
    assert cluster.calcified_mm2 == pytest.approx(4 * 0.196 + 0.67, rel=0.15)
    assert (cluster.mean_size_mm, cluster.size_sd_mm) == pytest.approx(
        (np.mean(sizes_mm), np.std(sizes_mm))
    )
    assert cluster.elongated_share == 0.2


CROWDED, _ = scene(
    [disc(*xy, 0.45) for xy in np.random.default_rng(1).uniform(0, 7, (25, 2))], (0.2, 0.11)
)


@given(
    st.lists(st.lists(st.tuples(*[st.floats(0.1, 8)] * 2), min_size=1), min_size=1, max_size=4),
    st.floats(0, 1),
)
def test_wherever_the_spots_are_each_calcification_is_one_piece_of_the_mask(proposals, score):
    findings = measured(CROWDED, *proposals, score=score)
    mask = findings.mask()
    for spot, region in zip(
        findings.calcifications, regionprops(mask, spacing=CROWDED.spacing), strict=True
    ):
        assert spot.area_mm2 == pytest.approx(region.area)
        assert spot.width_mm <= spot.size_mm <= spot.length_mm
        assert mask[round(spot.y_px), round(spot.x_px)] == region.label
        assert ndimage.label(region.image, np.ones((3, 3)))[1] == 1


@pytest.mark.parametrize("turn", [np.asarray, np.fliplr, np.transpose])
@pytest.mark.parametrize("stretch", [1, 1.5])
def test_the_mask_of_a_detection_lies_on_the_specks(turn, stretch):
    image, _ = phantom()
    pixels = turn(cv2.resize(image.pixels, None, fx=1, fy=stretch))
    spacing = (image.spacing_mm / stretch, image.spacing_mm)[:: -1 if turn is np.transpose else 1]
    findings = microcalc.detect(Mammogram(pixels, spacing))
    mask, smooth = findings.mask(), cv2.blur(pixels.astype(np.float32), (3, 3))
    assert mask.max() == len(findings.calcifications) >= 5
    stands_out = []
    for label in range(1, mask.max() + 1):
        own = mask == label
        around = cv2.dilate(own.view(np.uint8), np.ones((5, 5))).view(bool) & (mask == 0)
        stands_out.append(smooth[own].mean() > np.percentile(smooth[around], 90))
    assert np.mean(stands_out) > 0.85


def test_a_negative_has_the_mask_of_its_positive(tmp_path):
    image, _ = phantom(spacing_mm=0.2)
    cv2.imwrite(tmp_path / "negative.png", image.pixels.max() - image.pixels)
    negative = microcalc.detect(tmp_path / "negative.png", spacing_mm=0.2, invert=True)
    assert dice(negative.mask() > 0, microcalc.detect(image).mask() > 0) > 0.98


def test_an_artery_gets_its_length_and_the_mask_of_its_wall_without_the_tissue_beside_it():
    image, walls = scene([(5, 14.2, 25, 14.2, 0.3), (5, 15.8, 15, 15.8, 0.3), disc(15, 25, 0.5)])
    blob = cv2.circle(np.zeros(image.shape, np.float32), (220, 172), 8, 110, cv2.FILLED)
    image = replace(image, pixels=image.pixels + cv2.GaussianBlur(blob, None, 5))
    angles = np.linspace(-np.pi / 2, np.pi / 2, 9)
    end = 10 + 2.5 * np.exp(1j * angles)
    outline = tuple((z.real / 0.094, z.imag / 0.094) for z in 15 + 15j + np.append(end, -end))
    given = Other("artery", 160, 160, 20, outline)
    others = measure_arteries([given, replace(given, kind="foreign")], prepare(image))
    mask = Findings((), others=others, shape=image.shape).artery_mask()
    assert dice(mask, walls[0] | walls[1]) > 0.85
    assert others[0].area_mm2 == pytest.approx(mask.sum() * 0.094**2)
    assert [other.length_mm for other in others] == [pytest.approx(20, rel=0.03), None]
