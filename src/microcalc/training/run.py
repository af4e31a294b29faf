"""From truth tables to a model folder."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from microcalc.errors import MicrocalcError
from microcalc.models import Model, load_model, save_model
from microcalc.training.calibrating import FEWEST_NORMALS, calibrated, false_marks, new_normals
from microcalc.training.card import card
from microcalc.training.comparison import COMPARISON, compare
from microcalc.training.config import Config
from microcalc.training.folds import Fold, cross_calibrated, pooled, write_results
from microcalc.training.join import with_joins
from microcalc.training.plan import Plan
from microcalc.training.recipe import Recipe
from microcalc.training.sources import Source, split_by_patient, survey_tables, unseen

log = logging.getLogger("microcalc")

_RECALIBRATION_PARTS = 10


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

    Returns:
        The model. `out/comparison.md` sets it beside `start`, or the shipped model, on patients
        left out.

    Example:
        model = train(["film.csv", "digital.csv"], "mine", folds=3)
    """
    out, config = Path(out), config or Config()
    require_empty(out, "the model")
    if recalibrate and folds is not None:
        raise MicrocalcError("recalibrating trains nothing, so it has no folds; leave one out")
    base = None if start is None else load_model(start)
    tables = [Path(truth)] if isinstance(truth, str | PathLike) else [*map(Path, truth)]
    sources = survey_tables(tables, config)
    # Images are spread over threads; and with one BLAS thread, sums keep their order.
    with threadpool_limits(1, "blas"):
        if recalibrate:
            comparison = _recalibrate(base or load_model(), sources, seed, out)
        else:
            comparison = _train(Recipe.feasible(config, seed, base), sources, folds, out)
    (out / COMPARISON).write_text(comparison, encoding="utf-8")
    return load_model(out)


def require_empty(folder: Path, purpose: str) -> None:
    """Refuse to write `purpose`, such as "the model", into a folder that holds anything."""
    if folder.exists() and any(folder.iterdir()):
        raise MicrocalcError(f"{folder} is not empty; name a new folder for {purpose}")


def _train(recipe: Recipe, sources: Sequence[Source], fold_count: int | None, out: Path) -> str:
    plan = Plan.of(recipe, sources, fold_count)
    model, *others = recipe.fit_each(plan.training_sets)
    if model.picture and not (model.join or plan.kept_calibration):
        log.info("Fitting the join")
        rng = np.random.default_rng(recipe.seed)
        model, *others = with_joins(
            model, [*zip(others, plan.parts, strict=True)], recipe.config, rng
        )
    left_out = list(zip(others, plan.parts, strict=True))
    folds = [Fold.of(recipe.with_loan(each), part) for each, part in left_out]
    kept, model = plan.kept_calibration, recipe.with_loan(model)
    model = replace(model, calibration=kept) if kept else calibrated(model, pooled(folds))
    recipe.save(model, sources, out)

    if fold_count and len(unseen(sources, recipe.lender)) < len(sources):
        log.warning("The folds go without that network, as it has seen some of their patients")
        _save_folds(recipe, sources, [Fold.of(*each) for each in left_out], out / "folds")
    elif fold_count:
        _save_folds(recipe, sources, folds, out / "folds")
    return compare(recipe.start or load_model(), folds, kept, retrained=True)


def _save_folds(recipe: Recipe, sources: Sequence[Source], folds: list[Fold], out: Path) -> None:
    folds = cross_calibrated(folds)
    for number, fold in enumerate(folds, 1):
        recipe.save(fold.model, sources, out / f"model-{number}")
    write_results(folds, out / "results")


def _recalibrate(start: Model, sources: Sequence[Source], seed: int, out: Path) -> str:
    normals = new_normals(sources, start)
    if len(normals) < FEWEST_NORMALS:
        raise MicrocalcError(
            f"recalibrating needs at least {FEWEST_NORMALS} normal images of patients that the "
            f"model has not seen; the table has {len(normals)}"
        )
    marks = {image.source.case.image: image for image in false_marks(start, normals)}
    model = calibrated(start, list(marks.values()))
    model = replace(model, seen=model.seen | {source.pixel_hash for source in normals})
    save_model(model, out, card(model, sources, f"by recalibrating {start.digest}"))

    parts = split_by_patient(sources, _RECALIBRATION_PARTS, np.random.default_rng(seed))
    folds = [
        Fold(start, part, [marks[s.case.image] for s in new_normals(part, start)]) for part in parts
    ]
    old, new = start.calibration, model.calibration
    if (old.coarse, old.fine) == (new.coarse, new.fine):
        note = "The scores stay as they were: chance can explain how these images differ.\n\n"
        return note + compare(start, folds, old, retrained=False)
    return compare(start, folds, None, retrained=False)
