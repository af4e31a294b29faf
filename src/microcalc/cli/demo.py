"""`microcalc demo`"""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the phantom and results go.")],
) -> None:
    """Draw a breast phantom with planted clusters, find them, and picture the result."""
    from microcalc.batch.processes import early_launch

    with early_launch():
        from microcalc.batch.demo import run_demo

        summary, found, planted = run_demo(out)
    typer.echo(summary)
    typer.echo(f"Found {found} of the {planted} clusters planted in the phantom.")
    typer.echo(f"See the picture: {out / 'overlays' / 'phantom.tif.png'}")
    raise typer.Exit(0 if summary.complete else 1)
