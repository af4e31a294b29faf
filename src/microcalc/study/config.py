"""Everything that `study` can be told, and the variants of the method that follow from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from microcalc import ammlp
from microcalc.models.settings import Classification, Grouping, Section, Segmentation, Stages
from microcalc.simulation import Planting
from microcalc.training.config import TomlSettings


@dataclass(frozen=True, kw_only=True)
class Learner(ammlp.Settings):
    """A named way to train, with the fields of `microcalc.ammlp.Settings`.

    By default it trains as the paper does, by plain descent after each pattern.

    Attributes:
        name: What the study's tables call it.

    Example:
        Config(learners=(Learner(name="plain", metaplasticity="none"), Learner(name="steep", b=2)))
    """

    name: str
    hidden: tuple[int, ...] = (8,)
    optimiser: ammlp.Optimiser = "descent"
    learning_rate: float = 0.01
    batch_size: int = 1
    epochs: int = 30


@dataclass(frozen=True)
class Variant:
    stages: Stages
    learner: Learner
    training_spots: int


@dataclass(frozen=True)
class Comparison:
    """One row of the study's table."""

    topic: Literal["enhancement", "segmentation", "training"]
    name: str
    variant: Variant
    baseline: Variant


class Alternatives(Section):
    """What is tried in place of `stages`, one stage at a time."""

    codings: tuple[Literal["thermometer", "binary"], ...] = ("thermometer", "binary")
    footprints_px: tuple[int, ...] = (3, 7, 15)
    methods: tuple[Literal["kmeans", "som"], ...] = ("kmeans", "som")
    bright_classes: tuple[int, ...] = (1, 2)


class Config(TomlSettings):
    """What the study compares, and how often.

    Example:
        print(Config(seeds=10, training_spots=(200, 20_000)).toml())
    """

    seeds: int = Field(default=5, ge=2)
    """Each draws the normal regions, the planted spots, the folds and the weights anew."""
    folds: int = Field(default=3, ge=2)
    """The number of parts into which the patients are split."""
    region_px: int = Field(default=256, ge=64)
    """A region's side, in pixels of 0.2 mm."""
    regions_per_normal: int = Field(default=1, ge=1)
    """How many regions are cut from each normal image."""
    training_spots: tuple[PositiveInt, ...] = Field(default=(100, 500, 5000), min_length=1)
    """Every learner gets each of these sizes of training set; the stages get the largest."""
    stages: Stages = Stages(
        segmentation=Segmentation(keep_plain_peaks=False),
        classification=Classification(features="window"),
        grouping=Grouping(min_density=0.01),
    )
    """The reference method."""
    alternatives: Alternatives = Alternatives()
    """The codings, footprints and segmentations that are tried in its place."""
    planting: Planting = Planting(clusters=3, strays=0, mimics=0, speckled_share=0)
    """What is planted in the copy of each normal region."""
    learners: tuple[Learner, ...] = Field(
        default=(
            Learner(name="backpropagation", metaplasticity="none"),
            # A control: what a larger step alone would gain.
            Learner(name="backpropagation (3 eta)", metaplasticity="none", learning_rate=0.03),
            Learner(name="Gaussian"),
            Learner(name="posterior", metaplasticity="posterior"),
            # Their constant is 40, so this rate gives a pattern at the origin the others' step.
            Learner(name="as written (B 0.05)", normalised=False, b=0.05, learning_rate=2.5e-4),
            Learner(name="as written (B 0.5)", normalised=False, learning_rate=2.5e-4),
        ),
        min_length=1,
    )
    """The first is the baseline, and the one with which the stages are compared."""

    @property
    def reference(self) -> Variant:
        return Variant(self.stages, self.learners[0], max(self.training_spots))

    def comparisons(self) -> Iterator[Comparison]:
        reference, tried = self.reference, self.alternatives
        for coding, side in product(tried.codings, tried.footprints_px):
            stages = changed(self.stages, "enhancement", coding=coding, footprint_px=side)
            variant = replace(reference, stages=stages)
            yield Comparison("enhancement", f"{coding}, {side} x {side}", variant, reference)
        for method, bright in product(tried.methods, tried.bright_classes):
            stages = changed(self.stages, "segmentation", method=method, bright_classes=bright)
            variant = replace(reference, stages=stages)
            yield Comparison("segmentation", f"{method}, brightest {bright}", variant, reference)
        for size, learner in product(sorted(self.training_spots), self.learners):
            baseline = replace(reference, training_spots=size)
            variant = replace(baseline, learner=learner)
            yield Comparison("training", f"{learner.name}, {size} spots", variant, baseline)

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [comparison.name for comparison in self.comparisons()]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"'{twice[0]}' would be tried twice; list each value or name once")
        if not self.planting.clusters:
            raise ValueError(
                "planting.clusters must be at least 1, as the networks learn from planted spots"
            )
        return self


def changed(stages: Stages, stage: str, **changes: object) -> Stages:
    values = stages.model_dump()
    return Stages.model_validate(values | {stage: values[stage] | changes})
