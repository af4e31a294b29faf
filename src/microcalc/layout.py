"""What a results folder holds. The search for inputs must know it too, to leave exports alone."""

import re
from pathlib import Path

RECORD = "results.sqlite"
TABLES = ("clusters.csv", "calcifications.csv", "others.csv", "exams.csv", "images.csv")
FOLDERS = ("overlays", "dicom")

# What follows a results folder's path in that of an overlay or a DICOM result.
_EXPORT = re.compile(r"/(?=overlays/.*\.png$|dicom/(\w{32}-[a-z]+\.dcm|\.\w+\.partial)$)", re.S)


def is_export(path: Path) -> bool:
    """Whether a run wrote it. Anything else in a results folder's `dicom/` is still an input."""
    text = path.as_posix()
    return any(Path(text[: at.end()], RECORD).exists() for at in _EXPORT.finditer(text))
