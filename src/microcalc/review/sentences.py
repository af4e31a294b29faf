"""What the detector made of a place, in words."""

import numpy as np

from microcalc.detection import Trace
from microcalc.detection.prepare import WORKING_MM
from microcalc.records import Array, Circle, Cluster
from microcalc.review.decisions import SAME_PLACE_MM, pairs

UNSEARCHED = "The detector does not search here: it takes this place to be outside the breast."

_LIKELY = 0.5


def marked(proposal: Cluster) -> str:
    if not (spots := proposal.calcifications):
        return "Its detector gave this mark a place and a score, and no reason."
    likely = sum(spot.score >= _LIKELY for spot in spots)
    share = "all" if likely == len(spots) else likely or "none"
    return (
        f"Marked for {_count(len(spots), 'spot')} within {max(proposal.size_mm, 1):.0f} mm, "
        f"{share} of them likely to be calcium; the plainest stands "
        f"{max(spot.contrast for spot in spots):.0f} times as high as the noise."
    )


def missed(trace: Trace, place: Circle) -> str:
    """Names the first stage at which a place without a proposal of its own fell out."""
    spacing = trace.tissue.image.spacing
    proposed = [Circle(each.x_px, each.y_px, 0) for each in trace.clusters]
    for _, nearest in pairs([place], proposed, spacing):
        score = trace.clusters[nearest].score
        return f"A proposal lies within {SAME_PLACE_MM:g} mm of here, with a score of {score:.2f}."

    def inside(xy: Array) -> Array:
        offsets = xy - trace.tissue.to_working(np.array([place.x_px, place.y_px]))
        return np.flatnonzero(np.hypot(*offsets.T) * WORKING_MM <= place.radius_px * spacing.x_mm)

    if not (candidates := len(inside(trace.spots.xy))):
        return "Not marked: nothing here stands out enough from the tissue to be a candidate."
    spots = trace.proposals.spots
    likely, mimics = (spots.probabilities[inside(spots.xy)] >= _LIKELY).sum(axis=0).tolist()
    if mimics > likely:
        return (
            f"Not marked: the detector takes {_count(mimics, 'spot')} here for an artery, "
            "a coarse calcification or an artefact."
        )
    if not likely:
        return f"Not marked: the detector takes the {_count(candidates, 'candidate')} for tissue."
    return (
        f"Not marked: {_count(likely, 'spot')} here may be calcium, "
        "which is too sparse for a cluster, or counts towards one nearby."
    )


def _count(n: int, noun: str) -> str:
    return f"{n} {noun}{'s' * (n != 1)}"
