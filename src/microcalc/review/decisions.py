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
    """What a reader decided about one mark.

    Attributes:
        verdict: `accepted` or `rejected` for a proposal; `added` for a cluster that was missed.
        circle: Its place and radius, in pixels of the stored image.
        remark: The reason for a rejection, and a label and a note, which outlast a rejection.

    Example:
        Decision("rejected", Circle(412, 880, 50), Remark(reason="artery"))
    """

    verdict: Literal["accepted", "rejected", "added"]
    circle: Circle
    remark: Remark = field(default_factory=Remark)

    @property
    def added(self) -> bool:
        """Whether it is the reader's own cluster, and no verdict on a proposal."""
        return self.verdict == "added"

    def replaces(self, other: "Decision") -> bool:
        """A pixel holds one verdict on a proposal, and apart from that one added cluster."""
        here, there = ((each.circle.x_px, each.circle.y_px) for each in (self, other))
        return self.added == other.added and math.dist(here, there) < 1


@dataclass(frozen=True)
class Review:
    """One image's decisions. A method that changes them returns a new review.

    Attributes:
        decisions: At most one for each mark.
        complete: The reader has searched the whole image, so it holds no other cluster.

    Example:
        Review().deciding(Decision("added", Circle(412, 880, 50))).completing().clusters
    """

    decisions: tuple[Decision, ...] = ()
    complete: bool = False

    @property
    def clusters(self) -> tuple[Circle, ...]:
        """The circles that were accepted or added."""
        return tuple(each.circle for each in self.decisions if each.verdict != "rejected")

    @property
    def rejected(self) -> tuple[Circle, ...]:
        """The circles that were rejected."""
        return tuple(each.circle for each in self.decisions if each.verdict == "rejected")

    def deciding(self, decision: Decision, instead_of: Decision | None = None) -> "Review":
        """With `decision`, in place of `instead_of` and of any other on the same mark."""
        kept = (d for d in self.decisions if d != instead_of and not decision.replaces(d))
        return Review((*kept, decision), self.complete)

    def withdrawing(self, decision: Decision) -> "Review":
        """Without `decision`, and reopened: a withdrawn cluster must not leave an image normal."""
        return Review(tuple(each for each in self.decisions if each != decision), complete=False)

    def completing(self, complete: bool = True) -> "Review":
        """As fully reviewed or, with `complete=False`, as reopened."""
        return Review(self.decisions, complete)

    def merging(
        self, seen: "Review", wanted: "Review", spacing: Spacing, *repeated: Decision
    ) -> "Review":
        """With the change from `seen` to `wanted`, made by someone who saw `seen` and not this.

        What others have done since stays. Raises `Stale` if it bears on the change: if it is at the
        same place, if it finished or reopened the image, or if the change leaves that finished.
        Places go by their centres, since the circles of neighbouring clusters often overlap.
        A decision that is only `repeated` changes nothing, but its place counts too.
        """
        theirs = {*self.decisions} ^ {*seen.decisions}
        mine = {*wanted.decisions} ^ {*seen.decisions}
        if (
            self.complete != seen.complete
            or (theirs and wanted.complete)
            or pairs([d.circle for d in (*mine, *repeated)], [d.circle for d in theirs], spacing)
        ):
            raise Stale("another page has changed its decisions, which are now shown")
        kept = (each for each in self.decisions if each not in mine)
        return Review((*kept, *(d for d in wanted.decisions if d in mine)), wanted.complete)


@dataclass(frozen=True)
class Mark:
    """What the page shows at a place: a proposal, a decision, or a proposal with its decision."""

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
        (distance_mm(this, that, spacing), i, j)
        for i, this in enumerate(these)
        for j, that in enumerate(those)
    )
    paired: dict[int, int] = {}
    for apart_mm, i, j in distances:
        if apart_mm <= SAME_PLACE_MM and i not in paired and j not in paired.values():
            paired[i] = j
    return list(paired.items())


def distance_mm(a: Circle | Cluster, b: Circle | Cluster, spacing: Spacing) -> float:
    return math.hypot((a.x_px - b.x_px) * spacing.x_mm, (a.y_px - b.y_px) * spacing.y_mm)


def _around(proposal: Cluster, spacing: Spacing) -> Circle:
    """Another detector's mark is a bare point, and stands for as much as the hit rule gives it."""
    centre = proposal.x_px, proposal.y_px
    reaches_px = (math.dist(centre, corner) for corner in proposal.outline)
    return Circle(*centre, round(max(reaches_px, default=SAME_PLACE_MM / spacing.x_mm), 1))
