"""From a truth table to a model folder."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from microcalc.datasets import read_truth
from microcalc.errors import MicrocalcError
from microcalc.models import Model, load_model, save_model
from microcalc.training.calibrating import FEWEST_NORMALS, calibrated, false_marks, new_normals
from microcalc.training.card import card
from microcalc.training.config import CONFIG, Config
from microcalc.training.fitting import fit
from microcalc.training.folds import cross_calibrated, cross_fit, pooled, split, write_results
from microcalc.training.sources import Source, deal, survey, unseen

log = logging.getLogger("microcalc")


def train(
    truth: Path | str,
    out: Path | str,
    config: Config | None = None,
    *,
    seed: int = 0,
    folds: int | None = None,
    start: Model | Path | str | None = None,
    recalibrate: bool = False,
) -> Model:
    """Write a model into the new folder `out`, and with `folds` the results `out/folds/results`.

    Training goes on from the model `start`. To `recalibrate` it is to fit its scores alone.
    """
    out, config = Path(out), config or Config()
    require_empty(out, "the model")
    if recalibrate and folds is not None:
        raise MicrocalcError("recalibrating trains nothing, so it has no folds; leave one out")
    base = None if start is None else load_model(start)
    sources = survey(read_truth(Path(truth)), config.kind)
    # Images are spread over threads; and with one BLAS thread, sums keep their order.
    with threadpool_limits(1):
        if recalibrate:
            _recalibrate(base or load_model(), sources, out)
        else:
            _train(sources, out, config, seed, folds, base)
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
    normals = len(new_normals(sources, start))
    if fold_count is not None:
        parts = split(sources, fold_count, seed)
        if len(unseen(sources, start)) < len(sources):
            raise MicrocalcError(
                "the starting model has seen some of these patients, so folds would flatter it; "
                "leave out those patients, or --start"
            )
    elif start and normals < FEWEST_NORMALS:
        parts = []
        log.warning("Too few new normal images to calibrate on; keeping the starting model's scale")
    else:
        parts = deal(sources, 2, np.random.default_rng(seed))
    if parts and 0 < normals < FEWEST_NORMALS:
        log.warning("Only %d normal images to calibrate on: the scores will be rough", normals)

    def save(model: Model, folder: Path) -> None:
        origin = f"from seed {seed}" + (f" and the model {start.digest}" if start else "")
        save_model(model, folder, card(model, sources, origin))
        used = config.model_copy(update={"stages": model.stages})
        (folder / CONFIG).write_text(used.toml(), encoding="utf-8")

    learn = partial(fit, config=config, seed=seed, start=start)
    folds = cross_fit(parts, learn)
    log.info("With all the patients")
    model = learn(sources)
    save(calibrated(model, pooled(folds)) if folds else model, out)
    if fold_count is not None:
        folds = cross_calibrated(folds)
        for number, fold in enumerate(folds, 1):
            save(fold.model, out / "folds" / f"model-{number}")
        write_results(folds, out / "folds" / "results")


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
