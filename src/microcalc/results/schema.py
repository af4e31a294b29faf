"""The record's tables, and how runs and findings are laid out in them."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain, starmap
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from microcalc.records import Array, Calcification, Cluster, Extent
from microcalc.results.entries import Outcome, Run

FORMAT_VERSION = 1

SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE run (settings TEXT NOT NULL, secret_hash BLOB);
CREATE TABLE images (
    id INTEGER PRIMARY KEY,
    image TEXT NOT NULL,         -- the path from the run's root
    path BLOB NOT NULL UNIQUE,   -- absolute, as the file system spells it
    given_spacing_mm REAL, override_spacing_mm REAL, invert INTEGER,
    status TEXT NOT NULL, reason TEXT NOT NULL,
    kind TEXT, raw INTEGER, side TEXT, view TEXT, vendor TEXT, spacing_source TEXT,
    height_px INTEGER, width_px INTEGER, spacing_y_mm REAL, spacing_x_mm REAL,
    pixel_hash TEXT,
    patient BLOB, exam BLOB,     -- digests under the folder's secret
    score REAL,
    stamp TEXT NOT NULL          -- the file's size and times; empty if it is to be tried again
);
CREATE INDEX images_by_name ON images (image);
CREATE TABLE findings (  -- every proposal, best first, as little-endian doubles
    id INTEGER PRIMARY KEY REFERENCES images,
    scores BLOB NOT NULL,
    proposals BLOB NOT NULL,       -- x, y, size_mm, index in EXTENTS, corners, calcifications
    outlines BLOB NOT NULL,        -- x, y
    calcifications BLOB NOT NULL   -- x, y, score, size_mm, contrast
);
CREATE TABLE files (               -- overlays and DICOM results
    image_id INTEGER REFERENCES images,  -- NULL once the file is out of date
    kind TEXT NOT NULL, shows TEXT NOT NULL, name TEXT NOT NULL
);
CREATE INDEX files_by_image ON files (image_id);
"""

EXTENTS: tuple[Extent, ...] = ("grouped", "linear", "regional", "diffuse")

_spot_values = attrgetter("x_px", "y_px", "score", "size_mm", "contrast")


def pack_run(run: Run) -> str:
    return json.dumps(asdict(run) | {"root": str(run.root), "seen": sorted(run.seen)})


def unpack_run(text: str) -> Run:
    fields = json.loads(text)
    types = {"root": Path, "seen": frozenset, "calibrated_on": tuple}
    return Run(**fields | {name: kind(fields[name]) for name, kind in types.items()})


def pack_spacing(spacing_mm: float | tuple[float, float] | None) -> float | str | None:
    """A pair of unequal sizes is kept as JSON, which SQLite allows in a column of numbers."""
    return json.dumps(spacing_mm) if isinstance(spacing_mm, tuple) else spacing_mm


def unpack_spacing(stored: float | str | None) -> float | tuple[float, float] | None:
    return tuple(json.loads(stored)) if isinstance(stored, str) else stored


class Packed(NamedTuple):
    """An outcome with its findings as one row of arrays, which is cheap to send and to save."""

    outcome: Outcome
    score: float | None = None
    arrays: tuple[bytes, ...] = ()


def pack(outcome: Outcome) -> Packed:
    """Findings that hold a NaN make the image `failed`."""
    if outcome.findings is None:
        return Packed(outcome)
    bare, clusters = replace(outcome, findings=None), outcome.findings.proposals
    tables: tuple[Iterable[Iterable[float]], ...] = (
        [(c.score,) for c in clusters],
        map(_proposal_values, clusters),
        chain.from_iterable(c.outline for c in clusters),
        map(_spot_values, chain.from_iterable(c.calcifications for c in clusters)),
    )
    arrays = [np.fromiter(chain.from_iterable(table), "<f8") for table in tables]
    if not np.isfinite(np.concatenate(arrays)).all():
        reason = "the detector gave a value that is NaN or infinite"
        return Packed(replace(bare, status="failed", reason=reason))
    return Packed(bare, float(outcome.findings.score), tuple(a.tobytes() for a in arrays))


def _proposal_values(cluster: Cluster) -> tuple[float, ...]:
    counts = len(cluster.outline), len(cluster.calcifications)
    return cluster.x_px, cluster.y_px, cluster.size_mm, EXTENTS.index(cluster.extent), *counts


def unpack(arrays: Sequence[bytes], min_score: float = -math.inf) -> Iterator[tuple[int, Cluster]]:
    """The clusters from `min_score` up, each with its number."""
    scores, proposals = doubles(arrays[0]).tolist(), doubles(arrays[1], 6).tolist()
    corners, spots = doubles(arrays[2], 2), doubles(arrays[3], 5)
    for number, (score, proposal) in enumerate(zip(scores, proposals, strict=True), 1):
        x_px, y_px, size_mm = proposal[:3]
        extent, corner_count, spot_count = map(int, proposal[3:])
        if score >= min_score:
            outline = tuple(map(tuple, corners[:corner_count].tolist()))
            inside = tuple(starmap(Calcification, spots[:spot_count].tolist()))
            yield number, Cluster(x_px, y_px, score, size_mm, EXTENTS[extent], outline, inside)
        corners, spots = corners[corner_count:], spots[spot_count:]


def doubles(blob: bytes, *columns: int) -> Array:
    return np.frombuffer(blob, "<f8").reshape(-1, *columns)
