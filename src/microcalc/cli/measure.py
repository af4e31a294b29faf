"""`microcalc measure`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from microcalc.cli import running


def measure(
    inputs: Annotated[
        Path,
        Argument(metavar="TRUTH.csv", help="A table whose cluster rows are circles or outlines."),
    ],
    out: running.Out,
    spacing_mm: running.SpacingMm = None,
    invert: running.Invert = False,
    model: running.Model = "default",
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
    """Measure the calcifications in known regions. Run it again to go on where it stopped.

    Exit status: 0 if every image was analysed and exported, 1 if some were not, 2 for a wrong call.
    """
    running.run(**locals(), regions=True)
