"""`microcalc study`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from microcalc.errors import MicrocalcError


def study(
    truth: Annotated[
        Path | None,
        Argument(metavar="TRUTH.csv", help="A truth table with located clusters and normals."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder for the tables and figures.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Settings that differ from the defaults.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="The first of the seeds.")] = 0,
    save_stages: Annotated[
        bool, Option("--save-stages", help="Write each region, enhanced and segmented.")
    ] = False,
    print_config: Annotated[
        bool, Option("--print-config", help="Print every setting, and do nothing else.")
    ] = False,
) -> None:
    """Run the paper's experiment, to see what each of its ideas is worth."""
    from microcalc.study import Config, study

    settings = Config.read(config) if config else Config()
    if print_config:
        typer.echo(settings.toml(), nl=False)
    elif truth is None or out is None:
        raise MicrocalcError("give TRUTH.csv and --out DIR, or --print-config")
    else:
        typer.echo(study(truth, out, settings, seed=seed, save_stages=save_stages))
        typer.echo(f"The tables and figures are in {out}")
