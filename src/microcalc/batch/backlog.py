"""What is left to do, given what a call asks for and what its record already holds."""

from collections.abc import Collection
from dataclasses import replace
from operator import attrgetter

from microcalc import __version__, layout
from microcalc.batch.exports import reconcile
from microcalc.batch.jobs import Job, Study
from microcalc.datasets.names import name_of
from microcalc.errors import MicrocalcError
from microcalc.records import NO_OUTLINES
from microcalc.results import Entry, Input, Outcome, Record
from microcalc.results.exams import group_studies
from microcalc.results.store import Stamp
from microcalc.results.store.continuing import conflict
from microcalc.results.tables import require_own_tables


def enrol(record: Record, inputs: Collection[Input], keywords: tuple[str, ...]) -> list[Job]:
    """List the images to analyse, and delete what no longer holds, in case the run is stopped.

    `keywords` are the attributes to keep.
    """
    _check_outlined(record)
    if "masks" in record.run.exports:
        record.files.check_coco()
    record.moves.follow((item.path for item in inputs), record.run.root)
    unrecorded, entries = {str(item.path): item for item in inputs}, record.all_entries()
    exports_only, untried = record.run.version != __version__, not record.count(status="analysed")
    due, relisted = [], []
    for entry in entries:
        if item := unrecorded.pop(str(entry.input.path), None):
            _check_spacing(record, entry, item)
            if _has_changed(entry, item) or (_may_succeed(entry, untried) and not exports_only):
                due.append(_still_listed(entry, item if untried else _still_read(entry, item)))
            elif item.listed_as:
                relisted.append(_still_listed(entry, item))
    due += unrecorded.values()
    if due and exports_only:
        raise conflict(
            record.folder, f"microcalc was {record.run.version} and is now {__version__}"
        )

    require_own_tables(record.folder)
    record.enrol(due, relisted)
    for table in layout.TABLES:
        (record.folder / table).unlink(missing_ok=True)
    for name in record.run.exports:
        (record.folder / name).mkdir(exist_ok=True)
    # As they were, since a study's report holds until an image turns out to be one of its views.
    reconcile(record, entries)
    analyses = (
        Job(name_of(item.path, record.run.root), item, keywords=keywords, stamp=Stamp.of(item.path))
        for item in due
    )
    return sorted(analyses, key=attrgetter("image"))


def completions(record: Record, keywords: tuple[str, ...]) -> list[Job]:
    """The jobs for images that keep their findings, but lack files or attributes."""
    entries, jobs = record.all_entries(), []
    lacking, studies = reconcile(record, entries), {}
    if any(layout.STUDY in files for files in lacking.values()):
        studies = {
            images[0].image: Study(
                tuple(map(_job_of, images)), unreadable, record.files.issued_on(images[0].study)
            )
            for images, unreadable in group_studies(entries)
        }
    for entry in entries:
        files, unread = lacking.get(entry.image, {}), _unread(entry, keywords)
        if files or unread:
            study = studies[entry.image] if layout.STUDY in files else None
            jobs.append(replace(_job_of(entry), files=files, keywords=unread, study=study))
    return jobs


def with_outcomes(record: Record, job: Job) -> Job:
    """One of `completions` as it is handed out. Findings come last, so that memory stays flat."""
    entry, findings = record.entry(job.image), record.findings(job.image)
    known = Outcome(entry.input, entry.status, entry.reason, findings=findings, facts=entry.facts)
    if study := job.study:
        study = replace(study, views=tuple(with_outcomes(record, view) for view in study.views))
    return replace(job, known=known, study=study)


def _job_of(entry: Entry) -> Job:
    return Job(entry.image, entry.input, stamp=entry.stamp)


def _unread(entry: Entry, keywords: tuple[str, ...]) -> tuple[str, ...]:
    if entry.status == "pending" or set(keywords) <= set(entry.attributes):
        return ()
    # Another file's attributes must not be listed beside these findings.
    return keywords if Stamp.of(entry.input.path) == entry.stamp else ()


def _check_outlined(record: Record) -> None:
    """One version makes all findings of a record, so one image's speak for the rest."""
    exports = record.run.exports
    segmented = "dicom" in exports and "segmentation" in record.run.dicom_objects
    if segmented or "masks" in exports or "crops" in exports:
        for entry in record.entries(status="analysed", limit=1):
            if (findings := record.findings(entry.image)) and findings.shape is None:
                raise MicrocalcError(f"no masks can be made from {record.folder}: {NO_OUTLINES}")


def _check_spacing(record: Record, entry: Entry, item: Input) -> None:
    dropped = entry.input.override_spacing_mm and item.override_spacing_mm is None
    if dropped and entry.status == "analysed":
        difference = f"{entry.image} had its spacing_mm from a table, and now has none"
        raise conflict(record.folder, difference)


def _has_changed(entry: Entry, item: Input) -> bool:
    """Whether its outcome, if it has one, is of another file or another way of reading it."""
    if entry.status == "pending":
        return True
    # A file that is out of reach today keeps its outcome.
    if entry.stamp and Stamp.of(item.path) not in (None, entry.stamp):
        return True
    if entry.status != "analysed":
        return item.options != entry.input.options and not _is_offline(entry)
    if item.regions != entry.input.regions:
        return True
    # The call's own options were checked against the record's, so only a table's can differ.
    inverted_anew = bool(item.listed_as) and item.invert != entry.input.invert
    return inverted_anew or item.override_spacing_mm != entry.input.override_spacing_mm


def _may_succeed(entry: Entry, untried: bool) -> bool:
    """While a record is `untried`, it also takes another model or version, which may not refuse."""
    doubted = entry.status == "refused" and (untried or not entry.stamp)
    return (entry.status == "failed" or doubted) and not _is_offline(entry)


def _is_offline(entry: Entry) -> bool:
    """Another attempt would only lose what its header said, such as its exam."""
    return bool(entry.stamp) and not Stamp.of(entry.input.path)


def _still_read(entry: Entry, item: Input) -> Input:
    """As an earlier table said to read it, where no table now does and that was not refused."""
    before = entry.input
    if item.listed_as or not before.listed_as or entry.status == "refused":
        return item
    return replace(item, override_spacing_mm=before.override_spacing_mm, invert=before.invert)


def _still_listed(entry: Entry, item: Input) -> Input:
    """With the name and the cells that an earlier table gave it, where no table now does."""
    before = entry.input
    listed_as, cells = item.listed_as or before.listed_as, {**before.cells, **item.cells}
    return replace(item, listed_as=listed_as, cells=cells)
