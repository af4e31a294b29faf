"""What the detector made of a place, in words that need no manual."""

import numpy as np

from microcalc.detection import Trace
from microcalc.detection.prepare import WORKING_MM
from microcalc.records import Array, Circle, Cluster, Other
from microcalc.review.decisions import SAME_PLACE_MM

UNSEARCHED = "Not searched: the detector takes this place to be outside the breast."

_LIKELY = 0.5
_OTHERS = {"artery": "an artery", "coarse": "a coarse calcification", "foreign": "a foreign object"}


def about_proposal(proposal: Cluster, before: Cluster | None, other: Other | None) -> str:
    """What a proposal rests on. `before` is the same one without the picture network."""
    if not (calcifications := proposal.calcifications):
        return "Its detector gave a place and a score, and no reason."
    likely = sum(each.score >= _LIKELY for each in calcifications)
    said = [f"It lies on {_OTHERS[other.kind]}."] if other else []
    said.append(
        f"Proposed for {len(calcifications)} calcification{'s' * (len(calcifications) != 1)} in "
        f"{max(proposal.size_mm, 1):.0f} mm, {likely or 'none'} of them clear."
    )
    if before and (was := _figure(before.score)) != (now := _figure(proposal.score)):
        moved = "raised" if proposal.score > before.score else "lowered"
        said.append(f"Its overall look {moved} the score from {was} to {now}.")
    return " ".join(said)


def about_miss(place: Circle, other: Other | None, trace: Trace | None) -> str:
    """Why there is no proposal at a place. Its model's `trace` tells where it fell out."""
    if other:
        return f"Not found as a cluster: the detector takes this for {_OTHERS[other.kind]}."
    if not trace:
        return f"Not found: the detector proposed nothing within {SAME_PLACE_MM:g} mm."
    centre = trace.tissue.to_working(np.array([place.x_px, place.y_px]))
    radius_mm = place.radius_px * trace.tissue.image.spacing.x_mm

    def inside(xy: Array) -> Array:
        return np.flatnonzero(np.hypot(*(xy - centre).T) * WORKING_MM <= radius_mm)

    if not len(inside(trace.candidates.xy)):
        return "Not found: nothing here stands out enough from the tissue."
    likely, mimics = (trace.spots.probabilities[inside(trace.spots.xy)] >= _LIKELY).sum(axis=0)
    if mimics > likely:
        return (
            "Not found: the detector takes the specks here for an artery, "
            "a coarse calcification or an artefact."
        )
    if not likely:
        return "Not found: the detector takes the specks here for normal tissue."
    return "Not found: the specks here that look calcified are too few or too weak for a cluster."


def _figure(score: float) -> str:
    """Cut to three decimals, as the page cuts scores."""
    return f"{score:.9f}"[:-6]
