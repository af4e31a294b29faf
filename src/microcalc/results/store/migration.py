"""Records of format 1 and 2, as microcalc 0.1.0 and 0.2.0 wrote them.

One set of queries gives today's tables from theirs. A reader sees them as views, which leaves the
file untouched and costs nothing until a row is read. A writer copies them.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import numpy as np

from microcalc import layout
from microcalc.records import Array, Calcification, Cluster, Extent, Findings
from microcalc.results.store import packing, schema

_EXTENTS: tuple[Extent, ...] = ("grouped", "linear", "regional", "diffuse")
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"

# For each format, the tables whose contents the next one changes. `{name}` is a table as it was.
# A table or a column that is merely new needs no query.
_STEPS = {
    1: {
        "images": """SELECT id, image, path, given_spacing_mm, override_spacing_mm, invert, stamp,
            CASE WHEN reason LIKE 'not done yet;%' THEN 'pending' ELSE status END AS status, reason,
            kind, raw, side, view, vendor, spacing_source,
            height_px, width_px, spacing_y_mm, spacing_x_mm, pixel_hash, patient, exam, score
            FROM {images}""",
        "findings": """SELECT id, marks_of(scores, proposals) AS marks,
            '{{"proposals": []}}' AS rest,
            proposals_of(scores, proposals, outlines, calcifications) AS proposals
            FROM {findings}""",
        # Keys were not stored, but numbered anew each time, in the order of the images.
        "keys": """SELECT patient AS digest,
            printf('P%05d', row_number() OVER (ORDER BY min(image))) AS key
            FROM {images} WHERE patient NOT NULL GROUP BY patient
            UNION ALL SELECT exam, printf('X%05d', row_number() OVER (ORDER BY min(image)))
            FROM {images} WHERE exam NOT NULL GROUP BY exam""",
    },
    2: {
        "images": "SELECT *, patient AS stated_patient, exam AS study FROM {images}",
        "run": """SELECT secret_hash,
            with_exports(settings, (SELECT group_concat(DISTINCT kind) FROM {files})) AS settings
            FROM {run}""",
        # An empty name may have stood for an image that was only offline, so it is looked at again.
        "files": """SELECT image_id, kind_of(kind, name) AS kind,
            note_of(kind, name, shows) AS shows, name,
            (SELECT exam FROM {images} WHERE id = image_id AND own.kind = 'study') AS study
            FROM {files} AS own WHERE name != ''
            UNION ALL SELECT DISTINCT NULL, 'coco.json', '', 'coco.json', NULL
            FROM {files} WHERE kind = 'masks'""",
    },
}


def view(db: sqlite3.Connection, version: int) -> None:
    """Make the record look like a new one, to this connection alone."""
    for table, query in _queries(db, version).items():
        db.execute(f"CREATE TEMP VIEW {table} AS {query}")


def upgrade(db: sqlite3.Connection, version: int) -> None:
    """Rewrite the tables that differ from today's, within the caller's transaction."""
    queries = _queries(db, version)
    for table, query in queries.items():
        db.execute(f"CREATE TABLE new_{table} AS {query}")
    for table in queries:
        db.execute(f"DROP TABLE IF EXISTS {table}")
    for statement in schema.STATEMENTS:
        db.execute(statement)
    for table in queries:
        db.execute(f"INSERT INTO {table} SELECT * FROM new_{table}")
        db.execute(f"DROP TABLE new_{table}")


def _queries(db: sqlite3.Connection, version: int) -> dict[str, str]:
    """For each of today's tables that the record lacks as it is, a query that gives it."""
    for function in _marks_of, _proposals_of, _with_exports, _kind_of, _note_of:
        db.create_function(function.__name__.lstrip("_"), -1, function)
    stored = sources = {name: f"main.{name}" for (name,) in db.execute(_TABLES)}
    for step in range(version, schema.FORMAT_VERSION):
        sources = sources | {name: f"({q.format(**sources)})" for name, q in _STEPS[step].items()}
    queries = {}
    for table, defaults in _todays_columns().items():
        source = sources.get(table, "(SELECT 1 WHERE 0)")
        has = [name for name, *_ in db.execute(f"SELECT * FROM {source} LIMIT 0").description]
        if source != stored.get(table) or has != list(defaults):
            columns = (name if name in has else f"{defaults[name]} AS {name}" for name in defaults)
            queries[table] = f"SELECT {', '.join(columns)} FROM {source}"
    return queries


def _todays_columns() -> dict[str, dict[str, str]]:
    """Each table's columns, with their defaults in SQL."""
    with closing(sqlite3.connect(":memory:")) as db:
        for statement in schema.STATEMENTS:
            db.execute(statement)
        columns = "SELECT name, ifnull(dflt_value, 'NULL') FROM pragma_table_info(?)"
        return {table: dict(db.execute(columns, [table])) for (table,) in db.execute(_TABLES)}


def _with_exports(settings: str, kinds: str | None) -> str:
    """Format 2 knew the chosen exports only by the files that had been written."""
    exports = [name for name in layout.FOLDERS if name in (kinds or "").split(",")]
    return json.dumps(json.loads(settings) | {"exports": exports})


def _kind_of(kind: str, name: str) -> str:
    """Format 2 had one kind, `dicom`, for all of an image's `KEY-OBJECT.dcm`."""
    return name.removesuffix(".dcm").rpartition("-")[2] if kind == "dicom" else kind


def _note_of(kind: str, name: str, shows: str) -> str:
    """Their note began with the number of clusters and the threshold, or with `None`."""
    if kind != "dicom":
        return shows
    if shows.startswith("None"):
        return "failure"
    return " ".join(shows.split()[: 1 if _kind_of(kind, name) in ("outlines", "capture") else 2])


def _marks_of(scores: bytes, proposals: bytes) -> bytes:
    marks = np.hstack([_doubles(proposals, 6)[:, :2], _doubles(scores, 1)])
    return marks.astype("<f8").tobytes()


def _proposals_of(*blobs: bytes) -> bytes:
    return packing.pack(Findings(tuple(_clusters(*blobs))))["proposals"]


def _clusters(
    scores: bytes, proposals: bytes, outlines: bytes, calcifications: bytes
) -> Iterator[Cluster]:
    corners = ((x_px, y_px) for x_px, y_px in _doubles(outlines, 2).tolist())
    specks = (
        Calcification(x_px=x_px, y_px=y_px, score=score, size_mm=size_mm, contrast=contrast)
        for x_px, y_px, score, size_mm, contrast in _doubles(calcifications, 5).tolist()
    )
    rows = np.hstack([_doubles(scores, 1), _doubles(proposals, 6)]).tolist()
    for score, x_px, y_px, size_mm, extent, corner_count, speck_count in rows:
        yield Cluster(
            x_px=x_px,
            y_px=y_px,
            score=score,
            size_mm=size_mm,
            extent=_EXTENTS[int(extent)],
            outline=tuple(islice(corners, int(corner_count))),
            calcifications=tuple(islice(specks, int(speck_count))),
        )


def _doubles(blob: bytes, columns: int) -> Array:
    return np.frombuffer(blob, "<f8").reshape(-1, columns)
