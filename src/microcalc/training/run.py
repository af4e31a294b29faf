"""From truth tables to a model folder."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from microcalc.errors import MicrocalcError
from microcalc.models import Model, load_model, save_model
from microcalc.training.calibrating import FEWEST_NORMALS, calibrated, false_marks, new_normals
from microcalc.training.card import card
from microcalc.training.config import CONFIG, Config
from microcalc.training.fitting import fit
from microcalc.training.folds import Fold, cross_calibrated, cross_fit, pooled, split, write_results
from microcalc.training.scenes import backgrounds
from microcalc.training.sources import Source, deal, survey_tables, unseen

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
            _train(sources, out, config.starting_from(base), seed, folds, base)
    return load_model(out)


def require_empty(folder: Path, purpose: str) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise MicrocalcError(f"{folder} is not empty; name a new folder for {purpose}")


def _train(
    sources: Sequence[Source],
    out: Path,
    config: Config,
    seed: int,
    fold_count: int | None,
    start: Model | None,
) -> None:
    parts, lender = _parts(sources, seed, fold_count, start), None
    if config.trains_picture and not (find_spec("torch") and find_spec("onnx")):
        log.warning(
            "Keeping the %s model's picture network: training one needs the train extra",
            "starting" if start else "shipped",
        )
        config, lender = config.without_picture(), None if start else load_model()
    known = start or lender
    normals, all_normals = (len(new_normals(sources, model)) for model in (known, None))
    # A starting model's scale, or a lender's, is better than one from a few images that it leaves.
    calibrating = normals >= FEWEST_NORMALS or (
        normals == all_normals and (fold_count is not None or not start)
    )
    if not calibrating:
        log.warning("Too few new normal images to calibrate on; keeping that model's scale")
    elif 0 < normals < FEWEST_NORMALS:
        log.warning("Only %d normal images to calibrate on: the scores will be rough", normals)

    def with_loan(model: Model) -> Model:
        if not lender:
            return model
        return replace(model, picture=lender.picture, seen=model.seen | lender.seen)

    def save(model: Model, folder: Path) -> None:
        origin = f"from seed {seed}" + (f" and the model {start.digest}" if start else "")
        save_model(model, folder, card(model, sources, origin))
        (folder / CONFIG).write_text(config.toml(), encoding="utf-8")

    learn = partial(fit, config=config, seed=seed, start=start)
    models = cross_fit(parts, learn) if calibrating or fold_count else []
    log.info("With all the patients")
    model = with_loan(learn(sources))
    folds = [Fold.of(with_loan(each), part) for each, part in zip(models, parts, strict=False)]
    if calibrating:
        save(calibrated(model, pooled(folds)), out)
    elif known:
        save(replace(model, calibration=known.calibration), out)
    if fold_count is not None:
        if len(unseen(sources, lender)) < len(sources):
            log.warning("The folds go without that network, as it has seen some of their patients")
            folds = [Fold.of(each, part) for each, part in zip(models, parts, strict=True)]
        folds = cross_calibrated(folds)
        for number, fold in enumerate(folds, 1):
            save(fold.model, out / "folds" / f"model-{number}")
        write_results(folds, out / "folds" / "results")


def _parts(
    sources: Sequence[Source], seed: int, fold_count: int | None, start: Model | None
) -> list[list[Source]]:
    if len({source.patient for source in backgrounds(sources)}) < (1 if start else 2):
        raise MicrocalcError("training needs normal images of at least two patients, to plant in")
    if not (start or new_normals(sources, None)):
        raise MicrocalcError("the scores are calibrated on normal images, and the table has none")
    if fold_count is None:
        return deal(sources, 2, np.random.default_rng(seed))
    parts = split(sources, fold_count, seed)
    if sum(bool(new_normals(part, None)) for part in parts) < 2:
        raise MicrocalcError(
            "each fold is calibrated on the normal images of the others; add normal images"
        )
    if len(unseen(sources, start)) < len(sources):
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
