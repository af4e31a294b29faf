"""`microcalc review`"""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer


def review(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    export: Annotated[
        Path | None,
        typer.Option(metavar="TRUTH.csv", help="Write the decisions as a truth table, and stop."),
    ] = None,
    decisions: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where decisions are kept. By default that is $MICROCALC_DECISIONS, or one file "
            "in your data folder that serves all your results folders.",
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, if there is a desktop.")] = True,
) -> None:
    """Look at a run's marks in a browser, accept or reject them, and add what it missed."""
    from microcalc.review import Store, export_truth

    store = Store(decisions)
    if export:
        written = export_truth(folder, export, store)
        kinds = Counter(case.kind for case in written.cases)
        typer.echo(
            f"Wrote {export}. Images with clusters: {kinds['cluster']}; normal: {kinds['normal']}; "
            f"with rejections only, as not fully reviewed: {kinds['partial']}."
        )
        for cause in written.left_out:
            typer.echo(f"Left out: {cause}", err=True)
        if written.note:
            typer.echo(written.note, err=True)
        raise typer.Exit(1 if written.left_out else 0)

    import webbrowser
    from threading import Thread

    from microcalc.review.server import serve

    def announce(link: str, single_use_link: str) -> None:
        typer.echo(link)
        typer.echo(f"Decisions are kept in {store.path}, apart from the results.", err=True)
        typer.echo("Ctrl-C stops the page.", err=True)
        if browser and _at_a_desktop():
            Thread(target=webbrowser.open, args=[single_use_link], daemon=True).start()

    serve(folder, store, port, announce)


def _at_a_desktop() -> bool:
    """Elsewhere `webbrowser` would start a text browser in the terminal, or disturb a script."""
    screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(screen) and sys.stdout.isatty()
