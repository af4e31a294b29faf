"""What makes a score mean the same in every model, and on every kind of image."""

from typing import Self

import numpy as np
from pydantic import Field

from microcalc.errors import MicrocalcError
from microcalc.models.settings import Section
from microcalc.records import Array, Kind

_FEWEST_MARKS = 12
_FITTED_RATE = 1.0


class Scale(Section):
    """False marks per normal image fall exponentially with the evidence: f = exp(a - b * evidence).

    Two numbers can be had from a few dozen normal images, and keep the score strictly monotone.
    """

    intercept: float = 0.0
    slope: float = Field(default=1.0, gt=0)
    normal_images: int = 0
    """How many it was fitted to; 0 if it was taken over from the other pixel size."""

    @classmethod
    def fit(cls, evidence: Array, normal_images: int) -> Self:
        """Fit the strongest false marks of normal images that the networks have not learnt from."""
        count = max(round(_FITTED_RATE * normal_images), _FEWEST_MARKS)
        strongest = np.sort(evidence)[::-1][:count]
        if len(np.unique(strongest)) < _FEWEST_MARKS // 2:
            raise MicrocalcError(
                f"{normal_images} normal images gave only {len(evidence)} false marks, too few to "
                "calibrate the scores; add normal images"
            )
        ranks = np.arange(len(strongest)) + 0.5
        # The first few ranks are the noisiest, so they weigh least.
        fall, start = np.polyfit(np.log(ranks / normal_images), strongest, 1, w=np.sqrt(ranks))
        return cls(intercept=-start / fall, slope=-1 / fall, normal_images=normal_images)

    def score(self, evidence: Array) -> Array:
        """1 / (1 + f). Far outside the fitted range f changes as a power, so scores never tie."""
        log_rate = self.intercept - self.slope * evidence.astype(np.float64)
        excess = np.maximum(np.abs(log_rate) - 5, 0)
        log_rate -= np.sign(log_rate) * (excess - np.log1p(excess))
        scores: Array = 1 / (1 + np.exp(log_rate))
        return scores


class Calibration(Section):
    """One scale for images whose pixels the detail network reads, and one for coarser ones."""

    coarse: Scale = Scale()
    fine: Scale = Scale()
    kinds: tuple[Kind, ...] = ()

    def scale(self, has_detail: bool) -> Scale:
        return self.fine if has_detail else self.coarse
