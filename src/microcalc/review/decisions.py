"""What a reviewer decided about an image. It names pixels and places, and never a run's results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from microcalc.errors import MicrocalcError
from microcalc.geometry import Spacing
from microcalc.records import Circle, Cluster, Remark

SAME_PLACE_MM = 5.0
"""How far another model's mark may lie from a decision and inherit it: the hit rule's reach."""


class Stale(MicrocalcError):
    """A change rests on decisions that someone else has changed since."""


@dataclass(frozen=True)
class Decision:
    verdict: Literal["accepted", "rejected", "added"]
    circle: Circle
    remark: Remark = field(default_factory=Remark)

    @property
    def added(self) -> bool:
        return self.verdict == "added"

    def replaces(self, other: "Decision") -> bool:
        """A pixel holds one verdict on a proposal, and apart from that one added cluster."""
        return self.added == other.added and _distance_px(self.circle, other.circle) < 1

    def touches(self, other: "Decision") -> bool:
        reach_px = self.circle.radius_px + other.circle.radius_px
        return _distance_px(self.circle, other.circle) <= reach_px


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
        kept = (d for d in self.decisions if d != instead_of and not decision.replaces(d))
        return Review((*kept, decision), self.complete)

    def withdrawing(self, decision: Decision) -> "Review":
        """Reopens the image too: a withdrawn cluster must not leave it standing as normal."""
        return Review(tuple(each for each in self.decisions if each != decision), complete=False)

    def completing(self, complete: bool = True) -> "Review":
        return Review(self.decisions, complete)

    def merging(self, seen: "Review", wanted: "Review") -> "Review":
        """With the change from `seen` to `wanted`, made by someone who saw `seen` and not this.

        What others have done since stays. Raises `Stale` if it bears on the change: if it is at the
        same place, if it finished or reopened the image, or if the change leaves that finished.
        """
        theirs = {*self.decisions} ^ {*seen.decisions}
        mine = {*wanted.decisions} ^ {*seen.decisions}
        if (
            self.complete != seen.complete
            or (theirs and wanted.complete)
            or any(one.touches(other) for one in mine for other in theirs)
        ):
            raise Stale("another page has changed its decisions, which are now shown")
        kept = (each for each in self.decisions if each not in mine)
        return Review((*kept, *(d for d in wanted.decisions if d in mine)), wanted.complete)


@dataclass(frozen=True)
class Mark:
    """A place to judge: a proposal, a decision, or a proposal and the decision on it."""

    circle: Circle
    proposal: Cluster | None
    decision: Decision | None


def marks(proposals: Sequence[Cluster], review: Review, spacing: Spacing) -> list[Mark]:
    """Pair proposals and verdicts one to one, nearest first. An added cluster is its own mark.

    Lone decisions come last, from the top down, so that changing one does not renumber it.
    """
    circles = [_around(each, spacing) for each in proposals]
    verdicts = [each for each in review.decisions if not each.added]
    paired = {p: verdicts[v] for p, v in pairs(circles, [v.circle for v in verdicts], spacing)}
    lone = sorted(
        (each for each in review.decisions if each not in paired.values()),
        key=lambda each: (each.circle.y_px, each.circle.x_px),
    )
    return [Mark(circles[p], each, paired.get(p)) for p, each in enumerate(proposals)] + [
        Mark(each.circle, None, each) for each in lone
    ]


def pairs(
    these: Sequence[Circle], those: Sequence[Circle], spacing: Spacing
) -> list[tuple[int, int]]:
    """The indices of the circles that stand for the same place, one to one and nearest first."""
    distances = sorted(
        (_distance_mm(this, that, spacing), i, j)
        for i, this in enumerate(these)
        for j, that in enumerate(those)
    )
    paired: dict[int, int] = {}
    for distance_mm, i, j in distances:
        if distance_mm <= SAME_PLACE_MM and i not in paired and j not in paired.values():
            paired[i] = j
    return list(paired.items())


def _distance_px(a: Circle, b: Circle) -> float:
    return math.hypot(a.x_px - b.x_px, a.y_px - b.y_px)


def _distance_mm(a: Circle, b: Circle, spacing: Spacing) -> float:
    return math.hypot((a.x_px - b.x_px) * spacing.x_mm, (a.y_px - b.y_px) * spacing.y_mm)


def _around(proposal: Cluster, spacing: Spacing) -> Circle:
    """Another detector's mark is a bare point, and stands for as much as the hit rule gives it."""
    centre = proposal.x_px, proposal.y_px
    reaches_px = (math.dist(centre, corner) for corner in proposal.outline)
    return Circle(*centre, round(max(reaches_px, default=SAME_PLACE_MM / spacing.x_mm), 1))
