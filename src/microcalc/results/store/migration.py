"""Records of format 1, as microcalc 0.1.0 wrote them.

One set of queries gives today's tables from theirs. A reader sees them as views, which leaves the
file untouched and costs nothing until a row is read. A writer copies them.
"""

import sqlite3
from collections.abc import Iterator
from itertools import islice

import numpy as np

from microcalc.records import Array, Calcification, Cluster, Extent, Findings
from microcalc.results.store import packing, schema

_OLD_TABLES = ("run", "images", "findings", "files")
_EXTENTS: tuple[Extent, ...] = ("grouped", "linear", "regional", "diffuse")

# `{old}` is the prefix of the tables to read.
_TABLES = {
    "run": "SELECT * FROM {old}run",
    "images": """SELECT id, image, path, given_spacing_mm, override_spacing_mm, invert,
        x'' AS listed_as, NULL AS cells, NULL AS attributes, stamp,
        CASE WHEN reason LIKE 'not done yet;%' THEN 'pending' ELSE status END AS status, reason,
        kind, raw, side, view, '' AS view_modifier, vendor, spacing_source,
        height_px, width_px, spacing_y_mm, spacing_x_mm, pixel_hash, patient, exam,
        NULL AS listed_patient, score
        FROM {old}images""",
    "findings": """SELECT id, marks_of(scores, proposals) AS marks, '{{"proposals": []}}' AS rest,
        proposals_of(scores, proposals, outlines, calcifications) AS proposals
        FROM {old}findings""",
    # Keys were not stored, but numbered anew each time, in the order of the images.
    "keys": """SELECT patient AS digest,
        printf('P%05d', row_number() OVER (ORDER BY min(image))) AS key
        FROM {old}images WHERE patient NOT NULL GROUP BY patient
        UNION ALL SELECT exam, printf('X%05d', row_number() OVER (ORDER BY min(image)))
        FROM {old}images WHERE exam NOT NULL GROUP BY exam""",
    "files": "SELECT * FROM {old}files",
}


def view(db: sqlite3.Connection) -> None:
    """Make the record look like a new one, to this connection alone."""
    _add_functions(db)
    for table, query in _TABLES.items():
        db.execute(f"CREATE TEMP VIEW {table} AS {query.format(old='main.')}")


def upgrade(db: sqlite3.Connection) -> None:
    """Rewrite the record, within the caller's transaction."""
    _add_functions(db)
    for index in "images_by_name", "files_by_image":
        db.execute(f"DROP INDEX {index}")
    for table in _OLD_TABLES:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in schema.STATEMENTS:
        db.execute(statement)
    for table, query in _TABLES.items():
        db.execute(f"INSERT INTO {table} {query.format(old='old_')}")
    for table in _OLD_TABLES:
        db.execute(f"DROP TABLE old_{table}")


def _add_functions(db: sqlite3.Connection) -> None:
    db.create_function("marks_of", 2, _marks)
    db.create_function("proposals_of", 4, _proposals)


def _marks(scores: bytes, proposals: bytes) -> bytes:
    marks = np.hstack([_doubles(proposals, 6)[:, :2], _doubles(scores, 1)])
    return marks.astype("<f8").tobytes()


def _proposals(*blobs: bytes) -> bytes:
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
