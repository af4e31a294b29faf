"""What the detector made of a place, in words."""

import numpy as np

from microcalc.detection import Trace
from microcalc.detection.features.windows import MAP_PX
from microcalc.detection.prepare import WORKING_MM
from microcalc.records import Array, Circle, Cluster
from microcalc.review.decisions import SAME_PLACE_MM, pairs

UNSEARCHED = "The detector does not search here: it takes this place to be outside the breast."

_LIKELY = 0.5
_NEAR_MM = 3.0
"""How far from a place the picture network may see a mimic, for that to be named."""


def about_proposal(proposal: Cluster, trace: Trace | None) -> str:
    """What a proposal rests on and, given its model's `trace`, what decided its score."""
    if not (calcifications := proposal.calcifications):
        return "Its detector gave this mark a place and a score, and no reason."
    likely = sum(each.score >= _LIKELY for each in calcifications)
    said = (
        f"Proposed for {_count(len(calcifications), 'calcification')} in "
        f"{max(proposal.size_mm, 1):.0f} mm, {likely or 'none'} of them clear."
    )
    if trace and (again := _proposal_at(trace, Circle(proposal.x_px, proposal.y_px, 0))):
        return said + _second_opinion(trace, again)
    return said


def about_place(place: Circle, trace: Trace) -> str:
    """Names the stage at which a place without a proposal of its own fell out."""
    if near := _proposal_at(trace, place):
        said = f"A proposal within {SAME_PLACE_MM:g} mm scores {_figure(near.score)}."
        return said + _second_opinion(trace, near)

    def inside(xy: Array) -> Array:
        radius_mm = place.radius_px * trace.tissue.image.spacing.x_mm
        return np.flatnonzero(_distances_mm(xy, place, trace) <= radius_mm)

    if mimic := _mimic_at(place, trace):
        return f"Nothing is proposed here. The picture network sees {mimic}."
    if not (candidates := len(inside(trace.candidates.xy))):
        return "Not proposed: nothing here stands out enough from the tissue to be a candidate."
    spots = trace.proposals.spots
    likely, mimics = (spots.probabilities[inside(spots.xy)] >= _LIKELY).sum(axis=0).tolist()
    if mimics > likely:
        return (
            f"Not proposed: the classifier takes {_count(mimics, 'spot')} here for an artery, "
            "a coarse calcification or an artefact."
        )
    if not likely:
        return f"Not proposed: the classifier takes {_count(candidates, 'candidate')} for tissue."
    return (
        f"Not proposed: {_count(likely, 'spot')} here may be calcified, "
        "which is too few, or counts towards a proposal nearby."
    )


def _proposal_at(trace: Trace, place: Circle) -> Cluster | None:
    centres = [Circle(each.x_px, each.y_px, 0) for each in trace.clusters]
    found = pairs([place], centres, trace.tissue.image.spacing)
    return trace.clusters[found[0][1]] if found else None


def _second_opinion(trace: Trace, proposal: Cluster) -> str:
    """What the picture network did to the score that the spots alone would have given."""
    if trace.maps is None:
        return ""
    scale = trace.model.calibration.scale(trace.tissue.has_detail)
    examined, confirmed = trace.proposals, trace.confirmed
    scores = scale.score(examined.evidence)
    # Proposals that were joined go by the best one's score, which need not be the nearest one's.
    distances_mm = _distances_mm(examined.centres, proposal, trace)
    own = np.where(np.isclose(scores, proposal.score), distances_mm, np.inf).argmin()
    # A stage need not pass on every proposal, so only its place tells which one it was before.
    earlier = np.hypot(*(confirmed.centres - examined.centres[own]).T).argmin()
    before, after = scale.score(confirmed.evidence)[earlier], scores[own]
    if examined.evidence[own] == confirmed.evidence[earlier]:
        return " Its spots alone gave its score: the picture network did not look here."
    was, now = _figure(before), _figure(after)
    if was == now:
        return " The picture network agrees."
    if after > before:
        return f" The picture network raises its score from {was} to {now}."
    mimic = _mimic_at(proposal, trace)
    sees = f"sees {mimic}, and " if mimic else ""
    return f" The picture network {sees}lowers its score from {was} to {now}."


def _mimic_at(place: Circle | Cluster, trace: Trace) -> str:
    """What the picture network finds more likely than not to lie there, other than a cluster."""
    if (maps := trace.maps) is None:
        return ""
    x, y = (_working(place, trace) // MAP_PX).astype(int).tolist()
    reach = round(_NEAR_MM / WORKING_MM / MAP_PX)
    near = np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
    log_odds = {
        "": 0.0,
        "an artery": maps.artery[near].max(initial=0),
        "a coarse calcification": maps.coarse[near].max(initial=0),
        "a foreign object": maps.foreign[near].max(initial=0),
    }
    return max(log_odds, key=log_odds.__getitem__)


def _working(place: Circle | Cluster, trace: Trace) -> Array:
    return trace.tissue.to_working(np.array([place.x_px, place.y_px]))


def _distances_mm(working_xy: Array, place: Circle | Cluster, trace: Trace) -> Array:
    distances_mm: Array = np.hypot(*(working_xy - _working(place, trace)).T) * WORKING_MM
    return distances_mm


def _figure(score: float) -> str:
    """Cut to three decimals, as the page cuts scores."""
    return f"{score:.9f}"[:-6]


def _count(n: int, noun: str) -> str:
    return f"{n} {noun}{'s' * (n != 1)}"
