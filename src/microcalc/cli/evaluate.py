"""`microcalc evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option


def evaluate(
    truth: Annotated[Path, Argument(help="The truth table.")],
    results: Annotated[Path, Argument(help="A results folder, or any detector's CSV tables.")],
    out: Annotated[Path, Option(help="The folder for the report.")],
    other_results: Annotated[Path | None, Argument(help="A second folder to compare with.")] = None,
    hit_rule: Annotated[
        Literal["wide", "either", "circle", "distance"],
        Option(
            help="A hit lies in the true circle, within --hit-mm of its centre, or either. "
            "wide also takes a mark up to 15 mm further out with three calcifications there."
        ),
    ] = "wide",
    hit_mm: Annotated[float, Option(help="The hit rule's distance.")] = 5.0,
    false_marks: Annotated[
        Literal["normals", "all"], Option(help="The images on which false marks count.")
    ] = "normals",
    rate: Annotated[
        list[float] | None,
        Option(help="False marks per image; repeat for several.", show_default="0.05 to 2"),
    ] = None,
    by: Annotated[
        list[str] | None, Option(help="Break down by an extra truth column; may be repeated.")
    ] = None,
    min_score: Annotated[
        float | None,
        Option(help="The threshold for listing hits and misses.", show_default="0.8; CSV: none"),
    ] = None,
    resamples: Annotated[int, Option(help="Draws of patients for the intervals.")] = 1000,
    seed: Annotated[int, Option(help="The seed of those draws.")] = 0,
) -> None:
    """Measure results against truth: FROC and ROC, with intervals from resampling patients."""
    from microcalc import evaluation
    from microcalc.evaluation.report import summarise, write_report

    protocol = evaluation.Protocol(
        evaluation.HitRule(hit_rule, hit_mm),
        false_marks,
        rates=tuple(rate or evaluation.RATES),
        by=tuple(by or ()),
        min_score=min_score,
        resamples=resamples,
        seed=seed,
    )
    measured = evaluation.evaluate(truth, results, other_results, protocol)
    write_report(measured, out)
    typer.echo(summarise(measured))
    typer.echo(f"The tables and pictures are in {out}", err=True)
    if not measured.all_analysed:
        raise typer.Exit(1)
