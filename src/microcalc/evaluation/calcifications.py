"""The one place that decides whether a speck, a detector's calcification, finds a true one."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from microcalc import polygons
from microcalc.datasets.tables import LONGEST_SIDE_PX
from microcalc.datasets.truth import FEWEST_IN_CLUSTER
from microcalc.geometry import Spacing
from microcalc.polygons import Outline
from microcalc.records import Array, Case, Circle, TrueCalcification

_NOTHING = -1
_ROUNDING_MM = 1e-6
_NO_PIXELS = np.empty(0, int)


class SingleMatch(NamedTuple):
    """How one image's specks meet its true calcifications.

    Attributes:
        true_scores: Per true calcification, the score of the speck that finds it, or -inf.
        true_dice: Per true calcification, its Dice with that speck; NaN unless both have outlines.
        false_calcifications: A row of (x_px, y_px, score) for each speck that is near no truth.
        pixel_scores, pixels_true: For each pixel in the specks' outlines, its best score, and
            whether it is in a true outline. Specks on truth without an outline are left out.
        true_pixels: How many pixels the true outlines hold.
    """

    true_scores: Array
    true_dice: Array
    false_calcifications: Array
    pixel_scores: Array
    pixels_true: Array
    true_pixels: int

    def dice(self, min_score: float) -> float:
        """That of the specks from this score up with the true outlines; NaN if there are none."""
        if not self.true_pixels or np.isnan(min_score):
            return np.nan
        kept = self.pixels_true[self.pixel_scores >= min_score]
        return float(2 * kept.sum() / (len(kept) + self.true_pixels))


def match_calcifications(
    specks: Array, outlines: Sequence[Outline], case: Case, spacing: Spacing, distance_mm: float
) -> SingleMatch:
    """Each speck, best first, takes the nearest true calcification within reach that is still free.

    `specks` has a row of (x_px, y_px, score) for each. A further speck on a calcification is not
    false, and nor is one in a cluster whose calcifications the truth does not list.
    """
    order = np.argsort(-specks[:, 2], kind="stable")
    specks, outlines = specks[order], [outlines[n] for n in order]
    truth, pairs = case.calcifications, _pairs(specks, case.calcifications, spacing, distance_mm)
    finders, taken = np.full(len(truth), _NOTHING), {}
    for speck, _, true in pairs:
        if speck not in taken and finders[true] == _NOTHING:
            finders[true], taken[speck] = speck, true
    nearest = {speck: true for speck, _, true in reversed(pairs)} | taken
    false = ~np.isin(np.arange(len(specks)), [*nearest])
    for circle in unlisted_clusters(case):
        false &= ~_inside(specks, circle)

    true_pixels = [_pixels(true.outline) for true in truth]
    all_true = np.unique(np.concatenate([_NO_PIXELS, *true_pixels]))
    compared = false & bool(len(all_true))
    compared[[speck for speck, true in nearest.items() if len(true_pixels[true])]] = True
    pixels = [
        _pixels(o) if kept else _NO_PIXELS for o, kept in zip(outlines, compared, strict=True)
    ]
    covered, firsts = np.unique(np.concatenate([_NO_PIXELS, *pixels]), return_index=True)
    pixels.append(_NO_PIXELS)  # For the calcifications that nothing finds.
    return SingleMatch(
        true_scores=np.append(specks[:, 2], -np.inf)[finders],
        true_dice=np.array(
            [_dice(pixels[s], t) for s, t in zip(finders, true_pixels, strict=True)]
        ),
        false_calcifications=specks[false],
        pixel_scores=specks[:, 2].repeat([*map(len, pixels[:-1])])[firsts],
        pixels_true=np.isin(covered, all_true),
        true_pixels=len(all_true),
    )


def unlisted_clusters(case: Case) -> list[Circle]:
    """Those drawn as a whole, as INbreast draws calcifications too many to mark one by one."""
    places = _places(case.calcifications)
    return [c for c in case.clusters if _inside(places, c).sum() < FEWEST_IN_CLUSTER]


def in_clusters(case: Case) -> Array:
    """Whether each true calcification lies in a true cluster."""
    places = _places(case.calcifications)
    return np.asarray(sum((_inside(places, c) for c in case.clusters), np.zeros(len(places))) > 0)


def _places(truth: Sequence[TrueCalcification]) -> Array:
    return np.reshape([(true.x_px, true.y_px) for true in truth], (-1, 2))


def _inside(points: Array, circle: Circle) -> Array:
    # Half a pixel more, as a circle drawn through its outermost calcifications is rounded.
    apart_px = np.hypot(points[:, 0] - circle.x_px, points[:, 1] - circle.y_px)
    return np.asarray(apart_px <= circle.radius_px + 0.5)


def _pairs(
    specks: Array, truth: Sequence[TrueCalcification], spacing: Spacing, distance_mm: float
) -> list[tuple[int, float, int]]:
    """Each speck with its gap to each true calcification within reach, the nearest first."""
    from scipy.spatial import KDTree

    pixel_mm = np.array(spacing[::-1])
    places_mm, pairs = specks[:, :2] * pixel_mm, []
    tree = KDTree(places_mm)
    distance_mm += _ROUNDING_MM  # Five pixels of 0.07 mm are just over 0.35 mm.
    for number, true in enumerate(truth):
        centre_mm = pixel_mm * (true.x_px, true.y_px)
        corners_mm = np.reshape(true.outline, (-1, 2)) * pixel_mm - centre_mm
        radius_mm = np.hypot(*corners_mm.T).max() if true.outline else true.radius_px * spacing.x_mm
        for speck in tree.query_ball_point(centre_mm, radius_mm + distance_mm):
            offset_mm = places_mm[speck] - centre_mm
            if true.outline:
                gap_mm = -cv2.pointPolygonTest(corners_mm.astype(np.float32), offset_mm, True)
            else:
                gap_mm = np.hypot(*offset_mm) - radius_mm
            if gap_mm <= distance_mm:
                pairs.append((speck, gap_mm, number))
    return sorted(pairs)


@lru_cache(maxsize=4096)  # An image is matched twice: with every speck, and with those reported.
def _pixels(outline: Outline) -> Array:
    """A number for each pixel within an outline, so that no whole image has to be drawn."""
    if not outline:
        return _NO_PIXELS
    (rows, columns), inside = polygons.fill(outline, (LONGEST_SIDE_PX, LONGEST_SIDE_PX))
    y, x = np.nonzero(inside)
    return np.asarray((y + rows.start) * LONGEST_SIDE_PX + x + columns.start)


def _dice(one: Array, other: Array) -> float:
    if not (len(one) and len(other)):
        return np.nan
    return 2 * len(np.intersect1d(one, other, assume_unique=True)) / (len(one) + len(other))
