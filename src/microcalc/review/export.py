"""Decisions as a truth table."""

import os
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import xxhash

from microcalc.datasets import write_truth
from microcalc.datasets.truth import REVIEWED, gather_remarks
from microcalc.errors import MicrocalcError
from microcalc.records import Case, Remark
from microcalc.results import Entry
from microcalc.results.rereading import reread
from microcalc.review.decisions import Decision, Review
from microcalc.review.folder import Folder
from microcalc.review.store import ELSEWHERE, Store

_MOST_NAMED = 10
_MOST_THREADS = 4


@dataclass(frozen=True)
class Export:
    """What `export_truth` wrote, and what it could not.

    Attributes:
        cases: One for each image in the table, with its circles in stored pixels.
        left_out: For each reviewed image that is not in the table, its path and the cause.
        note: Tells of decisions that belong to no image of this run; empty if there are none.

    Example:
        print(*export_truth("results", "truth.csv").left_out)
    """

    cases: tuple[Case, ...]
    left_out: tuple[str, ...]
    note: str


def export_truth(
    folder: Path | str,
    table: Path | str,
    store: Store | None = None,
    *,
    images: Path | str | None = None,
    spacing_mm: float | None = None,
) -> Export:
    """Write what has been decided about a run's images, in this results folder or any other.

    Args:
        folder: A results folder, or one with another detector's two tables.
        table: The truth table to write. Only an earlier export that is unedited is replaced.
        store: The decisions; by default the user's own.
        images: For another detector's tables, the folder or the table of their images.
        spacing_mm: For those tables too, the pixel size of the images that state none.

    Raises:
        MicrocalcError: No image of the folder has a decision that can be exported, or `table`
            holds something else.

    Example:
        export_truth("results", "truth.csv", Store("anna.sqlite")).cases
    """
    table = Path(table)
    store = store or Store(create=False)
    reviews = {key: review for key, review in store.reviews().items() if review != Review()}
    with Folder.open(folder, images, spacing_mm) as opened:
        listed = opened.record.all_entries()
    entries = [each for each in listed if each.facts.pixel_hash in reviews]
    note = _note_on_unmatched(reviews.keys() - {each.facts.pixel_hash for each in entries}, listed)
    if not entries:
        raise MicrocalcError(
            f"{store.path} holds no decision on any image of {folder}. {ELSEWHERE}"
            + (note and f". {note}")
        )
    # A table names files, so each must still hold the pixels on which its positions were chosen.
    with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
        faults = list(pool.map(_fault, entries))
    if all(faults):
        raise MicrocalcError("\n  ".join(["no reviewed image can be exported:", *faults]))
    sound = (entry for entry, fault in zip(entries, faults, strict=True) if not fault)
    cases = tuple(_case(entry, reviews[entry.facts.pixel_hash]) for entry in sound)
    _write(cases, table)
    return Export(cases, tuple(filter(None, faults)), note)


def _note_on_unmatched(pixel_hashes: Collection[str], entries: Iterable[Entry]) -> str:
    """A decision holds no file name, so pixels that this run never saw go by their hash."""
    if not pixel_hashes:
        return ""
    note = (
        "The decisions on other images stay in the file. They are of other "
        "results folders, or of images that are now refused or read differently. Their pixel_hash, "
        f"as in the images.csv that was reviewed: {_some(sorted(pixel_hashes))}."
    )
    if unread := [entry.image for entry in entries if not entry.facts.pixel_hash]:
        note += f" This run could not read {_some(unread)}."
    return note


def _some(names: Sequence[str]) -> str:
    named, more = ", ".join(names[:_MOST_NAMED]), len(names) - _MOST_NAMED
    return f"{named} and {more:,} more" if more > 0 else named


def _write(cases: Iterable[Case], table: Path) -> None:
    """A checksum in a hidden file beside the table tells the next export whether it was edited."""
    draft, checksum = (table.with_name(f".{table.name}.{end}") for end in ("draft", "checksum"))
    try:
        write_truth(cases, draft)
        if not (text := draft.read_text("utf-8-sig")).isascii():
            draft.write_text(text, "utf-8-sig", newline="")  # Excel needs the byte order mark.
        unedited = _checksum(draft), checksum.exists() and checksum.read_bytes()
        if table.exists() and table.stat().st_size and _checksum(table) not in unedited:
            raise MicrocalcError(
                f"{table} is not an earlier export, or may have been edited since; "
                "use another name, or delete it if it holds nothing of your own"
            )
        draft.replace(table)
        checksum.write_bytes(unedited[0])
    finally:
        draft.unlink(missing_ok=True)


def _checksum(table: Path) -> bytes:
    """Of the text, so that other line endings or a byte order mark are no edit."""
    return xxhash.xxh3_128_hexdigest(table.read_text("utf-8-sig", "replace").encode()).encode()


def _fault(entry: Entry) -> str:
    if entry.status != "analysed":
        return f"{entry.input.path} is now {entry.status} ({entry.reason})"
    try:
        reread(entry)
    except MicrocalcError as error:
        return str(error)
    return ""


def _case(entry: Entry, review: Review) -> Case:
    assert entry.facts.spacing
    y_mm, x_mm = entry.facts.spacing
    return Case(
        entry.input.path,
        "cluster" if review.clusters else "normal" if review.complete else "partial",
        patient=entry.patient,
        spacing_mm=x_mm if x_mm == y_mm else None,  # One number would override a header's two.
        clusters=review.clusters,
        rejected=review.rejected,
        extras={REVIEWED: "fully" if review.complete else "partly"},
        invert=entry.input.invert,
        remarks=gather_remarks((each.circle, _exported(each)) for each in review.decisions),
    )


def _exported(decision: Decision) -> Remark:
    """A rejected mark keeps its label and note only in case it is accepted again."""
    return Remark(decision.remark.reason) if decision.verdict == "rejected" else decision.remark
