"""`microcalc train`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def train(
    truth: Annotated[
        list[Path], Argument(metavar="TRUTH.csv...", help="Truth tables with normal images.")
    ],
    out: Annotated[Path, Option(metavar="MODEL_DIR", help="A new folder for the model.")],
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Settings, like a model's config.toml.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="The same seed, the same model.")] = 0,
    folds: Annotated[
        int | None, Option(metavar="K", help="Also score every image by cross-validation.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="NAME_OR_DIR", help="Go on from this model's weights.")
    ] = None,
    recalibrate: Annotated[
        bool, Option("--recalibrate", help="Only fit the scores to the table's normal images.")
    ] = False,
) -> None:
    """Make a model from normal images, planted clusters and any real labels."""
    from microcalc import training
    from microcalc.training.comparison import COMPARISON

    settings = training.Config.read(config) if config else None
    training.train(
        truth, out, settings, seed=seed, folds=folds, start=start, recalibrate=recalibrate
    )
    typer.echo((out / COMPARISON).read_text(encoding="utf-8"))
    typer.echo(f"The model is in {out}")
    if folds:
        typer.echo(f"Its cross-validated results are in {out / 'folds' / 'results'}")
