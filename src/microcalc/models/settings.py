"""What a model fixes about each stage of the detector, apart from its weights."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt


class Section(BaseModel):
    """Frozen settings that refuse a misspelt name."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Enhancement(Section):
    coding: Literal["thermometer", "binary"] = "thermometer"
    footprint_px: int = Field(default=7, ge=2, le=51)


class Segmentation(Section):
    method: Literal["kmeans", "som"] = "kmeans"
    grid: tuple[PositiveInt, PositiveInt] = (3, 4)
    """The map's rows and columns. Their product is the number of classes, for k-means too."""
    bright_classes: int = Field(default=1, ge=1)
    """How many of the brightest classes give candidates."""
    keep_plain_peaks: bool = True
    """Whether a plainly bright peak is a candidate in any class. The paper has no such rule, but
    without it a shift of one pixel can halve the candidates, and a wire can crowd specks out."""


class Classification(Section):
    features: Literal["patch", "window"] = "patch"


class Grouping(Section):
    sigma_mm: float = Field(default=2.0, gt=0, le=10)
    """The width of the Gaussian under which the spots' probabilities are summed."""
    min_density: float = Field(default=0.6, gt=0)
    """The least such sum that makes a proposal."""


class Examination(Section):
    min_probability: float = Field(default=0.08, gt=0, lt=1)
    """The picture network sees the proposals to which the context network gives this much."""
    fewest: int = Field(default=3, ge=1)
    """It always sees so many of an image's best ones."""


class Stages(Section):
    enhancement: Enhancement = Enhancement()
    segmentation: Segmentation = Segmentation()
    classification: Classification = Classification()
    grouping: Grouping = Grouping()
    examination: Examination = Examination()
