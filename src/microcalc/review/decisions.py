"""What a reviewer decided about an image. It names pixels and places, and never a run's results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from microcalc.geometry import Spacing
from microcalc.records import Circle, Cluster

SAME_PLACE_MM = 5.0
"""How far another model's mark may lie from a decision and inherit it: the hit rule's reach."""


@dataclass(frozen=True)
class Decision:
    verdict: Literal["accepted", "rejected", "added"]
    circle: Circle


@dataclass(frozen=True)
class Review:
    """One image's decisions. It is `complete` once the reviewer has searched all of the image."""

    decisions: tuple[Decision, ...] = ()
    complete: bool = False

    @property
    def clusters(self) -> tuple[Circle, ...]:
        return tuple(each.circle for each in self.decisions if each.verdict != "rejected")

    @property
    def rejected(self) -> tuple[Circle, ...]:
        return tuple(each.circle for each in self.decisions if each.verdict == "rejected")

    def deciding(self, decision: Decision, instead_of: Decision | None = None) -> "Review":
        """With one more decision. A pixel holds only one, even if two pages decide on it."""
        place = decision.circle.x_px, decision.circle.y_px
        kept = (
            each
            for each in self.decisions
            if each != instead_of and math.dist((each.circle.x_px, each.circle.y_px), place) >= 1
        )
        return Review((*kept, decision), self.complete)

    def withdrawing(self, decision: Decision) -> "Review":
        """Reopens the image too: a withdrawn cluster must not leave it standing as normal."""
        return Review(tuple(each for each in self.decisions if each != decision), complete=False)

    def completing(self, complete: bool = True) -> "Review":
        return Review(self.decisions, complete)


@dataclass(frozen=True)
class Mark:
    """A place to judge: a proposal, a decision, or a proposal and the decision on it."""

    circle: Circle
    proposal: Cluster | None
    decision: Decision | None


def marks(proposals: Sequence[Cluster], review: Review, spacing: Spacing) -> list[Mark]:
    """Pair proposals and decisions one to one, nearest first; lone decisions come last."""
    distances = sorted(
        (_distance_mm(proposal, decision.circle, spacing), p, d)
        for p, proposal in enumerate(proposals)
        for d, decision in enumerate(review.decisions)
    )
    lone = dict(enumerate(review.decisions))
    paired: dict[int, Decision] = {}
    for distance_mm, p, d in distances:
        if distance_mm <= SAME_PLACE_MM and p not in paired and d in lone:
            paired[p] = lone.pop(d)
    return [Mark(_around(each), each, paired.get(p)) for p, each in enumerate(proposals)] + [
        Mark(each.circle, None, each) for each in lone.values()
    ]


def _distance_mm(proposal: Cluster, circle: Circle, spacing: Spacing) -> float:
    return math.hypot(
        (proposal.x_px - circle.x_px) * spacing.x_mm, (proposal.y_px - circle.y_px) * spacing.y_mm
    )


def _around(proposal: Cluster) -> Circle:
    centre = proposal.x_px, proposal.y_px
    radius_px = max((math.dist(centre, corner) for corner in proposal.outline), default=1.0)
    return Circle(*centre, round(radius_px, 1))
