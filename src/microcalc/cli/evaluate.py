"""`microcalc evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from microcalc.errors import MicrocalcError


def evaluate(
    truth: Annotated[Path, Argument(help="The truth table.")],
    results: Annotated[
        list[Path],
        Argument(help="A results folder, or any detector's CSV tables; several to compare them."),
    ],
    out: Annotated[Path, Option(help="The folder for the report.")],
    name: Annotated[
        list[str] | None,
        Option(help="What to call a detector; once for each folder.", show_default="A, B, ..."),
    ] = None,
    hit_rule: Annotated[
        Literal["wide", "either", "circle", "distance"],
        Option(
            help="circle, distance (within --hit-mm of the centre), either, or wide: also up to "
            "15 mm further out, if three of the mark's calcifications are within.",
            metavar="RULE",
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
    calcification_mm: Annotated[
        float, Option(help="How near a calcification must be to a true one.")
    ] = 0.35,
    false_calcifications: Annotated[
        Literal["normals", "all"], Option(help="The images on which false calcifications count.")
    ] = "all",
    calcification_rate: Annotated[
        list[float] | None,
        Option(help="False calcifications per cm2; repeat for several.", show_default="0.05 to 1"),
    ] = None,
    resamples: Annotated[int, Option(help="Draws of patients for intervals and p-values.")] = 1000,
    seed: Annotated[int, Option(help="The seed of those draws.")] = 0,
) -> None:
    """Measure results against truth: FROC and ROC, with intervals and tests by patient."""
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
        false_calcifications=false_calcifications,
        calcification_rates=tuple(calcification_rate or evaluation.CALCIFICATION_RATES),
        calcification_mm=calcification_mm,
    )
    if name and not len(set(name)) == len(name) == len(results):
        raise MicrocalcError(
            f"give --name once for each of the {len(results)} folders, all different"
        )
    named = dict(zip(name, results, strict=True)) if name else results
    measured = evaluation.evaluate(truth, named, protocol=protocol)
    write_report(measured, out)
    typer.echo(summarise(measured))
    typer.echo(f"The tables and pictures are in {out}", err=True)
    if not measured.all_analysed:
        raise typer.Exit(1)
