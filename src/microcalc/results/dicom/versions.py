"""A study's reports in the order of their writing. An archive keeps all that it was sent."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydicom import Dataset, dcmread

from microcalc.readers import quietly
from microcalc.results.dicom.instance import by_series, seal
from microcalc.results.store.files import Issued


def sealed_after(report: Dataset, earlier: Sequence[Issued]) -> Dataset:
    """The next of a study's reports, or the last one again if it says the same."""
    again = _following(report, earlier[:-1])
    if not earlier or again.SOPInstanceUID == earlier[-1][1]:
        return again
    return _following(report, earlier)


@quietly()
def issued_up_to(path: Path) -> list[Issued]:
    """The reports that the one in this file replaces, and then itself. None if it is unreadable."""
    with suppress(Exception):
        report = dcmread(path)
        return [
            (series.SeriesInstanceUID, each.ReferencedSOPInstanceUID)
            for study in report.get("PredecessorDocumentsSequence", ())
            for series in study.ReferencedSeriesSequence
            for each in series.ReferencedSOPSequence
        ] + [(report.SeriesInstanceUID, report.SOPInstanceUID)]
    return []


def _following(report: Dataset, earlier: Sequence[Issued]) -> Dataset:
    """PS3.3 C.17.2: the Predecessor Documents Sequence."""
    report.InstanceNumber = len(earlier) + 1
    if earlier:
        replaced = ((series, report.SOPClassUID, instance) for series, instance in earlier)
        report.PredecessorDocumentsSequence = [by_series(report.StudyInstanceUID, replaced)]
    return seal(report)
