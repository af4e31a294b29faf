"""The `microcalc` command. Each file here is one subcommand, and imports its work when run."""

import logging
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from microcalc import __version__
from microcalc.cli.demo import demo
from microcalc.cli.detect import detect
from microcalc.cli.evaluate import evaluate
from microcalc.cli.import_truth import import_truth
from microcalc.cli.inspect import inspect
from microcalc.cli.measure import measure
from microcalc.cli.review import review
from microcalc.cli.study import study
from microcalc.cli.train import train
from microcalc.errors import MicrocalcError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


class _ToStandardError(logging.Handler):
    """Looks the stream up each time, since a progress bar replaces it to stay below the text."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Find clusters of microcalcifications in mammograms. For research, not diagnosis."""
    logging.basicConfig(format="%(message)s", handlers=[_ToStandardError()])
    logging.getLogger("microcalc").setLevel(logging.INFO)


def _add(name: str, command: Callable[..., None]) -> None:
    @app.command(name)
    @wraps(command)
    def reporting_errors(**arguments: Any) -> None:
        try:
            command(**arguments)
        except (MicrocalcError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(2) from error


_add("demo", demo)
_add("detect", detect)
_add("measure", measure)
_add("review", review)
_add("inspect", inspect)
_add("train", train)
_add("import", import_truth)
_add("evaluate", evaluate)
_add("study", study)
