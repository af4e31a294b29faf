"""The record's tables, and how a run and an image are laid out in them.

A new table, or a new column with its DEFAULT, needs only its line here: `migration` gives it to
older records.
"""

import json
import os
import sqlite3
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from microcalc.datasets import Input
from microcalc.datasets.exams import HEADINGS
from microcalc.geometry import Spacing
from microcalc.polygons import Outline
from microcalc.records import Acquisition, Circle, Facts
from microcalc.results.store import packing
from microcalc.results.store.entries import Entry, Outcome, Run, Stamp

FORMAT_VERSION = 3

STATEMENTS = (
    f"PRAGMA user_version = {FORMAT_VERSION}",
    """CREATE TABLE IF NOT EXISTS run (
        settings TEXT NOT NULL, secret_hash BLOB,
        erasing INTEGER NOT NULL DEFAULT 0  -- whether the file may hold traces of erased values
    )""",
    """CREATE TABLE IF NOT EXISTS images (
        id INTEGER PRIMARY KEY,
        image TEXT NOT NULL,        -- the path from the run's root
        path BLOB NOT NULL UNIQUE,  -- absolute, as the file system spells it
        given_spacing_mm REAL, override_spacing_mm REAL, invert INTEGER,
        listed_as BLOB NOT NULL DEFAULT x'',  -- its names in tables, each ended by a NUL
        cells TEXT, attributes TEXT,  -- what --keep asked for, as JSON
        regions TEXT,                 -- those to measure, as JSON
        stamp TEXT,                   -- the file's size and times
        file_id TEXT, sample_hash TEXT,  -- by which it is known once renamed, and once copied
        status TEXT NOT NULL, reason TEXT NOT NULL,
        kind TEXT, raw INTEGER, side TEXT, view TEXT, view_modifier TEXT DEFAULT '',
        vendor TEXT, spacing_source TEXT,
        height_px INTEGER, width_px INTEGER, spacing_y_mm REAL, spacing_x_mm REAL,
        pixel_hash TEXT,
        stated_patient BLOB, study BLOB,        -- the header's, as digests under the secret
        listed_patient BLOB, listed_exam BLOB,  -- a table's, likewise
        listed_side TEXT, listed_view TEXT, listed_view_modifier TEXT,
        patient BLOB, exam BLOB,                -- what `grouping` makes of those
        score REAL
    )""",
    "CREATE INDEX IF NOT EXISTS images_by_name ON images (image)",
    """CREATE TABLE IF NOT EXISTS findings (
        id INTEGER PRIMARY KEY REFERENCES images,
        marks BLOB NOT NULL,     -- each proposal's x, y and score, as little-endian doubles
        rest BLOB NOT NULL,      -- all but the proposals, as JSON
        proposals BLOB NOT NULL  -- a line of JSON each, compressed by Zstandard
    )""",
    "CREATE TABLE IF NOT EXISTS keys (digest BLOB PRIMARY KEY, key TEXT NOT NULL)",
    """CREATE TABLE IF NOT EXISTS files (  -- pictures and DICOM results
        image_id INTEGER REFERENCES images,  -- NULL once the file is withdrawn
        kind TEXT NOT NULL, shows TEXT NOT NULL, name TEXT NOT NULL,
        study BLOB                           -- for a report on all its images
    )""",
    "CREATE INDEX IF NOT EXISTS files_by_image ON files (image_id)",
    "CREATE INDEX IF NOT EXISTS files_by_name ON files (name)",
    "CREATE INDEX IF NOT EXISTS files_by_study ON files (study)",
    "CREATE TABLE IF NOT EXISTS reports (study BLOB PRIMARY KEY, issued TEXT NOT NULL)",
)

Values = dict[str, Any]
"""Values by the name of their column."""

LISTED = {f"listed_{name}": name for name in HEADINGS}
"""The columns for what a table says in place of a header, and their fields of `Input`."""
IDENTIFIERS = {
    "stated_patient": "patient",
    "listed_patient": "patient",
    "study": "exam",
    "listed_exam": "listed exam",
}
"""The columns that hold digests, and of which kind."""

# The patient's and the study's identifiers are not among them.
_ACQUISITION = ("kind", "raw", "side", "view", "view_modifier", "vendor", "spacing_source")
_acquisition_values = itemgetter(*_ACQUISITION)
_REGIONS = TypeAdapter(tuple[Circle | Outline, ...])
_NOTHING_KEPT: Mapping[str, str] = {}


def read_run(db: sqlite3.Connection) -> Run:
    fields = json.loads(db.execute("SELECT settings FROM run").fetchone()["settings"])
    types = {
        "root": Path,
        "seen": frozenset,
        "calibrated_on": tuple,
        "keep": tuple,
        "exports": tuple,
        "dicom_objects": tuple,
    }
    return Run(**fields | {name: types[name](fields[name]) for name in types.keys() & fields})


def run_text(run: Run) -> str:
    return json.dumps(asdict(run) | {"root": str(run.root), "seen": sorted(run.seen)})


def values_of(outcome: Outcome, stamp: Stamp | None = None) -> Values:
    """An outcome as it is saved, which is also cheap to send from a worker.

    `findings` holds the values for that table, if any. The record itself names the image, and
    turns the identifiers into digests. Findings that hold a NaN make the image `failed`.
    """
    source, facts, findings = outcome.input, outcome.facts, outcome.findings
    try:
        packed = findings and packing.pack(findings)
    except FloatingPointError as error:
        return values_of(replace(outcome, status="failed", reason=str(error), findings=None), stamp)
    height_px, width_px = facts.shape or (None, None)
    spacing_y_mm, spacing_x_mm = facts.spacing or (None, None)
    return {
        **listing_of(source),
        "given_spacing_mm": source.spacing_mm,
        "override_spacing_mm": _spacing_value(source.override_spacing_mm),
        "invert": source.invert,
        "regions": _REGIONS.dump_json(source.regions).decode() if source.regions else None,
        "stamp": stamp and " ".join(map(str, stamp)),
        "status": outcome.status,
        "reason": outcome.reason.encode(errors="backslashreplace").decode(),
        **{name: getattr(facts.acquisition, name) for name in _ACQUISITION},
        "height_px": height_px,
        "width_px": width_px,
        "spacing_y_mm": spacing_y_mm,
        "spacing_x_mm": spacing_x_mm,
        "pixel_hash": facts.pixel_hash,
        "stated_patient": facts.acquisition.patient_id,
        "study": facts.acquisition.study_uid,
        "score": findings and float(findings.score),
        "findings": packed,
    }


def listing_of(source: Input) -> Values:
    """What a table may say anew about an image without its findings changing."""
    return {
        "path": os.fsencode(source.path.absolute()),
        "listed_as": os.fsencode("".join(f"{name}\0" for name in source.listed_as)),
        "cells": to_json(source.cells),
        **{column: getattr(source, name) or None for column, name in LISTED.items()},
    }


def inheriting(values: Values, moved: sqlite3.Row) -> Values:
    """With what was listed and kept under the image's earlier path, unless it is said anew."""
    kept = {
        column: to_json({**kept_of(moved[column]), **kept_of(values[column])})
        for column in ("cells", "attributes")
    }
    return values | kept | {"listed_as": values["listed_as"] or moved["listed_as"]}


def entry_of(row: sqlite3.Row, keys: Mapping[bytes, str], clusters: int) -> Entry:
    height_px, y_mm = row["height_px"], row["spacing_y_mm"]
    source = Input(
        Path(os.fsdecode(row["path"])),
        spacing_mm=row["given_spacing_mm"],
        override_spacing_mm=_spacing_of(row["override_spacing_mm"]),
        invert=bool(row["invert"]),
        regions=_REGIONS.validate_json(row["regions"]) if row["regions"] else (),
        listed_as=tuple(os.fsdecode(row["listed_as"]).split("\0")[:-1]),
        cells=kept_of(row["cells"]),
        side=row["listed_side"] or "",
        view=row["listed_view"] or "",
        view_modifier=row["listed_view_modifier"] or "",
    )
    return Entry(
        image=row["image"],
        input=source,
        status=row["status"],
        reason=row["reason"],
        facts=Facts(
            acquisition=source.described(_acquisition(_acquisition_values(row))),
            shape=None if height_px is None else (height_px, row["width_px"]),
            spacing=None if y_mm is None else Spacing(y_mm, row["spacing_x_mm"]),
            pixel_hash=row["pixel_hash"],
        ),
        patient=keys.get(row["patient"], ""),
        exam=keys.get(row["exam"], ""),
        study=row["study"],
        score=row["score"],
        clusters=clusters if row["status"] == "analysed" else None,
        stamp=stamp_of(row["stamp"]),
        attributes=kept_of(row["attributes"]),
    )


def to_json(value: object) -> str | None:
    return json.dumps(value) if value else None


def kept_of(text: str | None) -> Mapping[str, str]:
    return json.loads(text) if text else _NOTHING_KEPT


def stamp_of(text: str | None) -> Stamp | None:
    return Stamp._make(map(int, text.split())) if text else None


def _spacing_value(spacing_mm: float | tuple[float, float] | None) -> float | str | None:
    """A pair of unequal sizes is kept as JSON, which SQLite allows in a column of numbers."""
    return to_json(spacing_mm) if isinstance(spacing_mm, tuple) else spacing_mm


def _spacing_of(value: float | str | None) -> float | tuple[float, float] | None:
    return tuple(json.loads(value)) if isinstance(value, str) else value


@lru_cache(maxsize=256)  # An archive's images share a few dozen.
def _acquisition(values: tuple[Any, ...]) -> Acquisition:
    fields = dict(zip(_ACQUISITION, values, strict=True))
    return replace(Acquisition(**fields), raw=bool(fields["raw"]))
