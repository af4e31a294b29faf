"""What `detect` and `measure` share: their options, and the run."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

Out = Annotated[Path, Option(metavar="DIR", help="The results folder, new or to go on with.")]
SpacingMm = Annotated[
    float | None, Option(metavar="MM", help="The pixel size of files that state none.")
]
Invert = Annotated[
    bool, Option("--invert", help="The images are negatives, with dense tissue dark.")
]
Model = Annotated[str, Option(metavar="NAME_OR_DIR", help="default, paper, or a model folder.")]
Keep = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Copy this table column or DICOM attribute into the results."),
]
Workers = Annotated[
    int | None, Option(metavar="N", help="Processes to use.", show_default="every core")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
]
Overlays = Annotated[bool, Option("--overlays", help="Draw a picture of each image's findings.")]
Masks = Annotated[
    bool, Option("--masks", help="Write a mask of each image's calcifications, and coco.json.")
]
Crops = Annotated[bool, Option("--crops", help="Cut out each cluster, with its mask.")]
Dicom = Annotated[bool, Option("--dicom", help="Write DICOM results, which hold patient details.")]
DicomObjects = Annotated[
    list[str] | None,
    Option(
        metavar="NAME,...",
        help="Write these DICOM results: cad, report, outlines, segmentation, capture, study.",
    ),
]
Timeout = Annotated[float, Option(metavar="SECONDS", help="Give up on an image after this long.")]


def run(timeout: float, **arguments: Any) -> None:
    """Call `detect_all` with a command's arguments, which have the same names, and exit."""
    from microcalc import batch
    from microcalc.batch.processes import early_launch
    from microcalc.batch.progress import show_progress

    given = {name: value for name, value in arguments.items() if value is not None}
    launch = nullcontext() if "scheduler" in given else early_launch()
    try:
        with launch, show_progress() as progress:
            summary = batch.detect_all(**given, timeout_s=timeout, progress=progress)
    except KeyboardInterrupt:
        typer.echo("Stopped. What was done is saved, and the same command goes on.", err=True)
        raise typer.Exit(130) from None
    typer.echo(summary)
    raise typer.Exit(0 if summary.complete and not summary.unexported else 1)
