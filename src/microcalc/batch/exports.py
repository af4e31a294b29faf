"""Which exported files should exist, given a record and the exports that were chosen for it."""

from collections.abc import Collection, Iterator

from xxhash import xxh3_128_hexdigest

from microcalc import layout
from microcalc.results import Entry, Record, Run
from microcalc.results.exams import group_studies
from microcalc.results.store.files import Notes

_STATING_THE_THRESHOLD = ("cad", "report", "segmentation")


def reconcile(record: Record, entries: Collection[Entry]) -> dict[str, Notes]:
    """Delete every exported file that should not exist as it is, and return what images lack."""
    reports = dict(_study_reports(entries, record.run))
    return record.files.keep_only(
        (
            each.image,
            {**files_of(each.image, each.clusters, record.run), **reports.get(each.image, {})},
        )
        for each in entries
        if each.status != "pending"
    )


def files_of(image: str, clusters: int | None, run: Run) -> Notes:
    """The kinds of file for an image with so many clusters, or None if it was not analysed.

    A file holds for as long as its note stays the same, and its image is not analysed again.
    Records store the notes, so a change in their wording needs a migration.
    """
    objects = [name for name in _objects(run) if name != layout.STUDY]
    if clusters is None:
        # The other objects could not tell a failure from a clear image.
        return {"cad": "failure"} if objects else {}
    pictures = [kind for kind in run.exports if kind != "dicom" and (clusters or kind != "crops")]
    return dict.fromkeys(pictures, f"{clusters} {image}") | {
        name: f"{clusters} {run.min_score}" if name in _STATING_THE_THRESHOLD else f"{clusters}"
        for name in objects
    }


def _study_reports(entries: Collection[Entry], run: Run) -> Iterator[tuple[str, Notes]]:
    """A study's report counts as a file of its first image."""
    for images, unreadable in group_studies(entries) if layout.STUDY in _objects(run) else ():
        state = [(each.image, each.stamp, each.status, each.score) for each in images]
        note = xxh3_128_hexdigest(repr((state, unreadable, run.min_score)).encode())
        yield images[0].image, {layout.STUDY: note}


def _objects(run: Run) -> tuple[str, ...]:
    return (run.dicom_objects or layout.USUAL_DICOM_OBJECTS) if "dicom" in run.exports else ()
