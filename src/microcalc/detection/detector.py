"""The one detector, and the one place that says in which order its stages run."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar

from microcalc.ammlp import Perceptron
from microcalc.detection.checks import checked
from microcalc.detection.classify import Spots, classify, spot_features
from microcalc.detection.confirm import confirm
from microcalc.detection.describe import describe
from microcalc.detection.enhance import enhance
from microcalc.detection.examine import examine, map_proposals
from microcalc.detection.group import Proposals, group
from microcalc.detection.maps import Maps
from microcalc.detection.others.arteries import measure_arteries
from microcalc.detection.others.regions import find_others
from microcalc.detection.prepare import Tissue, prepare
from microcalc.detection.refine import refine
from microcalc.detection.segment import Candidates, segment
from microcalc.models import Model, load_model
from microcalc.records import DEFAULT_MIN_SCORE, Array, Cluster, Findings, Mammogram, Other

Output = TypeVar("Output")


class _stage(Generic[Output]):
    """A `cached_property` without the lock by which Python 3.11 lets only one thread into it."""

    def __init__(self, compute: Callable[["Trace"], Output]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, trace: "Trace", _: type) -> Output:
        if trace is None:
            return self
        output = vars(trace)[self._compute.__name__] = self._compute(trace)
        return output


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Each stage's output for one image, computed when it is first asked for.

    Until `clusters` and `others`, positions are working pixels of `tissue`.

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
        clusters: Every proposal as a `Cluster`, scored and outlined in stored pixels.
        others: The arteries, coarse calcifications and foreign objects.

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
    def clusters(self) -> tuple[Cluster, ...]:
        return describe(self.proposals, self.tissue, self.model.calibration)

    @_stage
    def others(self) -> tuple[Other, ...]:
        others = find_others(self.maps, self.spots, self.tissue, self.clusters)
        return measure_arteries(others, self.tissue)

    def findings(self, min_score: float = DEFAULT_MIN_SCORE) -> Findings:
        """What `detect` returns, with clusters counted from `min_score`."""
        return Findings(self.clusters, min_score, self.others, self.tissue.image.shape)

    def classified_by(self, classifier: Perceptron) -> Self:
        """The trace under another classifier, without repeating the stages before it."""
        other = replace(self, model=replace(self.model, classifier=classifier))
        vars(other).update(
            enhanced=self.enhanced, candidates=self.candidates, features=self.features
        )
        return other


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
) -> Findings:
    """Find the clusters of microcalcifications. Raises `Refusal` if the image shows no tissue."""
    return trace(image, model).findings(min_score)
