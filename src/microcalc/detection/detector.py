"""The one detector, and the one place that says in which order its stages run."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Generic, Self, TypeVar

import numpy as np

from microcalc.ammlp import Perceptron
from microcalc.detection.areas import Area
from microcalc.detection.checks import checked
from microcalc.detection.classify import Spots, classify, spot_features
from microcalc.detection.confirm import confirm
from microcalc.detection.describe import describe, describe_region
from microcalc.detection.enhance import enhance
from microcalc.detection.examine import examine, map_proposals
from microcalc.detection.group import Proposals, group
from microcalc.detection.maps import Maps
from microcalc.detection.members import Members, members_of_areas, members_of_marks, places_of
from microcalc.detection.merge import Marks, merge
from microcalc.detection.others.arteries import measure_arteries, of_arteries
from microcalc.detection.others.regions import find_others
from microcalc.detection.prepare import Tissue, prepare
from microcalc.detection.refine import refine
from microcalc.detection.segment import Candidates, segment
from microcalc.detection.singles import find_singles, find_unassigned
from microcalc.models import Model, load_model
from microcalc.records import (
    DEFAULT_MIN_SCORE,
    Array,
    Calcification,
    Cluster,
    Findings,
    Mammogram,
    Other,
)
from microcalc.records.regions import Region

Output = TypeVar("Output")


class _stage(Generic[Output]):
    """A `cached_property` without the lock by which Python 3.11 lets only one thread into it."""

    def __init__(self, compute: Callable[[Any], Output]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, trace: "Trace", _: type) -> Output:
        if trace is None:
            return self
        output = vars(trace)[self._compute.__name__] = self._compute(trace)
        return output


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Each stage's output for one image, computed when it is first asked for.

    Until `singles`, positions are working pixels of `tissue`.

    Attributes:
        tissue: The prepared breast.
        model: The model whose settings and networks the stages use.
        enhanced: The top-hat.
        candidates: The bright peaks that segmentation passes on.
        features: What the classifier reads of each.
        classified: The spots, with the classifier's probabilities.
        spots: The same after the detail network.
        grouped: The proposals, with their summed probabilities as evidence.
        confirmed: The same after the context network.
        maps: What the picture network saw; None for a model without one.
        proposals: Those that it saw, with their final evidence.
        marks: Their places and scores, once likely ones that touch are merged.
        singles: The calcifications that it saw, outlined in stored pixels.
        members: Those that may belong to each mark, with their weights.
        others: The arteries, coarse calcifications and foreign objects.
        clusters: Every mark as a `Cluster`, with its figures.
        unassigned: The calcifications in the rest of the breast.

    Example:
        stages = microcalc.trace("scan.dcm")
        print(len(stages.candidates.xy), len(stages.findings().clusters))
    """

    tissue: Tissue
    model: Model

    @_stage
    def enhanced(self) -> Array:
        return enhance(self.tissue, self.model.stages.enhancement)

    @_stage
    def candidates(self) -> Candidates:
        return segment(self.enhanced, self.tissue, self.model.stages.segmentation)

    @_stage
    def features(self) -> Array:
        return spot_features(self.candidates.xy, self.tissue, self.model.stages.classification)

    @_stage
    def classified(self) -> Spots:
        return classify(self.candidates, self.features, self.model.classifier)

    @_stage
    def spots(self) -> Spots:
        return refine(self.classified, self.tissue, self.model.detail)

    @_stage
    def grouped(self) -> Proposals:
        return group(self.spots, self.model.stages.grouping)

    @_stage
    def confirmed(self) -> Proposals:
        return confirm(self.grouped, self.tissue, self.model.context)

    @_stage
    def maps(self) -> Maps | None:
        return map_proposals(self.confirmed, self.tissue, self.model)

    @_stage
    def proposals(self) -> Proposals:
        return examine(self.confirmed, self.tissue, self.maps, self.model.join)

    @_stage
    def marks(self) -> Marks:
        return merge(self.proposals, self.tissue, self.model.calibration)

    @_stage
    def singles(self) -> tuple[Calcification, ...]:
        return find_singles(self.tissue, self.maps, self.proposals, self.marks.best_spots)

    @_stage
    def members(self) -> list[Members]:
        return members_of_marks(self.singles, self.marks, self.tissue)

    @_stage
    def others(self) -> tuple[Other, ...]:
        marked = self.members[: self._cluster_count]
        clusters = [self.tissue.to_working(places_of(each.counted)) for each in marked]
        others = find_others(self.maps, self.spots, self.tissue, clusters)
        return measure_arteries(others, self.tissue)

    @_stage
    def clusters(self) -> tuple[Cluster, ...]:
        return describe(self.marks, self._off_arteries(), self.tissue)

    @_stage
    def unassigned(self) -> tuple[Calcification, ...]:
        network = self.model.picture
        return find_unassigned(self.tissue, network, self.proposals, self.clusters, self.others)

    def findings(
        self, min_score: float = DEFAULT_MIN_SCORE, *, all_calcifications: bool = False
    ) -> Findings:
        """What `detect` returns, with clusters counted from `min_score`."""
        unassigned = self.unassigned if all_calcifications else None
        return Findings(self.clusters, min_score, self.others, self.tissue.image.shape, unassigned)

    @property
    def _cluster_count(self) -> int:
        return int(np.count_nonzero(self.marks.scores >= DEFAULT_MIN_SCORE))

    def _off_arteries(self) -> list[Members]:
        lost = of_arteries(self.singles, self.others, self.maps, self.tissue)
        theirs = set(compress(self.singles, lost))
        return [each.without(theirs) for each in self.members] if theirs else self.members

    def classified_by(self, classifier: Perceptron) -> Self:
        """The trace under another classifier, without repeating the stages before it."""
        other = replace(self, model=replace(self.model, classifier=classifier))
        vars(other).update(
            enhanced=self.enhanced, candidates=self.candidates, features=self.features
        )
        return other


@dataclass(frozen=True, eq=False, repr=False)
class _RegionTrace(Trace):
    """The same stages, with a user's regions as the clusters. Each is measured as if alone."""

    areas: tuple[Area, ...]

    @_stage
    def maps(self) -> Maps | None:
        cells, tissue = self.tissue.cell_centres, self.tissue
        cell_px = np.divide(tissue.pixels.shape, tissue.cells.shape)[::-1] * tissue.step_px
        near = (cells[area.is_near(tissue.to_stored(cells), cell_px)] for area in self.areas)
        return map_proposals(self.confirmed, tissue, self.model, *near)

    @_stage
    def members(self) -> list[Members]:
        return members_of_areas(self.singles, self.areas)

    @_stage
    def clusters(self) -> tuple[Cluster, ...]:
        return tuple(
            describe_region(area, self.marks, members, self.tissue)
            for area, members in zip(self.areas, self._off_arteries(), strict=True)
        )

    @property
    def _cluster_count(self) -> int:
        return len(self.areas)


def trace(image: Mammogram, model: Model | str | os.PathLike[str] = "default") -> Trace:
    """Every stage's output. Raises `Refusal` if the image would be misread."""
    loaded = load_model(model)

    def search(tissue: Tissue) -> tuple[Array, Array]:
        found = Trace(tissue, loaded).proposals
        return found.centres, loaded.calibration.scale(tissue.has_detail).score(found.evidence)

    return Trace(checked(prepare(image), search), loaded)


def detect(
    image: Mammogram,
    model: Model | str | os.PathLike[str] = "default",
    min_score: float = DEFAULT_MIN_SCORE,
    *,
    all_calcifications: bool = False,
) -> Findings:
    """Find the clusters of microcalcifications. Raises `Refusal` if the image shows no tissue."""
    return trace(image, model).findings(min_score, all_calcifications=all_calcifications)


def measure(
    image: Mammogram, regions: Iterable[Region], model: Model | str | os.PathLike[str] = "default"
) -> Findings:
    """One cluster for each region, in order, whatever its score."""
    areas = tuple(Area.of(n, each, image.shape) for n, each in enumerate(regions, 1))
    checked_image = trace(image, model)
    return _RegionTrace(checked_image.tissue, checked_image.model, areas).findings(min_score=0)
