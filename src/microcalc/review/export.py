"""Decisions as a truth table."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from microcalc.datasets import write_truth
from microcalc.datasets.tables import read_table
from microcalc.errors import MicrocalcError
from microcalc.records import Case
from microcalc.results import Entry, Record
from microcalc.review.decisions import Review
from microcalc.review.sources import reread
from microcalc.review.store import Store

_COLUMN = "reviewed"


@dataclass(frozen=True)
class Export:
    """The cases written, and the cause for each reviewed image that was not."""

    cases: tuple[Case, ...]
    left_out: tuple[str, ...]


def export_truth(folder: Path | str, table: Path | str, store: Store | None = None) -> Export:
    """Write what has been decided about a run's images, in this results folder or any other."""
    _check_replaceable(Path(table))
    store = store or Store()
    reviews = {key: review for key, review in store.reviews().items() if review != Review()}
    with Record.open(folder) as record:
        entries = [each for each in record.entries(status="analysed") if each.pixel_hash in reviews]
    if not entries:
        raise MicrocalcError(f"{store.path} holds no decision on any image of {folder}")
    # A table names files, so each must still hold the pixels on which its positions were chosen.
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        faults = list(pool.map(_fault, entries))
    if all(faults):
        raise MicrocalcError(f"no reviewed image can be exported: {faults[0]}")
    sound = (entry for entry, fault in zip(entries, faults, strict=True) if not fault)
    cases = tuple(_case(entry, reviews[entry.pixel_hash]) for entry in sound)
    write_truth(cases, table)
    if any(entry.input.invert for entry in entries):
        logging.getLogger("microcalc").warning(
            "These images were read with --invert, which a truth table cannot record."
        )
    return Export(cases, tuple(filter(None, faults)))


def _check_replaceable(table: Path) -> None:
    if table.exists() and table.stat().st_size:
        try:
            next(read_table(table, ["image", _COLUMN]), None)
        except MicrocalcError:
            raise MicrocalcError(
                f"{table} exists and is not an earlier export; choose another name"
            ) from None


def _fault(entry: Entry) -> str:
    try:
        reread(entry)
    except MicrocalcError as error:
        return str(error)
    return ""


def _case(entry: Entry, review: Review) -> Case:
    assert entry.spacing
    y_mm, x_mm = entry.spacing
    return Case(
        entry.path,
        "cluster" if review.clusters else "normal" if review.complete else "partial",
        entry.patient,
        x_mm if x_mm == y_mm else None,  # One number would override a header's two.
        review.clusters,
        review.rejected,
        {_COLUMN: "fully" if review.complete else "partly"},
    )
