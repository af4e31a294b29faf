"""Opening the record's file: for any number of readers, or for its one writer."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from microcalc import layout
from microcalc.errors import MicrocalcError
from microcalc.results.store import migration, schema
from microcalc.results.store.entries import Run


class NoRecord(MicrocalcError):
    """No run has got as far as to start a record in the folder."""


def for_reading(folder: Path) -> sqlite3.Connection:
    path = folder.absolute() / layout.RECORD
    if not path.is_file():
        raise NoRecord(f"{folder} is not a results folder: it has no {layout.RECORD}")
    # Even a reader must roll back what a killed run has left half done. SQLite still opens a file
    # that cannot be written.
    db = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, check_same_thread=False)
    db.row_factory = sqlite3.Row
    if _is_empty(db):
        db.close()
        raise NoRecord(f"the run in {folder} stopped before it saved anything; start it again")
    if (version := _format(db, folder)) < schema.FORMAT_VERSION:
        migration.view(db, version)
    db.execute("PRAGMA query_only = ON")
    return db


@contextmanager
def for_writing(folder: Path, run: Run) -> Iterator[sqlite3.Connection]:
    """Lock the folder, and make a record for `run` if it has none. Write within `changing`."""
    path = folder / layout.RECORD
    if folder.is_file():
        raise MicrocalcError(f"{folder} is a file; give a folder for the results")
    taken = [name for name in layout.FOLDERS + layout.TABLES if (folder / name).exists()]
    if taken and not path.exists():
        raise MicrocalcError(f"{folder} holds {taken[0]} but no {path.name}; use another folder")
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / ".lock", blocking=False))
        except Timeout:
            raise MicrocalcError(f"another run is writing to {folder}; let it finish") from None
        db = stack.enter_context(closing(sqlite3.connect(path)))
        db.row_factory = sqlite3.Row
        if _is_empty(db):
            with db:
                for statement in "BEGIN", *schema.STATEMENTS:
                    db.execute(statement)
                db.execute("INSERT INTO run (settings) VALUES (?)", [schema.run_text(run)])
        _format(db, folder)
        yield db


@contextmanager
def changing(db: sqlite3.Connection, folder: Path) -> Iterator[None]:
    """Begin a transaction in today's format, which the first write commits.

    So a run that is refused before then leaves no trace, not even an upgrade.
    """
    # With a write-ahead log a transaction is cheap, and readers do not block it.
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA secure_delete = ON")  # What is no longer kept must not linger in the file.
    try:
        with db:
            db.execute("BEGIN")
            if (version := _format(db, folder)) < schema.FORMAT_VERSION:
                migration.upgrade(db, version)
            yield
        if db.execute("SELECT erasing FROM run").fetchone()["erasing"]:
            _scrub(db, folder)
    finally:
        # Leave a single file, which opens on read-only storage too. A reader may prevent that.
        with suppress(sqlite3.OperationalError):
            db.executescript(
                "PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint; PRAGMA journal_mode = DELETE"
            )


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """SQLite's errors, such as a full disk or a damaged file, name no file."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise MicrocalcError(f"cannot use {folder / layout.RECORD}: {error}") from error


def _scrub(db: sqlite3.Connection, folder: Path) -> None:
    """Rewrite the file and empty its log, whose old pages would keep what was erased."""
    db.execute("VACUUM")
    if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()["busy"]:
        raise MicrocalcError(
            f"the erased values are still in {folder / layout.RECORD}, because another program is "
            "in the middle of reading it; close that program, and repeat the command"
        )
    with db:
        db.execute("UPDATE run SET erasing = 0")


def _is_empty(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT 1 FROM sqlite_master").fetchone()


def _format(db: sqlite3.Connection, folder: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > schema.FORMAT_VERSION:
        raise MicrocalcError(f"{folder} was made by a newer microcalc; upgrade to open it")
    return version
