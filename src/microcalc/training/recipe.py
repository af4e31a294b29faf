"""How each model of one `train` is made, whichever patients it learns from."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from microcalc.models import Model, load_model, save_model
from microcalc.training.card import card
from microcalc.training.config import CONFIG, Config
from microcalc.training.fitting import fit
from microcalc.training.processes import side_by_side
from microcalc.training.sources import Source

log = logging.getLogger("microcalc")

_BYTES_FOR_A_MODEL = 3 * 2**30


@dataclass(frozen=True)
class Recipe:
    """The settings, the seed, and the models that a new one takes something from."""

    config: Config
    seed: int
    start: Model | None = None
    """The model from whose weights training goes on."""
    lender: Model | None = None
    """The model whose picture network is borrowed, as none can be trained."""

    @classmethod
    def feasible(cls, config: Config, seed: int, start: Model | None) -> Self:
        """What was asked for, as far as the starting model and the installed packages allow.

        Example:
            recipe = Recipe.feasible(Config(), seed=0, start=load_model("default"))
        """
        config = config.starting_from(start)
        if not config.trains_picture or (find_spec("torch") and find_spec("onnx")):
            return cls(config, seed, start)
        log.warning(
            "Keeping the %s model's picture network: training one needs the train extra",
            "starting" if start else "shipped",
        )
        return cls(config.without_picture(), seed, start, None if start else load_model())

    def fit_each(self, sets: Mapping[str, Sequence[Source]]) -> list[Model]:
        """One model for each named set of images, without a borrowed network or a calibration."""
        jobs = {
            name: partial(fit, sources, self.config, self.seed, self.start)
            for name, sources in sets.items()
        }
        return side_by_side(jobs, _BYTES_FOR_A_MODEL)

    def with_loan(self, model: Model) -> Model:
        """With the lender's picture network and join, and so with the images that it has seen."""
        if not self.lender:
            return model
        seen = model.seen | self.lender.seen
        return replace(model, picture=self.lender.picture, join=self.lender.join, seen=seen)

    def save(self, model: Model, sources: Sequence[Source], folder: Path) -> None:
        """Write a model's folder, with its settings and a card on the `sources` that it saw."""
        start = f" and the model {self.start.digest}" if self.start else ""
        save_model(model, folder, card(model, sources, f"from seed {self.seed}{start}"))
        (folder / CONFIG).write_text(self.config.toml(), encoding="utf-8")
