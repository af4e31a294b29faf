"""All that one model learns from: planted scenes, and real ones in fair proportion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from numpy.random import Generator

from microcalc.models.picture import PictureNetwork
from microcalc.training.config import Config
from microcalc.training.examples import Examples
from microcalc.training.scenes import Scene, Simulator, real_examples
from microcalc.training.sources import Source
from microcalc.training.teaching import teach
from microcalc.training.windows import Window

Made = TypeVar("Made")

_REAL_SHARE, _MOST_REPEATS = 0.1, 8


@dataclass(frozen=True)
class TrainingData:
    simulator: Simulator
    real: Sequence[Source]
    """The images with labels; and crops of plain tissue, or every crop would hold a lesion."""
    digital_share: float

    @classmethod
    def of(cls, sources: Sequence[Source], config: Config) -> Self:
        backgrounds = [source for source in sources if source.is_background]
        real = [s for s in sources if s.is_labelled or (s.is_background and s.breasts < 1)]
        return cls(Simulator(backgrounds, config.planting), real, config.digital_share)

    @property
    def pixel_hashes(self) -> set[str]:
        return {source.pixel_hash for source in (*self.simulator.backgrounds, *self.real)}

    def taught_by(self, network: PictureNetwork | None) -> Self:
        """With the real calcifications that this network finds, if it has a map of them."""
        if not (network and network.maps_calcifications):
            return self
        real, lifted = teach(self.real, network)
        return replace(self, simulator=replace(self.simulator, lifted=lifted), real=real)

    def patterns(
        self, extract: Callable[[Scene, Generator], Examples], scenes: int, rng: Generator
    ) -> list[Examples]:
        """What a perceptron learns from so many planted `scenes`, and from the real ones."""
        return self._examples(extract, scenes, lambda examples: len(examples[1]), rng)

    def windows(
        self, extract: Callable[[Scene, Generator], list[Window]], scenes: int, rng: Generator
    ) -> list[Window]:
        """The same for the picture network."""
        return [window for each in self._examples(extract, scenes, len, rng) for window in each]

    def _examples(
        self,
        extract: Callable[[Scene, Generator], Made],
        scenes: int,
        count: Callable[[Made], int],
        rng: Generator,
    ) -> list[Made]:
        """A few real labels are shown several times, or the planted ones would drown them."""
        planted = self.simulator.examples(extract, scenes, self.digital_share, rng)
        real = real_examples(self.real, extract, rng)
        few, many = (sum(map(count, examples)) for examples in (real, planted))
        return planted + real * int(np.clip(_REAL_SHARE * many / max(few, 1), 1, _MOST_REPEATS))
