"""Findings as DICOM objects that join the study of the image they describe."""

from pathlib import Path

from microcalc.geometry import Spacing
from microcalc.records import Findings

__all__ = ["write_dicom_results"]


def write_dicom_results(
    source: Path,
    findings: Findings | None,
    folder: Path,
    *,
    model_name: str,
    model_digest: str,
    spacing: Spacing | None,
) -> list[Path]:
    """Write the results for the DICOM image `source` under `folder`, and return their paths.

    An analysed image gets a Mammography CAD SR, a TID 1500 report and a presentation state of
    `findings.clusters`. `findings=None` means that the image was refused or failed: it gets only a
    CAD SR that says so, or nothing if it is no image that a report could refer to. `spacing` is the
    pixel size that the analysis used, or None if there is none.

    Files are named by their UIDs, which follow from their content, so any number of processes may
    share `folder` and a second call adds nothing. Raises MicrocalcError if an analysed image lacks
    the UIDs by which results refer to it.
    """
    raise NotImplementedError
