"""From a truth table to a model folder."""

from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from microcalc.datasets import read_truth
from microcalc.errors import MicrocalcError
from microcalc.models import Model, load_model, save_model
from microcalc.training.card import card
from microcalc.training.config import CONFIG, Config
from microcalc.training.fitting import fit, recalibrated, unseen
from microcalc.training.folds import cross_validate, split
from microcalc.training.sources import Source, survey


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
    out, settings = Path(out), config or Config()
    if out.exists() and any(out.iterdir()):
        raise MicrocalcError(f"{out} is not empty; name a new folder for the model")
    if recalibrate and start is None:
        start = "default"
    base = None if start is None else load_model(start)
    sources = survey(read_truth(Path(truth)), settings.kind)
    parts = [] if folds is None else split(sources, folds, seed)
    if parts and len(unseen(sources, base)) < len(sources):
        raise MicrocalcError(
            "the starting model has seen some of these patients, so folds would flatter it; "
            "leave out those patients, or --start"
        )

    def make(sources: Sequence[Source], folder: Path) -> Model:
        if base and recalibrate:
            model, origin = recalibrated(base, sources), f"by recalibrating {base.digest}"
        else:
            model = fit(sources, settings, seed, base)
            origin = f"from seed {seed}" + (f" and the model {base.digest}" if base else "")
        save_model(model, folder, card(model, sources, origin))
        if not recalibrate:
            used = settings.model_copy(update={"stages": model.stages})
            (folder / CONFIG).write_text(used.toml(), encoding="utf-8")
        return load_model(folder)

    # Images are spread over threads; and with one BLAS thread, sums keep their order.
    with threadpool_limits(1):
        model = make(sources, out)
        if parts:
            within = out / "folds"
            cross_validate(parts, lambda rest, name: make(rest, within / name), within / "results")
    return model
