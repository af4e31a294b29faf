"""The file of decisions: one for all of a user's results folders, so that none of them owns it.

Each step saves the image's whole review. The last step is the present. Steps are only ever added,
so even an undo loses nothing.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

import xxhash
from platformdirs import user_data_path
from pydantic import TypeAdapter

from microcalc.errors import MicrocalcError
from microcalc.review.decisions import Review

FORMAT_VERSION = 2
"""Format 1 has no bookmarks, and no remarks in its reviews. The first write upgrades it."""

ELSEWHERE = (
    "Decisions do not travel with a results folder; name the reviewer's own file with --decisions"
)
_APPLICATION_ID = int.from_bytes(b"mcRV")
_PATIENCE_S = 25  # With another writer. The page gives up after 30 s.
_JSON = TypeAdapter(Review)
_SCHEMA = (
    """CREATE TABLE steps (
        step INTEGER PRIMARY KEY,
        pixel_hash TEXT NOT NULL,
        review TEXT NOT NULL,
        time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    )""",
    "CREATE INDEX steps_by_image ON steps (pixel_hash)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    "PRAGMA user_version = 1",
)
_UPGRADE = (
    "CREATE TABLE bookmarks (folder_hash TEXT PRIMARY KEY, settings TEXT NOT NULL)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Store:
    """Reviews by pixel hash. A change is on disk when its method returns.

    Args:
        path: The file; by default `$MICROCALC_DECISIONS`, or one in the user's data folder.
        create: Whether to start the file if there is none.

    Raises:
        MicrocalcError: The file is missing, holds something else, or is from a newer microcalc.

    Example:
        finished = sum(review.complete for review in Store("anna.sqlite").reviews().values())
    """

    def __init__(self, path: Path | str | None = None, *, create: bool = True) -> None:
        default = user_data_path("microcalc", appauthor=False) / "decisions.sqlite"
        self.path = Path(path or os.environ.get("MICROCALC_DECISIONS") or default).absolute()
        if not (create or self.path.exists()):
            raise MicrocalcError(
                f"{self.path} does not exist, so there is no decision on any image. {ELSEWHERE}"
            )
        with self._transaction("rwc" if create else "r") as db:
            if create and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    db.execute(statement)
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise MicrocalcError(f"{self.path} is not a file of review decisions")
            if (version := _version(db)) > FORMAT_VERSION:
                raise MicrocalcError(
                    f"{self.path} has format {version}, from a newer microcalc; upgrade to read it"
                )

    def reviews(self) -> dict[str, Review]:
        """The present review of every image that has had one, by its `pixel_hash`.

        Example:
            sum(len(review.clusters) for review in Store().reviews().values())
        """
        with self._transaction() as db:
            # SQLite takes the bare columns from the row that holds the maximum.
            rows = db.execute("SELECT pixel_hash, review, max(step) FROM steps GROUP BY pixel_hash")
            return {pixel_hash: _JSON.validate_json(review) for pixel_hash, review, _ in rows}

    def review(self, pixel_hash: str) -> Review:
        """One image's present review, which is empty if nothing has been decided on it.

        Args:
            pixel_hash: That of the image, as in `images.csv`.

        Example:
            Store().review(microcalc.read("scan.dcm").pixel_hash).complete
        """
        with self._transaction() as db:
            return _latest(db, pixel_hash)

    def change(self, pixel_hash: str, edit: Callable[..., Review], *arguments: object) -> Review:
        """Save one step, with no other writer in between, and return the image's new review.

        Args:
            pixel_hash: That of the image, as in `images.csv`.
            edit: Makes the new review from the present one. If it raises, nothing is saved.
            *arguments: What `edit` takes after the present review.

        Example:
            Store().change(microcalc.read("scan.dcm").pixel_hash, Review.completing)
        """
        with self._writing() as db:
            review = edit(_latest(db, pixel_hash), *arguments)
            db.execute(
                "INSERT INTO steps (pixel_hash, review) VALUES (?, ?)",
                (pixel_hash, _JSON.dump_json(review).decode()),
            )
            return review

    def bookmark(self, folder: Path) -> dict[str, str]:
        """How the page's controls were last set for this results folder."""
        with self._transaction() as db:
            return _bookmark(db, folder) if _version(db) > 1 else {}

    def keep_bookmark(self, folder: Path, settings: dict[str, str]) -> None:
        """Save some of the page's `settings`, by the name of each control, and keep the rest."""
        with self._writing() as db:
            kept = json.dumps(_bookmark(db, folder) | settings)
            db.execute("REPLACE INTO bookmarks VALUES (?, ?)", (_hash(folder), kept))

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("rw") as db:
            if _version(db) < FORMAT_VERSION:
                for statement in _UPGRADE:
                    db.execute(statement)
            yield db

    @contextmanager
    def _transaction(self, mode: Literal["r", "rw", "rwc"] = "r") -> Iterator[sqlite3.Connection]:
        # A connection kept open would go on "saving" into a file that has been moved or deleted.
        # Even a reader may have to write, to roll back what a crash has left half done.
        uri = f"{self.path.as_uri()}?mode={'rwc' if mode == 'rwc' else 'rw'}"
        try:
            if mode == "rwc":
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(uri, timeout=_PATIENCE_S, uri=True)) as db, db:
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("BEGIN" if mode == "r" else "BEGIN IMMEDIATE")
                yield db
        except (sqlite3.Error, OSError) as error:
            raise MicrocalcError(
                f"cannot use the decisions in {self.path}: {error}; "
                "check that file, or name another with --decisions"
            ) from error


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _hash(folder: Path) -> str:
    """A folder's name may be a patient's."""
    return xxhash.xxh3_128_hexdigest(bytes(folder))


def _bookmark(db: sqlite3.Connection, folder: Path) -> dict[str, str]:
    query = "SELECT settings FROM bookmarks WHERE folder_hash = ?"
    row = db.execute(query, [_hash(folder)]).fetchone()
    return dict(json.loads(row[0])) if row else {}


def _latest(db: sqlite3.Connection, pixel_hash: str) -> Review:
    row = db.execute(
        "SELECT review FROM steps WHERE pixel_hash = ? ORDER BY step DESC LIMIT 1", (pixel_hash,)
    ).fetchone()
    return _JSON.validate_json(row[0]) if row else Review()
