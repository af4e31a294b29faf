"""`microcalc import`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from microcalc.errors import MicrocalcError


def import_truth(
    data_set: Annotated[str, typer.Argument(help="mias, inbreast, cbis-ddsm, vindr or masks.")],
    source: Annotated[Path, typer.Argument(help="The set's folder, or its table.")],
    out: Annotated[Path, typer.Option(help="The truth table to write.")],
    spacing_mm: Annotated[
        float | None, typer.Option(help="The pixel size. CBIS-DDSM states none.")
    ] = None,
) -> None:
    """Turn a public data set's truth, or your own masks, into a truth table."""
    from microcalc.datasets import public, read_truth, write_truth

    if out.is_file() and out.stat().st_size:
        try:
            read_truth(out)
        except MicrocalcError as error:  # It may be the publisher's own table.
            raise MicrocalcError(f"{out} is not a truth table; give --out another name") from error
    imported = public.import_truth(data_set, source, spacing_mm)
    for note in imported.notes:
        typer.echo(note.text, err=True)
    if not imported.cases:
        raise MicrocalcError(f"no row of {source} could be used; are its images below that folder?")
    write_truth(imported.cases, out)

    kinds = Counter(case.kind for case in imported.cases)
    clusters = sum(len(case.clusters) for case in imported.cases)
    counts = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
    singles = sum(len(case.calcifications) for case in imported.cases)
    found = f"{clusters} clusters" + (f", {singles} single calcifications" if singles else "")
    typer.echo(f"Wrote {out}: {len(imported.cases)} images ({counts}), {found}.")
    if data_set == "cbis-ddsm" and spacing_mm is None:
        typer.echo(
            "CBIS-DDSM states no pixel size: pass --spacing-mm, here or to detect.", err=True
        )
    if lost := sum(note.lost for note in imported.notes):
        typer.echo(f"{lost} of the rows listed above could not be used in full.", err=True)
        raise typer.Exit(1)
