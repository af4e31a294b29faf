"""Stage 9: turn proposals into findings, in the stored image's pixels."""

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.group import REACH_MM, Proposals
from microcalc.detection.outlining.measure import measure
from microcalc.detection.outlining.watershed import root_of
from microcalc.detection.pixels.nearby import nearest_within
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.models import Calibration
from microcalc.records import Array, Cluster, Extent

_MEMBER_PROBABILITY = 0.3
_JOINING_SCORE = 0.6
_JOINING_GAP_PX, _REACH_PX = 6.0 / WORKING_MM, REACH_MM / WORKING_MM
_CENTRING_MM, _CENTRING_STEPS = 4.0, 6
_CLEARANCE_MM = 1.5
_LINE_COUNT, _LINE_MM, _LINE_WIDTH_SHARE = 4, 5.0, 0.3
_REGIONAL_MM, _DIFFUSE_MM = 20.0, 50.0

# An outline is the tightest polygon with these sides' directions that clears every spot.
_SIDES = 16
_ANGLES = np.arange(_SIDES) * 2 * np.pi / _SIDES
_NORMALS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_NEXT = (np.arange(_SIDES) + 1) % _SIDES
_CORNER_FROM_SIDES = np.linalg.inv(np.stack([_NORMALS, _NORMALS[_NEXT]], axis=1))


def describe(proposals: Proposals, tissue: Tissue, calibration: Calibration) -> tuple[Cluster, ...]:
    """The findings, best first. Likely proposals whose spots run into each other become one."""
    if not np.isfinite(proposals.evidence).all():
        raise FloatingPointError("a proposal's score is not a number")
    order = np.argsort(-proposals.evidence, kind="stable")
    centres = proposals.centres[order]
    scores = calibration.scale(tissue.has_detail).score(proposals.evidence[order])
    probabilities = _weights(proposals)
    likely = int(np.count_nonzero(scores >= _JOINING_SCORE))
    owners = _owners(centres, proposals.spots.xy, probabilities, likely)

    members = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
    if not len(members):
        return ()
    leaders, starts, counts = np.unique(owners[members], return_index=True, return_counts=True)
    xy, weights = proposals.spots.xy[members], probabilities[members]
    centres = _centred(centres[leaders], xy, weights**2, starts, counts)
    measured = measure(tissue, xy, weights, starts, scores[leaders])

    reach = np.maximum.reduceat(tissue.to_working(measured.points) @ _NORMALS.T, measured.starts)
    widths_mm = (reach[:, : _SIDES // 2] + reach[:, _SIDES // 2 :]) * WORKING_MM
    outlines = tissue.to_stored(_corners(reach + _CLEARANCE_MM / WORKING_MM))
    return tuple(
        Cluster(
            x_px,
            y_px,
            score=score,
            size_mm=max(widths),
            extent=extent(max(widths), min(widths), len(calcifications)),
            outline=tuple(map(tuple, outline)),
            calcifications=calcifications,
            area_mm2=area_mm2,
        )
        for (x_px, y_px), score, widths, outline, calcifications, area_mm2 in zip(
            tissue.to_stored(centres).tolist(),
            *(array.tolist() for array in (scores[leaders], widths_mm, outlines)),
            measured.calcifications,
            measured.areas_mm2,
            strict=True,
        )
    )


def distinct_evidence(proposals: Proposals) -> Array:
    """That of the proposals which would stay apart as marks, whatever the calibration."""
    ranked = proposals[np.argsort(-proposals.evidence, kind="stable")]
    owners = _owners(ranked.centres, ranked.spots.xy, _weights(ranked), len(ranked.centres))
    evidence: Array = ranked.evidence[np.unique(owners[owners >= 0])]
    return evidence


def extent(length_mm: float, width_mm: float, count: int) -> Extent:
    """A word for the geometry alone. It is not a BI-RADS assessment."""
    is_long = count >= _LINE_COUNT and length_mm >= _LINE_MM
    if is_long and width_mm < _LINE_WIDTH_SHARE * length_mm:
        return "linear"
    if length_mm > _REGIONAL_MM:
        return "diffuse" if length_mm > _DIFFUSE_MM else "regional"
    return "grouped"


def _weights(proposals: Proposals) -> Array:
    """The spots' probabilities of being calcifications. None is 0, as they are divided by."""
    weights: Array = proposals.spots.probabilities[:, 0].astype(float) + 1e-9
    return weights


def _centred(centres: Array, xy: Array, weights: Array, starts: Array, counts: Array) -> Array:
    """Each centre moved to where its own spots crowd most, which small changes hardly shift."""
    for _ in range(_CENTRING_STEPS):
        squares_mm = np.square((xy - centres.repeat(counts, axis=0)) * WORKING_MM) @ (1.0, 1.0)
        pull = (weights * np.exp(squares_mm / (-2 * _CENTRING_MM**2)))[:, None]
        centres = np.add.reduceat(pull * xy, starts) / np.add.reduceat(pull, starts)
    return centres


def _corners(reach: Array) -> Array:
    """Where each side, `reach` along its normal, meets the next."""
    from_this, from_next = _CORNER_FROM_SIDES[..., 0], _CORNER_FROM_SIDES[..., 1]
    corners: Array = reach[..., None] * from_this + reach[:, _NEXT, None] * from_next
    return corners


def _owners(centres: Array, xy: Array, probabilities: Array, likely: int) -> Array:
    """Each probable spot's proposal, or -1. A weak proposal keeps its best spots.

    Among the first `likely` proposals, those that touch hand their spots to the best one.
    """
    (owners, _), best = nearest_within(_REACH_PX, centres, xy), np.zeros(len(centres) + 1)
    np.maximum.at(best, owners, probabilities)
    owners[probabilities < np.minimum(_MEMBER_PROBABILITY, best[owners] / 2)] = -1
    joinable = np.flatnonzero((owners >= 0) & (owners < likely))
    owners[joinable] = _join(xy[joinable], owners[joinable], np.arange(likely))
    return owners


@kernel
def _join(xy: Array, owners: Array, leaders: Array) -> Array:
    for i in range(len(xy)):
        for j in range(i + 1, len(xy)):
            dx, dy = xy[j, 0] - xy[i, 0], xy[j, 1] - xy[i, 1]
            if dy >= _JOINING_GAP_PX:  # The spots are sorted by row.
                break
            if dx * dx + dy * dy < _JOINING_GAP_PX**2:
                one, other = root_of(leaders, owners[i]), root_of(leaders, owners[j])
                leaders[max(one, other)] = min(one, other)
    for i in range(len(xy)):
        owners[i] = root_of(leaders, owners[i])
    return owners
