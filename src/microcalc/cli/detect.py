"""`microcalc detect`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from microcalc.cli import running


def detect(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Images, folders, or tables with an image column."),
    ],
    out: running.Out,
    spacing_mm: running.SpacingMm = None,
    invert: running.Invert = False,
    model: running.Model = "default",
    min_score: Annotated[
        float, Option(metavar="S", help="The score from which a proposal is a cluster.")
    ] = 0.8,
    all_calcifications: Annotated[
        bool, Option("--all-calcifications", help="Also find those outside clusters.")
    ] = False,
    keep: running.Keep = None,
    workers: running.Workers = None,
    scheduler: running.Scheduler = None,
    overlays: running.Overlays = False,
    masks: running.Masks = False,
    crops: running.Crops = False,
    dicom: running.Dicom = False,
    dicom_objects: running.DicomObjects = None,
    timeout: running.Timeout = 300,
) -> None:
    """Find clusters in images. Run it again to go on where it stopped.

    Exit status: 0 if every image was analysed and exported, 1 if some were not, 2 for a wrong call.
    """
    running.run(**locals())
