"""Which patients each model of one `train` learns from. A table that cannot serve fails here."""

import logging
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from microcalc.errors import MicrocalcError
from microcalc.models import Calibration
from microcalc.training.calibrating import FEWEST_NORMALS, new_normals
from microcalc.training.folds import split
from microcalc.training.recipe import Recipe
from microcalc.training.sources import Source, split_by_patient, unseen

log = logging.getLogger("microcalc")


class Plan(NamedTuple):
    """One model learns from all the `sources`, and one more without each of the `parts`."""

    sources: Sequence[Source]
    parts: list[list[Source]]
    kept_calibration: Calibration | None
    """The starting model's or the lender's, if the table's normal images cannot better it."""

    @classmethod
    def of(cls, recipe: Recipe, sources: Sequence[Source], folds: int | None) -> Self:
        """The plan for so many `folds`. Without any, the patients are split in two.

        Example:
            models = recipe.fit_each(Plan.of(recipe, sources, folds=3).training_sets)
        """
        if not (recipe.start or new_normals(sources, None)):
            raise MicrocalcError(
                "the scores are calibrated on normal images, and the table has none; add some"
            )
        kept = _kept_calibration(recipe, sources, folds)
        if folds is None:
            parts = split_by_patient(sources, 2, np.random.default_rng(recipe.seed))
        else:
            parts = _folds(recipe, sources, folds)
        plan = cls(sources, parts, kept)
        if kept and folds is None and not plan._has_backgrounds:
            plan = cls(sources, [], kept)  # Only the comparison needed the halves.
        if not plan._has_backgrounds:
            raise MicrocalcError(
                "training needs normal images of at least two patients, to plant in"
            )
        return plan

    @property
    def training_sets(self) -> dict[str, Sequence[Source]]:
        """All the images, and then those outside each part, under names for the log."""
        sets = {"All patients": self.sources}
        for number, part in enumerate(self.parts, 1):
            rest = [source for other in self.parts if other is not part for source in other]
            sets[f"Without part {number} of {len(self.parts)}"] = rest
        return sets

    @property
    def _has_backgrounds(self) -> bool:
        return all(any(s.is_background for s in each) for each in self.training_sets.values())


def _folds(recipe: Recipe, sources: Sequence[Source], folds: int) -> list[list[Source]]:
    parts = split(sources, folds, recipe.seed)
    if sum(bool(new_normals(part, None)) for part in parts) < 2:
        raise MicrocalcError(
            "each fold is calibrated on the normal images of the others; add normal images"
        )
    if len(unseen(sources, recipe.start)) < len(sources):
        raise MicrocalcError(
            "the starting model has seen some of these patients, so folds would flatter it; "
            "leave out those patients, or --start"
        )
    return parts


def _kept_calibration(
    recipe: Recipe, sources: Sequence[Source], folds: int | None
) -> Calibration | None:
    known = recipe.start or recipe.lender
    normals, all_normals = (len(new_normals(sources, model)) for model in (known, None))
    if normals >= FEWEST_NORMALS:
        return None
    if known and (normals < all_normals or (recipe.start and folds is None)):
        log.warning("Too few new normal images to calibrate on; keeping that model's scale")
        return known.calibration
    log.warning("Only %d normal images to calibrate on: the scores will be rough", normals)
    return None
