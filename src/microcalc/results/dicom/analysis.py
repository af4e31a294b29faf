"""What the three kinds of result are made from."""

from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset

from microcalc.geometry import Spacing
from microcalc.records import Acquisition, Cluster, Findings

NOTICE = "For research, not diagnosis."


@dataclass(frozen=True)
class Analysis:
    """One image, and what became of it. `findings` is None if it was not analysed."""

    path: Path
    header: Dataset
    acquisition: Acquisition
    spacing: Spacing | None
    findings: Findings | None
    model_name: str
    model_digest: str

    @property
    def clusters(self) -> tuple[Cluster, ...]:
        return self.findings.clusters if self.findings else ()

    @property
    def shape(self) -> tuple[int, int]:
        return self.header.Rows, self.header.Columns

    @property
    def settings(self) -> list[str]:
        # Results keep the image's character set, so only ASCII is sure to fit.
        model = [f"model: {self.model_name!a}", f"model hash: {self.model_digest}"]
        return [*model, f"min score: {self.findings.min_score}"] if self.findings else model
