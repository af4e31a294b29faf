"""What is left to do, given what a call asks for and what its record already holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter

from microcalc import __version__, layout
from microcalc.batch.jobs import Job, what_files_show
from microcalc.datasets.names import name_of
from microcalc.errors import MicrocalcError
from microcalc.records import NO_OUTLINES
from microcalc.results import Entry, Input, Outcome, Record
from microcalc.results.store import Stamp
from microcalc.results.store.continuing import conflict
from microcalc.results.store.files import Written


@dataclass(frozen=True)
class Backlog:
    """The images to analyse, and those that keep their findings but lack files or attributes."""

    record: Record
    analyses: list[Job]
    exports: list[Job]
    kinds: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.analyses) + len(self.exports)

    def __iter__(self) -> Iterator[Job]:
        yield from self.analyses
        # Findings are fetched only as they are handed out, so that memory stays flat.
        yield from (with_outcome(self.record, job) for job in self.exports)


def with_outcome(record: Record, job: Job) -> Job:
    entry, findings = record.entry(job.image), record.findings(job.image)
    known = Outcome(entry.input, entry.status, entry.reason, findings=findings, facts=entry.facts)
    return replace(job, known=known)


def enrol(
    record: Record, inputs: Iterable[Input], kinds: Iterable[str], keywords: tuple[str, ...]
) -> Backlog:
    """Decide what to do, and withdraw whatever that will change, in case the run is stopped.

    `kinds` are the kinds of file that the call asks for, and `keywords` the attributes to keep.
    """
    # Files that an earlier run wrote are kept up to date, whether asked for again or not.
    kinds = tuple(kind for kind in layout.FOLDERS if kind in kinds or record.files.exist(kind))
    _check_outlined(record, kinds)
    unrecorded = {str(item.path): item for item in inputs}
    exports_only, untried = record.run.version != __version__, not record.count(status="analysed")
    due, relisted, exports = [], [], []
    for entry in record.all_entries():
        if item := unrecorded.pop(str(entry.input.path), None):
            _check_spacing(record, entry, item)
            if _has_changed(entry, item) or (_may_succeed(entry, untried) and not exports_only):
                due.append(_still_listed(entry, item if untried else _still_read(entry, item)))
                continue
            if item.listed_as:
                relisted.append(_still_listed(entry, item))
        if job := _missing_exports(record, entry, kinds, keywords):
            exports.append(job)
    due += unrecorded.values()
    if due and exports_only:
        raise conflict(
            record.folder, f"microcalc was {record.run.version} and is now {__version__}"
        )

    record.enrol(due, relisted)
    for job in exports:
        record.amend(job.image, dict.fromkeys(job.kinds, Written()), {})
    for table in (*layout.TABLES, layout.COCO) if "masks" in kinds else layout.TABLES:
        (record.folder / table).unlink(missing_ok=True)
    analyses = (
        Job(
            name_of(item.path, record.run.root),
            item,
            kinds=kinds,
            keywords=keywords,
            stamp=Stamp.of(item.path),
        )
        for item in due
    )
    return Backlog(record, sorted(analyses, key=attrgetter("image")), exports, kinds)


def _check_outlined(record: Record, kinds: tuple[str, ...]) -> None:
    """One version makes all findings of a record, so one image's speak for the rest."""
    segmented = "dicom" in kinds and "segmentation" in record.run.dicom_objects
    if segmented or "masks" in kinds or "crops" in kinds:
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
        return item.options != entry.input.options
    # The call's own options were checked against the record's, so only a table's can differ.
    inverted_anew = bool(item.listed_as) and item.invert != entry.input.invert
    return inverted_anew or item.override_spacing_mm != entry.input.override_spacing_mm


def _may_succeed(entry: Entry, untried: bool) -> bool:
    """While a record is `untried`, it also takes another model or version, which may not refuse."""
    return entry.status == "failed" or (entry.status == "refused" and (untried or not entry.stamp))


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


def _missing_exports(
    record: Record, entry: Entry, kinds: tuple[str, ...], keywords: tuple[str, ...]
) -> Job | None:
    if entry.status == "pending":
        return None
    kinds = tuple(
        kind
        for kind in kinds
        if record.files.shown(entry.image, kind)
        != what_files_show(kind, entry.image, entry.clusters, record.run)
    )
    # Another file's attributes must not be listed beside these findings.
    if set(keywords) <= set(entry.attributes) or Stamp.of(entry.input.path) != entry.stamp:
        keywords = ()
    if not (kinds or keywords):
        return None
    return Job(entry.image, entry.input, kinds=kinds, keywords=keywords)
