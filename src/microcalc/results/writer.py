"""The one writer of a record: it saves each image as it comes, and knows what is left to do."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from filelock import FileLock, Timeout

from microcalc import __version__
from microcalc.errors import MicrocalcError
from microcalc.results import schema
from microcalc.results.entries import PENDING, Outcome, Run
from microcalc.results.inputs import EXPORTED_FOLDERS, EXPORTED_TABLES, RECORD_NAME, Input, name_of
from microcalc.results.record import Record, explained
from microcalc.results.secret import load_secret, needs_secret

Files = Mapping[str, tuple[str, Sequence[str]]]
"""For `overlays` or `dicom`: a note of what an image's files show, and their names."""


@contextmanager
def writing(folder: Path, run: Run) -> Iterator["Writer"]:
    path = folder.resolve() / RECORD_NAME
    if folder.is_file():
        raise MicrocalcError(f"{folder} is a file; give a folder for the results")
    taken = [name for name in EXPORTED_FOLDERS + EXPORTED_TABLES if (folder / name).exists()]
    if taken and not path.exists():
        raise MicrocalcError(f"{folder} holds {taken[0]} but no {RECORD_NAME}; use another folder")
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / ".lock", blocking=False))
        except Timeout:
            raise MicrocalcError(f"another run is writing to {folder}; let it finish") from None
        stack.enter_context(explained(path))
        db = stack.enter_context(closing(sqlite3.connect(path)))
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            with db:
                db.executescript(f"BEGIN; {schema.SCHEMA}")
                db.execute("INSERT INTO run VALUES (?, NULL)", [schema.pack_run(run)])
        writer = Writer(path.parent, db)
        writer.check(run)
        # With a write-ahead log a transaction is cheap, and readers do not block it.
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        stack.callback(_end_log, db)
        with db:
            writer.adopt(run)
            yield writer


def _end_log(db: sqlite3.Connection) -> None:
    """Leave a single file, which opens on read-only storage too. A reader may prevent that."""
    with suppress(sqlite3.OperationalError):
        db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")


class Writer(Record):
    """A record that is open for writing. It reads like any other."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        super().__init__(folder, connection)
        self._secret = cache(partial(load_secret, folder, connection))

    def check(self, run: Run) -> None:
        """Refuse a run under which an image that is already analysed would come out otherwise."""
        old, differences = self.run, []
        if not self.count(status="analysed"):
            return
        if old.model_digest != run.model_digest:
            before, now = (f"{r.model_name} ({r.model_digest[:8]})" for r in (old, run))
            differences.append(f"the model was {before} and is now {now}")
        used = "SELECT 1 FROM images WHERE status = 'analysed' AND spacing_source = 'option'"
        if old.spacing_mm != run.spacing_mm and self._db.execute(used).fetchone():
            before, now = (str(r.spacing_mm or "not given") for r in (old, run))
            differences.append(f"--spacing-mm was {before} and is now {now}")
        if old.invert != run.invert:
            before, now = ("on" if r.invert else "off" for r in (old, run))
            differences.append(f"--invert was {before} and is now {now}")
        if differences:
            raise self.conflict("; ".join(differences))

    def conflict(self, difference: str) -> MicrocalcError:
        return MicrocalcError(
            f"{self.folder} holds results made in another way: {difference}. "
            "Repeat the earlier call, or choose another --out"
        )

    def adopt(self, run: Run) -> None:
        """Take on a run's settings, and a root that holds the earlier images as well as its own.

        This is committed with the first write, so that a run which `enrol` refuses leaves no trace.
        """
        old, db = self.run, self._db
        known = self._db.execute("SELECT id, path FROM images")
        paths = {key: os.fsdecode(path) for key, path in known}
        if run.root != old.root and not old.root.exists():
            moved = {key: str(run.root / Path(p).relative_to(old.root)) for key, p in paths.items()}
            stamps = self._db.execute("SELECT id, stamp FROM images WHERE stamp != ''").fetchall()
            # A file of the same name, size and age shows that the images have only moved.
            if any(stamp.split()[:2] == stamp_of(moved[key]).split()[:2] for key, stamp in stamps):
                old, paths = replace(old, root=run.root), moved
        root = Path(os.path.commonpath([old.root, run.root])) if paths else run.root
        version = old.version if self.count(status="analysed") else run.version
        if root != self.run.root:
            rows = ((name_of(path, root), os.fsencode(path), key) for key, path in paths.items())
            db.executemany("UPDATE images SET image = ?, path = ? WHERE id = ?", rows)
        self.run = replace(run, root=root, version=version)
        if replace(old, root=root, min_score=run.min_score) != self.run:
            db.execute("UPDATE images SET stamp = '' WHERE status = 'refused'")
        db.execute("UPDATE run SET settings = ?", [schema.pack_run(self.run)])

    def enrol(self, inputs: Mapping[str, Input]) -> dict[str, str]:
        """List every input, and give the stamps of those that are still to be analysed.

        Until its outcome is added an image stands as `failed`, so no reader takes it for clear.
        """
        query = "SELECT status, stamp, override_spacing_mm, patient FROM images WHERE image = ?"
        left = {}
        with self._db as db:
            for name, item in inputs.items():
                stamp, known = stamp_of(item.path), db.execute(query, [name]).fetchone()
                status, old_stamp, stored_mm, patient = known or ("", "", None, None)
                override_mm = schema.unpack_spacing(stored_mm)
                if status == "analysed" and override_mm and item.override_spacing_mm is None:
                    raise self.conflict(f"{name} had its spacing_mm from a table, and now has none")
                # A file that is out of reach today keeps its findings.
                same = stamp == old_stamp != "" or (not stamp and status == "analysed")
                if not same or override_mm != item.override_spacing_mm or status == "failed":
                    left[name] = stamp
                    if status != "failed":
                        self._put(schema.Packed(Outcome(item, "failed", PENDING)), "")
                elif item.patient and patient != (digest := self._digest("patient", item.patient)):
                    db.execute("UPDATE images SET patient = ? WHERE image = ?", [digest, name])
            if left and self.run.version != __version__:
                raise self.conflict(f"microcalc was {self.run.version} and is now {__version__}")
            if left and needs_secret(db):
                self._secret()  # If it is lost, the run is refused before anything has changed.
        return left

    def add(
        self, outcome: Outcome | schema.Packed, stamp: str = "", files: Files | None = None
    ) -> None:
        """Save one image in one transaction, in place of whatever was known about its file."""
        packed = schema.pack(outcome) if isinstance(outcome, Outcome) else outcome
        with self._db:
            self._put_files(self._put(packed, stamp), files or {})

    def add_files(self, image: str, files: Files) -> None:
        """Note an image's new overlay or DICOM results, which make its old ones out of date."""
        with self._db as db:
            (key,) = db.execute("SELECT id FROM images WHERE image = ?", [image]).fetchone()
            self._put_files(key, files)

    def shown(self, image: str, kind: str) -> str | None:
        """The note that came with an image's files of one kind; None if any of them is missing."""
        query = """SELECT shows, name FROM images JOIN files ON id = image_id
            WHERE image = ? AND files.kind = ?"""
        rows = self._db.execute(query, [image, kind]).fetchall()
        whole = all((self.folder / kind / name).exists() for _, name in rows if name)
        return rows[0][0] if rows and whole else None

    def has_files(self, kind: str) -> bool:
        """Whether a run made `overlays/` or `dicom/`, and it is still there."""
        made = self._db.execute("SELECT 1 FROM files WHERE kind = ?", [kind]).fetchone()
        return bool(made) and (self.folder / kind).is_dir()

    def sweep(self) -> None:
        """Delete the files that are out of date. A file that no run wrote is never touched."""
        stale = "SELECT kind, name FROM files GROUP BY kind, name HAVING count(image_id) = 0"
        for kind, name in self._db.execute(stale).fetchall():
            path = Path(os.path.normpath(self.folder / kind / name))
            # A record may come from anywhere, so its names are not trusted to stay in the folder.
            if kind in EXPORTED_FOLDERS and self.folder / kind in path.parents:
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    os.removedirs(path.parent)
        with self._db as db:
            db.execute("DELETE FROM files WHERE image_id IS NULL")

    def _put(self, packed: schema.Packed, stamp: str) -> int:
        outcome, score, arrays = packed
        source, about = outcome.input, outcome.acquisition
        path = str(source.path.absolute())
        row = (
            *(name_of(path, self.run.root), os.fsencode(path)),
            *(source.spacing_mm, schema.pack_spacing(source.override_spacing_mm), source.invert),
            *(outcome.status, outcome.reason.encode(errors="backslashreplace").decode()),
            *(about.kind, about.raw, about.side, about.view, about.vendor, about.spacing_source),
            *(outcome.shape or (None, None)),
            *(outcome.spacing or (None, None)),
            outcome.pixel_hash,
            self._digest("patient", source.patient or about.patient_id),
            self._digest("exam", about.study_uid),
            *(score, stamp),
        )
        db = self._db
        (old,) = db.execute("SELECT id FROM images WHERE path = ?", row[1:2]).fetchone() or [None]
        key = db.execute(f"REPLACE INTO images VALUES (?{', ?' * len(row)})", (old, *row)).lastrowid
        assert key is not None
        db.execute("DELETE FROM findings WHERE id = ?", [key])
        db.execute("UPDATE files SET image_id = NULL WHERE image_id = ?", [key])
        if arrays:
            db.execute("INSERT INTO findings VALUES (?, ?, ?, ?, ?)", (key, *arrays))
        return key

    def _put_files(self, key: int, files: Files) -> None:
        for kind, (shows, names) in files.items():
            outdate = "UPDATE files SET image_id = NULL WHERE image_id = ? AND kind = ?"
            self._db.execute(outdate, [key, kind])
            # An empty name records that there was nothing to write.
            rows = ((key, kind, shows, name) for name in names or [""])
            self._db.executemany("INSERT INTO files VALUES (?, ?, ?, ?)", rows)

    def _digest(self, kind: str, identifier: str) -> bytes | None:
        if not identifier:
            return None
        text = f"{kind} {identifier}".encode(errors="backslashreplace")
        return hashlib.blake2b(text, digest_size=16, key=self._secret()).digest()


def stamp_of(path: Path | str) -> str:
    """Changes with the file, even if a copy keeps its date. Empty if it is out of reach."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
