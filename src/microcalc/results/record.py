"""The SQLite file that holds every proposal of a run. One process writes it; any may read."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from microcalc.errors import MicrocalcError
from microcalc.geometry import Spacing
from microcalc.records import Acquisition, Findings, Status
from microcalc.results import schema
from microcalc.results.entries import Entry, Mark, Outcome, Run
from microcalc.results.inputs import RECORD_NAME, Input, name_of

_ORDERS = {"name": "image", "score": "score DESC NULLS FIRST, image"}
_FILTER = """(:status IS NULL OR status = :status) AND instr(lower(image), lower(:text))
    AND (:at_least IS NULL OR score >= :at_least)"""


class Record:
    """`Record.open(folder)` reads a results folder, even during a run; `Record.create` writes one.

    Both work in a `with` statement. A `min_score` left out means that of the latest export.
    """

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder, self._db = folder, connection
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > schema.FORMAT_VERSION:
            raise MicrocalcError(f"{folder} was made by a newer microcalc; upgrade to open it")
        settings, self._salt = connection.execute("SELECT settings, salt FROM run").fetchone()
        self.run = schema.unpack_run(settings)
        self._numbered: tuple[Any, dict[bytes, str]] = None, {}

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        path = Path(folder).absolute() / RECORD_NAME
        if not path.is_file():
            raise MicrocalcError(f"{folder} is not a results folder: it has no {RECORD_NAME}")
        with _explained(path):
            uri = f"{path.as_uri()}?mode=ro"
            return cls(path.parent, sqlite3.connect(uri, uri=True, check_same_thread=False))

    @classmethod
    @contextmanager
    def create(cls, folder: Path | str, run: Run) -> Iterator[Self]:
        """Start a record, or go on with one made by the same model and settings."""
        from filelock import FileLock, Timeout

        path = Path(folder).absolute() / RECORD_NAME
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(path.with_name(".lock"), blocking=False))
            except Timeout:
                raise MicrocalcError(f"another run is writing to {folder}") from None
            stack.enter_context(_explained(path))
            db = stack.enter_context(closing(sqlite3.connect(path)))
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                with db:
                    db.executescript(f"BEGIN; {schema.SCHEMA}")
                    db.execute("INSERT INTO run VALUES (?, randomblob(16))", [schema.pack_run(run)])
            record = cls(path.parent, db)
            # With a write-ahead log a transaction is cheap, and readers do not block it.
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            yield record
            # Without one the record is a single file, which opens on read-only storage too.
            with suppress(sqlite3.OperationalError):
                db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, outcome: Outcome, stamp: str = "") -> None:
        """Save one image in one transaction, in place of whatever was known about its file."""
        try:
            proposals = schema.pack_findings(outcome.findings or Findings(()))
        except FloatingPointError as error:
            return self.add(replace(outcome, status="failed", reason=str(error), findings=None))
        source, about = outcome.input, outcome.acquisition
        path = os.fsencode(source.path.absolute())
        row = (
            *(path, name_of(source.path.absolute(), self.run.root), path),
            *(source.spacing_mm, source.override_spacing_mm, source.invert),
            *(outcome.status, outcome.reason),
            *(about.kind, about.raw, about.side, about.view, about.vendor, about.spacing_source),
            *(outcome.shape or (None, None)),
            *(outcome.spacing or (None, None)),
            outcome.pixel_hash,
            self._digest("patient", source.patient or about.patient_id),
            self._digest("exam", about.study_uid),
            outcome.findings and float(outcome.findings.score),
            stamp,
        )
        with self._db as db:
            key = db.execute(
                "REPLACE INTO images VALUES ((SELECT id FROM images WHERE path = ?)"
                + ", ?" * (len(row) - 1)
                + ")",
                row,
            ).lastrowid
            db.execute("DELETE FROM proposals WHERE image_id = ?", [key])
            db.executemany(f"INSERT INTO proposals VALUES ({key}{', ?' * 8})", proposals)

    def entries(
        self,
        *,
        order: Literal["name", "score"] = "name",
        status: Status | None = None,
        text: str = "",
        at_least: float | None = None,
        offset: int = 0,
        limit: int = -1,
        min_score: float | None = None,
    ) -> Iterator[Entry]:
        """The images, or a page of those with a `status`, `text` in their name, or a score.

        By score, the images that were not analysed come first, and then the highest scores.
        """
        by = _ORDERS[order]
        page = f"SELECT id FROM images WHERE {_FILTER} ORDER BY {by} LIMIT :limit OFFSET :offset"
        values = {"status": status, "text": text, "at_least": at_least}
        values |= {"offset": offset, "limit": limit}
        return self._select(f"id IN ({page}) ORDER BY {by}", min_score, values)

    def count(
        self, *, status: Status | None = None, text: str = "", at_least: float | None = None
    ) -> int:
        """How many images `entries` gives with these filters."""
        values = {"status": status, "text": text, "at_least": at_least}
        query = f"SELECT count(*) FROM images WHERE {_FILTER}"
        return int(self._db.execute(query, values).fetchone()[0])

    def entry(self, image: str, min_score: float | None = None) -> Entry:
        """Raises KeyError if the run has no such image."""
        for entry in self._select("image = :image", min_score, {"image": image}):
            return entry
        raise KeyError(image)

    def findings(self, image: str, min_score: float | None = None) -> Findings | None:
        """Every proposal in one image, or None if it was not analysed."""
        query = "SELECT id FROM images WHERE image = ? AND status = 'analysed'"
        if not (key := self._db.execute(query, [image]).fetchone()):
            return None
        rows = self._db.execute("SELECT * FROM proposals WHERE image_id = ? ORDER BY cluster", key)
        proposals = tuple(schema.unpack_cluster(row[2:]) for row in rows)
        return Findings(proposals, self._threshold(min_score))

    def marks(self) -> list[Mark]:
        """Every proposal of the run whatever its score, sorted by image and best first."""
        query = """SELECT image, cluster, x_px, y_px, proposals.score
            FROM images JOIN proposals ON id = image_id ORDER BY image, cluster"""
        return list(map(Mark._make, self._db.execute(query)))

    def _threshold(self, min_score: float | None) -> float:
        return self.run.min_score if min_score is None else min_score

    def _select(
        self, where: str, min_score: float | None, values: dict[str, Any]
    ) -> Iterator[Entry]:
        count = "SELECT count(*) FROM proposals WHERE image_id = id AND score >= :min_score"
        query = f"SELECT *, ({count}) FROM images WHERE {where}"
        rows = self._db.execute(query, values | {"min_score": self._threshold(min_score)})
        keys = self._keys()
        for _, image, path, given_mm, override_mm, invert, status, reason, *rest in rows:
            kind, raw, side, view, vendor, spacing_source, height, width, y_mm, x_mm = rest[:10]
            pixel_hash, patient, exam, score, _, clusters = rest[10:]
            yield Entry(
                image,
                Input(Path(os.fsdecode(path)), given_mm, override_mm, bool(invert)),
                status,
                reason,
                Acquisition(kind, bool(raw), side, view, vendor, spacing_source),
                None if height is None else (height, width),
                None if y_mm is None else Spacing(y_mm, x_mm),
                pixel_hash,
                keys.get(patient, ""),
                keys.get(exam, ""),
                score,
                clusters if status == "analysed" else None,
            )

    def _digest(self, kind: str, identifier: str) -> bytes | None:
        text = f"{kind} {identifier}".encode(errors="backslashreplace")
        return (
            hashlib.blake2b(text, digest_size=16, key=self._salt).digest() if identifier else None
        )

    def _keys(self) -> dict[bytes, str]:
        """Patients and exams, numbered as they appear among the sorted images.

        So a key says nothing about the identifier, and equal inputs get equal keys in any run.
        """
        state = self._db.execute("PRAGMA data_version").fetchone(), self._db.total_changes
        if self._numbered[0] != state:
            keys = {}
            for column, letter in ("patient", "P"), ("exam", "X"):
                rows = self._db.execute(
                    f"SELECT {column} FROM images WHERE {column} IS NOT NULL"
                    f" GROUP BY {column} ORDER BY min(image)"
                )
                keys |= {digest: f"{letter}{n:05}" for n, (digest,) in enumerate(rows, 1)}
            self._numbered = state, keys
        return self._numbered[1]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise MicrocalcError(f"cannot use {path}: {error}") from error
