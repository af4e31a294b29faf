"""What all results are made from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydicom import Dataset

from microcalc.geometry import Spacing
from microcalc.readers.dicom.acquisition import acquisition_of
from microcalc.readers.dicom.parsing import text
from microcalc.records import Acquisition, Cluster, Findings, Mammogram

NOTICE = "For research, not diagnosis."


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """One image, and what became of it. `findings` is None if it was not analysed.

    `key` begins the names of its own results, and `image` is there only for those that show it.
    """

    path: Path
    header: Dataset
    spacing: Spacing | None
    findings: Findings | None
    model_name: str
    model_digest: str
    key: str = ""
    image: Mammogram | None = None

    @cached_property
    def acquisition(self) -> Acquisition:
        return acquisition_of(self.header)

    @property
    def clusters(self) -> tuple[Cluster, ...]:
        return self.findings.clusters if self.findings else ()

    @property
    def shape(self) -> tuple[int, int]:
        return self.header.Rows, self.header.Columns

    @property
    def laterality(self) -> str | None:
        """That of a series, which cannot be both sides."""
        return self.acquisition.side if self.acquisition.side in ("L", "R") else None

    @property
    def orientation(self) -> list[str] | None:
        """The patient's directions along the rows and down the columns."""
        both = text(self.header, "PatientOrientation").split("\\")
        return both if len(both) == 2 and all(both) else None

    @property
    def settings(self) -> list[str]:
        # Results keep the image's character set, so only ASCII is sure to fit.
        model = [f"model: {self.model_name!a}", f"model hash: {self.model_digest}"]
        return [*model, f"min score: {self.findings.min_score}"] if self.findings else model
