"""The record's tables, and how runs and findings are laid out in them."""

import json
import math
from dataclasses import asdict, replace
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from microcalc.records import Calcification, Cluster
from microcalc.results.entries import Outcome, Run

FORMAT_VERSION = 1

SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE run (settings TEXT NOT NULL, salt BLOB NOT NULL);
CREATE TABLE images (
    id INTEGER PRIMARY KEY,
    image TEXT NOT NULL,         -- the path from the run's root
    path BLOB NOT NULL UNIQUE,   -- absolute, as the file system spells it
    given_spacing_mm REAL, override_spacing_mm REAL, invert INTEGER,
    status TEXT NOT NULL, reason TEXT NOT NULL,
    kind TEXT, raw INTEGER, side TEXT, view TEXT, vendor TEXT, spacing_source TEXT,
    height_px INTEGER, width_px INTEGER, spacing_y_mm REAL, spacing_x_mm REAL,
    pixel_hash TEXT,
    patient BLOB, exam BLOB,     -- salted digests
    score REAL,
    stamp TEXT NOT NULL          -- the file's size and times; empty if it is to be tried again
);
CREATE INDEX images_by_name ON images (image);
CREATE TABLE proposals (
    image_id INTEGER NOT NULL REFERENCES images, cluster INTEGER NOT NULL,
    x_px REAL NOT NULL, y_px REAL NOT NULL, score REAL NOT NULL, size_mm REAL NOT NULL,
    extent TEXT NOT NULL,
    outline BLOB NOT NULL,         -- little-endian doubles: x, y
    calcifications BLOB NOT NULL,  -- little-endian doubles: x, y, score, size_mm, contrast
    PRIMARY KEY (image_id, cluster)
);
CREATE TABLE files (               -- overlays and DICOM results
    image_id INTEGER REFERENCES images,  -- NULL once the file is out of date
    kind TEXT NOT NULL, shows TEXT NOT NULL, name TEXT NOT NULL
);
CREATE INDEX files_by_image ON files (image_id);
"""

_spot_values = attrgetter("x_px", "y_px", "score", "size_mm", "contrast")


def pack_run(run: Run) -> str:
    return json.dumps(asdict(run) | {"root": str(run.root), "seen": sorted(run.seen)})


def unpack_run(text: str) -> Run:
    fields = json.loads(text)
    types = {"root": Path, "seen": frozenset, "calibrated_on": tuple}
    return Run(**fields | {name: kind(fields[name]) for name, kind in types.items()})


class Packed(NamedTuple):
    """An outcome with its findings as rows of `proposals`, which cross processes cheaply."""

    outcome: Outcome
    score: float | None = None
    proposals: tuple[tuple[Any, ...], ...] = ()


def pack(outcome: Outcome) -> Packed:
    """Findings that hold a NaN make the image `failed`."""
    if outcome.findings is None:
        return Packed(outcome)
    bare, rows = replace(outcome, findings=None), []
    for number, cluster in enumerate(outcome.findings.proposals, 1):
        head = [*map(float, (cluster.x_px, cluster.y_px, cluster.score, cluster.size_mm))]
        outline = [*chain.from_iterable(cluster.outline)]
        spots = [*chain.from_iterable(map(_spot_values, cluster.calcifications))]
        if not math.isfinite(sum(head) + sum(outline) + sum(spots)):
            reason = "the detector gave a value that is NaN or infinite"
            return Packed(replace(bare, status="failed", reason=reason))
        blobs = (np.array(values, "<f8").tobytes() for values in (outline, spots))
        rows.append((number, *head, cluster.extent, *blobs))
    return Packed(bare, float(outcome.findings.score), tuple(rows))


def unpack_cluster(row: tuple[Any, ...]) -> Cluster:
    """From a row of `proposals`, from `x_px` on."""
    x_px, y_px, score, size_mm, extent, outline, spots = row
    corners = tuple(map(tuple, np.frombuffer(outline, "<f8").reshape(-1, 2).tolist()))
    values = np.frombuffer(spots, "<f8").reshape(-1, 5).tolist()
    calcifications = tuple(Calcification(*spot) for spot in values)
    return Cluster(x_px, y_px, score, size_mm, extent, corners, calcifications)
