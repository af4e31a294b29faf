"""Stage 9: turn proposals into findings, in the stored image's pixels."""

import numpy as np

from microcalc.compiled import kernel
from microcalc.detection.group import REACH_MM, Proposals, rows_between
from microcalc.detection.measure import measure
from microcalc.detection.prepare import WORKING_MM, Tissue
from microcalc.models import Calibration
from microcalc.records import Array, Cluster, Extent

_MEMBER_PROBABILITY = 0.3
_JOINING_SCORE = 0.6
_JOINING_GAP_MM = 6.0
_CENTRING_MM, _CENTRING_STEPS = 4.0, 6
_CLEARANCE_MM = 1.5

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
    probabilities = proposals.spots.probabilities[:, 0].astype(float) + 1e-9
    owners = _owners(centres, proposals.spots.xy, probabilities)
    _join(owners, proposals.spots.xy, int(np.count_nonzero(scores >= _JOINING_SCORE)))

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


def extent(length_mm: float, width_mm: float, count: int) -> Extent:
    """A word for the geometry alone. It is not a BI-RADS assessment."""
    if count >= 4 and length_mm >= 5 and width_mm < 0.3 * length_mm:
        return "linear"
    return "diffuse" if length_mm > 50 else "regional" if length_mm > 20 else "grouped"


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


@kernel
def _owners(centres: Array, xy: Array, probabilities: Array) -> Array:
    """Each probable spot's nearest proposal, or -1. A weak proposal keeps its best spots."""
    reach = REACH_MM / WORKING_MM
    owners, nearest = np.full(len(xy), -1), np.full(len(xy), reach * reach)
    for i in range(len(centres)):
        x, y = centres[i, 0], centres[i, 1]
        for j in range(*rows_between(xy, y - reach, y + reach)):
            square = (xy[j, 0] - x) ** 2 + (xy[j, 1] - y) ** 2
            if square < nearest[j]:
                owners[j], nearest[j] = i, square
    best = np.zeros(len(centres) + 1)
    for j in range(len(xy)):
        best[owners[j]] = max(best[owners[j]], probabilities[j])
    for j in range(len(xy)):
        if probabilities[j] < min(_MEMBER_PROBABILITY, best[owners[j]] / 2):
            owners[j] = -1
    return owners


@kernel
def _join(owners: Array, xy: Array, likely: int) -> None:
    """Among the first `likely` proposals, hand the spots of those that touch to the best one."""
    gap, leaders = _JOINING_GAP_MM / WORKING_MM, np.empty(likely, np.int64)
    for i in range(likely):
        leaders[i] = i
    for i in range(len(xy)):
        if 0 <= owners[i] < likely:
            for j in range(*rows_between(xy, xy[i, 1] + 0.0, xy[i, 1] + gap)):
                square = (xy[j, 0] - xy[i, 0]) ** 2 + (xy[j, 1] - xy[i, 1]) ** 2
                if 0 <= owners[j] < likely and square < gap * gap:
                    one, other = _root(leaders, owners[i]), _root(leaders, owners[j])
                    leaders[max(one, other)] = min(one, other)
    for i in range(len(xy)):
        if 0 <= owners[i] < likely:
            owners[i] = _root(leaders, owners[i])


@kernel
def _root(leaders: Array, i: int) -> int:
    while leaders[i] != i:
        i = leaders[i]
    return i
