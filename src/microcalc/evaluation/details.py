"""The calcifications within a detector's marks.

They are most of a record, so they are read only for the images and the marks that need them.
"""

from collections.abc import Generator, Iterable, Sequence

from microcalc.evaluation.marks import NO_DETAIL, Detail, Marked, Results
from microcalc.evaluation.matching import calcification_rows
from microcalc.records import Cluster
from microcalc.results import Record


def read_details(results: Results, images: Iterable[Marked]) -> Generator[Detail, None, None]:
    """The detail of every mark, for each of these images in turn."""
    if not results.complete:
        yield from (image.detail for image in images)
        return
    with Record.open(results.folder) as record:
        for image in images:
            findings = record.findings(image.name) if len(image.marks) else None
            yield _detail(findings.proposals) if findings else NO_DETAIL


def _detail(proposals: Sequence[Cluster]) -> Detail:
    return Detail(calcification_rows(proposals))
