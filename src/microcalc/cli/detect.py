"""`microcalc detect`"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def detect(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Images, folders, or tables with an image column."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The results folder, new or to go on with.")],
    spacing_mm: Annotated[
        float | None, Option(metavar="MM", help="The pixel size of files that state none.")
    ] = None,
    invert: Annotated[
        bool, Option("--invert", help="The images are negatives, with dense tissue dark.")
    ] = False,
    model: Annotated[
        str, Option(metavar="NAME_OR_DIR", help="default, paper, or a model folder.")
    ] = "default",
    min_score: Annotated[
        float, Option(metavar="S", help="The score from which a proposal is a cluster.")
    ] = 0.8,
    keep: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Copy this table column or DICOM attribute into the results."),
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes to use.", show_default="every core")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
    ] = None,
    overlays: Annotated[
        bool, Option("--overlays", help="Draw a picture of each image's findings.")
    ] = False,
    masks: Annotated[
        bool, Option("--masks", help="Write a mask of each image's calcifications, and coco.json.")
    ] = False,
    crops: Annotated[bool, Option("--crops", help="Cut out each cluster, with its mask.")] = False,
    dicom: Annotated[
        bool, Option("--dicom", help="Write DICOM results, which hold patient details.")
    ] = False,
    dicom_objects: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,...",
            help="Write these DICOM results: cad, report, outlines, segmentation, capture, study.",
        ),
    ] = None,
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="Give up on an image after this long.")
    ] = 300,
) -> None:
    """Find clusters in images. Run it again to go on where it stopped.

    Exit status: 0 if every image was analysed and exported, 1 if some were not, 2 for a wrong call.
    """
    from microcalc import batch
    from microcalc.batch.processes import early_launch
    from microcalc.batch.progress import show_progress

    try:
        with nullcontext() if scheduler else early_launch(), show_progress() as progress:
            summary = batch.detect_all(
                inputs,
                out,
                spacing_mm=spacing_mm,
                invert=invert,
                model=model,
                min_score=min_score,
                keep=keep or (),
                workers=workers,
                scheduler=scheduler,
                overlays=overlays,
                masks=masks,
                crops=crops,
                dicom=dicom,
                dicom_objects=dicom_objects or (),
                timeout_s=timeout,
                progress=progress,
            )
    except KeyboardInterrupt:
        typer.echo("Stopped. What was done is saved, and the same command goes on.", err=True)
        raise typer.Exit(130) from None
    typer.echo(summary)
    raise typer.Exit(0 if summary.complete and not summary.unexported else 1)
