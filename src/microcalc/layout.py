"""What a results folder holds. The search for inputs must know it too, to leave exports alone."""

import re
from pathlib import Path

RECORD = "results.sqlite"
TABLES = (
    "clusters.csv",
    "calcifications.csv",
    "others.csv",
    "exams.csv",
    "breasts.csv",
    "images.csv",
)
COCO = "coco.json"
FOLDERS = ("overlays", "masks", "crops", "dicom")
STAGING = ".partial"
"""Where files wait, during a run, until the record knows of them."""

STUDY = "study"
USUAL_DICOM_OBJECTS = ("cad", "report", "outlines")
DICOM_OBJECTS = (*USUAL_DICOM_OBJECTS, "segmentation", "capture", STUDY)

FOLDER_OF = {name: name for name in FOLDERS if name != "dicom"} | dict.fromkeys(
    DICOM_OBJECTS, "dicom"
)
"""The kinds of file that a run keeps up to date, and where they lie."""

# What follows a results folder's path in that of a picture or a DICOM result.
_PICTURE = r"(overlays|masks|crops)/.*\.png|crops/.*\.tif"
_DICOM = r"dicom/(\w{32}-[a-z]+\.dcm|\.\w+\.partial)"
_EXPORT = re.compile(rf"/(?=({_PICTURE}|{_DICOM}|{re.escape(STAGING)}/.*)$)", re.S)


def is_export(path: Path) -> bool:
    """Whether a run wrote it. Anything else in a results folder's `dicom/` is still an input."""
    text = path.as_posix()
    return any(Path(text[: at.end()], RECORD).exists() for at in _EXPORT.finditer(text))
