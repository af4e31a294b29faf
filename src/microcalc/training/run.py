"""From truth tables to a model folder."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from microcalc.errors import MicrocalcError
from microcalc.models import Calibration, Model, load_model, save_model
from microcalc.training.calibrating import FEWEST_NORMALS, calibrated, false_marks, new_normals
from microcalc.training.card import card
from microcalc.training.config import Config
from microcalc.training.folds import Fold, cross_calibrated, pooled, split, write_results
from microcalc.training.recipe import Recipe
from microcalc.training.scenes import backgrounds
from microcalc.training.sources import Source, split_by_patient, survey_tables, unseen

log = logging.getLogger("microcalc")


def train(
    truth: PathLike[str] | str | Sequence[PathLike[str] | str],
    out: Path | str,
    config: Config | None = None,
    *,
    seed: int = 0,
    folds: int | None = None,
    start: Model | Path | str | None = None,
    recalibrate: bool = False,
) -> Model:
    """Make a model from normal images, planted clusters and any real labels.

    Args:
        truth: A truth table, or several.
        out: A new folder for the model.
        config: The settings; the shipped model's by default.
        seed: The same tables, settings and seed give the same model.
        folds: Also cross-validate in so many parts, into the results folder `out/folds/results`.
        start: A model from whose weights to go on.
        recalibrate: Only fit the scores of `start` to the tables' normal images.

    Example:
        model = train(["film.csv", "digital.csv"], "mine", folds=3)
    """
    out, config = Path(out), config or Config()
    require_empty(out, "the model")
    if recalibrate and folds is not None:
        raise MicrocalcError("recalibrating trains nothing, so it has no folds; leave one out")
    base = None if start is None else load_model(start)
    tables = [Path(truth)] if isinstance(truth, str | PathLike) else [*map(Path, truth)]
    sources = survey_tables(tables, config.kind)
    # Images are spread over threads; and with one BLAS thread, sums keep their order.
    with threadpool_limits(1, "blas"):
        if recalibrate:
            _recalibrate(base or load_model(), sources, out)
        else:
            _train(Recipe.feasible(config, seed, base), sources, folds, out)
    return load_model(out)


def require_empty(folder: Path, purpose: str) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise MicrocalcError(f"{folder} is not empty; name a new folder for {purpose}")


def _train(recipe: Recipe, sources: Sequence[Source], fold_count: int | None, out: Path) -> None:
    parts = _parts(recipe, sources, fold_count)
    kept = _kept_calibration(recipe, sources, fold_count)
    if kept and not fold_count:
        parts = []
    model, *others = recipe.fit_each(_training_sets(sources, parts))
    model = recipe.with_loan(model)
    folds = [Fold.of(recipe.with_loan(each), p) for each, p in zip(others, parts, strict=True)]
    model = replace(model, calibration=kept) if kept else calibrated(model, pooled(folds))
    recipe.save(model, sources, out)
    if fold_count is not None:
        if len(unseen(sources, recipe.lender)) < len(sources):
            log.warning("The folds go without that network, as it has seen some of their patients")
            folds = [Fold.of(each, part) for each, part in zip(others, parts, strict=True)]
        folds = cross_calibrated(folds)
        for number, fold in enumerate(folds, 1):
            recipe.save(fold.model, sources, out / "folds" / f"model-{number}")
        write_results(folds, out / "folds" / "results")


def _kept_calibration(
    recipe: Recipe, sources: Sequence[Source], fold_count: int | None
) -> Calibration | None:
    """A starting model's scale, or a lender's, is better than one from a few images."""
    known = recipe.start or recipe.lender
    normals, all_normals = (len(new_normals(sources, model)) for model in (known, None))
    if normals >= FEWEST_NORMALS:
        return None
    if known and (normals < all_normals or (recipe.start and fold_count is None)):
        log.warning("Too few new normal images to calibrate on; keeping that model's scale")
        return known.calibration
    log.warning("Only %d normal images to calibrate on: the scores will be rough", normals)
    return None


def _training_sets(
    sources: Sequence[Source], parts: list[list[Source]]
) -> dict[str, Sequence[Source]]:
    """All the images, and then those outside each part."""
    sets = {"All patients": sources}
    for number, part in enumerate(parts, 1):
        rest = [source for other in parts if other is not part for source in other]
        sets[f"Without part {number} of {len(parts)}"] = rest
    if not all(map(backgrounds, sets.values())):
        raise MicrocalcError("training needs normal images of at least two patients, to plant in")
    return sets


def _parts(recipe: Recipe, sources: Sequence[Source], fold_count: int | None) -> list[list[Source]]:
    if not (recipe.start or new_normals(sources, None)):
        raise MicrocalcError(
            "the scores are calibrated on normal images, and the table has none; add some"
        )
    if fold_count is None:
        return split_by_patient(sources, 2, np.random.default_rng(recipe.seed))
    parts = split(sources, fold_count, recipe.seed)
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


def _recalibrate(start: Model, sources: Sequence[Source], out: Path) -> None:
    normals = new_normals(sources, start)
    if len(normals) < FEWEST_NORMALS:
        raise MicrocalcError(
            f"recalibrating needs at least {FEWEST_NORMALS} normal images of patients that the "
            f"model has not seen; the table has {len(normals)}"
        )
    model = calibrated(start, false_marks(start, normals))
    model = replace(model, seen=model.seen | {source.pixel_hash for source in normals})
    save_model(model, out, card(model, sources, f"by recalibrating {start.digest}"))
