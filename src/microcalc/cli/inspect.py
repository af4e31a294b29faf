"""`microcalc inspect`: what would be analysed or refused, from the headers alone."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from microcalc.errors import MicrocalcError

if TYPE_CHECKING:
    from microcalc.datasets import Input
    from microcalc.readers import Header

_SHOWN = ("image", "status", "vendor", "kind", "view", "size", "spacing_mm", "reason")
_SAVED = (
    *("image", "status", "reason", "vendor", "kind", "raw", "side", "view", "width_px"),
    *("height_px", "spacing_mm", "spacing_y_mm", "spacing_source", "view_modifier"),
)


def inspect(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Images, folders or CSV tables.")
    ],
    spacing_mm: Annotated[
        float | None, typer.Option(metavar="MM", help="The pixel size of files that have none.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save the table, in full.")
    ] = None,
) -> None:
    """List what would be analysed or refused, and why, without decoding any pixels."""
    from rich.console import Console
    from rich.progress import track

    from microcalc.datasets import gather

    _, found = gather(inputs, spacing_mm)
    paths = [*inputs, *(item.path for item in found.values())]
    if csv and csv.exists() and any(path.exists() and csv.samefile(path) for path in paths):
        raise MicrocalcError(f"{csv} is an input; give --csv another name")
    console = Console(stderr=True)
    progress = track(
        found.items(), "Reading", console=console, transient=True, disable=not console.is_terminal
    )
    headers = {name: _header(item) for name, item in progress}

    _print([_SHOWN, *(_shown(*item) for item in headers.items())])
    if csv:
        from microcalc.datasets.tables import write_table

        write_table(csv, _SAVED, (_saved(*item) for item in headers.items()))
    refused = sum(header.refusal is not None for header in headers.values())
    typer.echo(
        f"{len(headers) - refused} ready, {refused} refused. "
        "Faults in the pixels, such as a blank image, show only in `microcalc detect`.",
        err=True,
    )
    raise typer.Exit(1 if refused else 0)


def _header(item: "Input") -> "Header":
    from microcalc.readers import read_header

    header = read_header(item.path, **item.options)
    return replace(header, acquisition=item.described(header.acquisition))


def _status(header: "Header") -> str:
    return "refused" if header.refusal else "ready"


def _shown(name: str, header: "Header") -> tuple[str, ...]:
    about = header.acquisition
    kind = about.kind + (", raw" if about.raw else "")
    view = ", ".join(filter(None, (f"{about.side} {about.view}".strip(), about.view_modifier)))
    size = " x ".join(map(str, reversed(header.shape or ())))
    spacing = " x ".join(dict.fromkeys(f"{mm:.4g}" for mm in reversed(header.spacing or ())))
    return name, _status(header), about.vendor, kind, view, size, spacing, header.refusal or ""


def _saved(name: str, header: "Header") -> tuple[object, ...]:
    about = header.acquisition
    return (
        *(name, _status(header), header.refusal, about.vendor, about.kind, int(about.raw)),
        *(about.side, about.view, *reversed(header.shape or (None, None))),
        *reversed(header.spacing or (None, None)),
        *(about.spacing_source, about.view_modifier),
    )


def _print(rows: Sequence[Sequence[str]]) -> None:
    """One line an image, for grep, with any control characters in names spelt out."""
    rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    typer.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
