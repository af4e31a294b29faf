"""`microcalc review`"""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from microcalc.errors import MicrocalcError

if TYPE_CHECKING:
    from microcalc.review import Export, Store
    from microcalc.review.folder import Folder


def review(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="A results folder, or another detector's two tables."),
    ],
    export: Annotated[
        Path | None,
        typer.Option(metavar="TRUTH.csv", help="Write the decisions as a truth table, and stop."),
    ] = None,
    compare: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Say how far another reader's decisions agree, and stop."
        ),
    ] = None,
    decisions: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where decisions are kept. By default that is $MICROCALC_DECISIONS, or one file "
            "in your data folder that serves all your results folders.",
        ),
    ] = None,
    min_score: Annotated[
        float | None,
        typer.Option(help="The score from which a mark must be decided. By default the run's."),
    ] = None,
    images: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="For another detector: the folder from which its tables name their images, or a "
            "table of those images. By default DIR.",
        ),
    ] = None,
    spacing_mm: Annotated[
        float | None,
        typer.Option(help="For another detector: the pixel size of images that state none."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, if there is a desktop.")] = True,
) -> None:
    """Look at a run's marks in a browser, accept or reject them, and add what it missed."""
    from microcalc.review import Store, compare_readers, export_truth
    from microcalc.review.folder import Folder

    if export and compare:
        raise MicrocalcError("--export and --compare are two jobs; give one of them")
    if export:
        store = Store(decisions, create=False)
        _report(export_truth(folder, export, store, images=images, spacing_mm=spacing_mm), export)
    elif compare:
        stores = Store(decisions, create=False), Store(compare, create=False)
        typer.echo(compare_readers(folder, *stores, images=images, spacing_mm=spacing_mm))
    else:
        with Folder.open(folder, images, spacing_mm, min_score) as opened:
            _show(opened, Store(decisions), port, browser)


def _report(written: "Export", table: Path) -> None:
    kinds = Counter(case.kind for case in written.cases)
    typer.echo(
        f"Wrote {table}. Images with clusters: {kinds['cluster']}; normal: {kinds['normal']}; "
        f"with rejections only, as not fully reviewed: {kinds['partial']}."
    )
    for cause in written.left_out:
        typer.echo(f"Left out: {cause}", err=True)
    if written.note:
        typer.echo(written.note, err=True)
    raise typer.Exit(1 if written.left_out else 0)


def _show(opened: "Folder", store: "Store", port: int, browser: bool) -> None:
    import webbrowser
    from threading import Thread

    from microcalc.review.server import Server

    server = Server(opened, store, port)
    typer.echo(server.link)
    typer.echo(f"Decisions are kept in {store.path}, apart from the results.", err=True)
    typer.echo("Ctrl-C stops the page.", err=True)
    if browser and _at_a_desktop():
        Thread(target=webbrowser.open, args=[server.single_use_link], daemon=True).start()
    server.run()


def _at_a_desktop() -> bool:
    """Elsewhere `webbrowser` would start a text browser in the terminal, or disturb a script."""
    screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(screen) and sys.stdout.isatty()
