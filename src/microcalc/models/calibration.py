"""What makes a score mean the same in every model, and on every kind of image."""

from typing import Self

import numpy as np
from pydantic import Field, NonNegativeFloat

from microcalc.models.settings import Section
from microcalc.records import DEFAULT_MIN_SCORE, Array, Kind

DEFAULT_RATE = round(1 / DEFAULT_MIN_SCORE - 1, 6)
"""False marks per normal image at the default threshold."""
ANCHOR_RATES = 1.0, DEFAULT_RATE, 0.025
"""The rates that fix a scale: a low threshold, the default one, and that of a four-view exam."""

_EXPONENTIAL_WITHIN = 5.0  # Of log f, either side of 0.


class Scale(Section):
    """Turns the networks' evidence into a score, 1 / (1 + f), for f false marks per normal image.

    Up to the default threshold, f = exp(intercept - slope * evidence). Above it, f falls at the
    share `tail` of that slope.

    Example:
        Scale(intercept=-1.0, slope=0.8).score(np.array([0.5, 4.0]))  # 0.80 and 0.99
    """

    intercept: float = 0.0
    slope: float = Field(default=1.0, gt=0)
    tail: float = Field(default=1.0, gt=0, le=1)
    normal_images: int = 0
    """How many it was last fitted to; 0 if it was taken over from the other pixel size."""
    spreads: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] | None = None
    """How much patients differ: each anchor's standard error times the root of `normal_images`."""

    @classmethod
    def through(cls, anchors: Array, normal_images: int, spreads: Array) -> Self:
        """The scale with these `anchors`. The other arguments become its fields of those names."""
        slope, tail_slope = -np.diff(np.log(ANCHOR_RATES)) / np.diff(anchors)
        return cls(
            intercept=np.log(ANCHOR_RATES[0]) + slope * anchors[0],
            slope=slope,
            tail=min(round(tail_slope / slope, 9), 1),
            normal_images=normal_images,
            spreads=spreads.tolist(),
        )

    @property
    def anchors(self) -> Array:
        """The evidence at which normal images give each of `ANCHOR_RATES`."""
        low, default, exam = (self.intercept - np.log(ANCHOR_RATES)) / self.slope
        return np.array([low, default, default + (exam - default) / self.tail])

    def score(self, evidence: Array) -> Array:
        """The score, between 0 and 1, of each value of `evidence`. It rises strictly."""
        log_rate = self.intercept - self.slope * evidence.astype(np.float64)
        log_rate += np.maximum(np.log(DEFAULT_RATE) - log_rate, 0) * (1 - self.tail)
        # Far outside the fitted range f changes as a power, so that scores never tie.
        excess = np.maximum(np.abs(log_rate) - _EXPONENTIAL_WITHIN, 0)
        log_rate -= np.sign(log_rate) * (excess - np.log1p(excess))
        scores: Array = 1 / (1 + np.exp(log_rate))
        return scores


class Calibration(Section):
    """One scale for images whose pixels the detail network reads, and one for coarser ones.

    Example:
        load_model().calibration.scale(has_detail=True).normal_images
    """

    coarse: Scale = Scale()
    fine: Scale = Scale()
    kinds: tuple[Kind, ...] = ()
    """The kinds of image that it was fitted to."""

    def scale(self, has_detail: bool) -> Scale:
        """The scale for an image whose tissue `has_detail`, or has not."""
        return self.fine if has_detail else self.coarse
