"""The ledger of exported files: which exist, for which image, and what each shows.

A file is written in the staging folder, then entered here, and only then moved to its place. So
wherever a run stops, it leaves no export that the ledger does not know, and none that is half made.
"""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from microcalc import layout
from microcalc.errors import MicrocalcError

Notes = Mapping[str, str]
"""For some kinds of file in `layout.FOLDER_OF`, what an image's files of that kind show."""

NOT_APPLICABLE = "not applicable"
"""The note for a kind of file that an image cannot have at any threshold."""

Issued = tuple[str, str]
"""The series and instance UID of a report on a study."""


class Written(NamedTuple):
    """One image's files of one kind, and a note of what they show.

    A report on a study also has all that were `issued` on it, itself last.
    """

    shows: str
    names: Sequence[str]
    issued: Sequence[Issued] = ()


class Staged(NamedTuple):
    """An image's new files by kind. Those of a kind wait in `folder / kind`."""

    folder: Path
    files: Mapping[str, Written]


class Files:
    """A row without an image is withdrawn, and `sweep` deletes its file."""

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db, self._folder = db, folder

    def keep_only(self, wanted: Iterable[tuple[str, Notes]]) -> dict[str, Notes]:
        """Delete each image's files that are not as wanted, and return what the images lack."""
        query = """SELECT id, files.kind, shows, name FROM images JOIN files ON id = image_id
            WHERE image = ?"""
        withdraw = "UPDATE files SET image_id = NULL WHERE image_id = :id AND kind = :kind"
        lacking: dict[str, Notes] = {}
        with self._db as db:
            for image, notes in wanted:
                rows = db.execute(query, [image]).fetchall()
                wrong = [dict(row) for row in rows if not self._holds(row, notes)]
                for row in wrong:
                    db.execute(withdraw, row)
                right = {row["kind"] for row in rows} - {row["kind"] for row in wrong}
                if notes.keys() - right:
                    lacking[image] = {kind: notes[kind] for kind in notes if kind not in right}
        self.sweep()
        return lacking

    @contextmanager
    def taking(self, staged: Staged | None) -> Iterator[None]:
        """A transaction after which the folder is made to agree with the ledger."""
        with self._db:
            yield
        self.sweep()
        if staged:
            for kind, written in staged.files.items():
                for name in written.names:
                    place = self._folder / layout.FOLDER_OF[kind] / name
                    place.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(staged.folder / kind / name, place)
            shutil.rmtree(staged.folder, ignore_errors=True)

    def enter(self, image_id: int, staged: Staged | None) -> None:
        insert = """INSERT INTO files SELECT id, ?, ?, ?, iif(?, study, NULL)
            FROM images WHERE id = ?"""
        note = "REPLACE INTO reports SELECT study, ? FROM images WHERE id = ?"
        for kind, (shows, names, issued) in staged.files.items() if staged else ():
            # An empty name records that there was nothing to write.
            rows = ((kind, shows, name, kind == layout.STUDY, image_id) for name in names or [""])
            self._db.executemany(insert, rows)
            if issued:
                self._db.execute(note, [json.dumps(issued), image_id])

    def issued_on(self, study: bytes | None) -> list[Issued]:
        """Every report that was ever written on a study, since it may have been sent somewhere."""
        rows = self._db.execute("SELECT issued FROM reports WHERE study = ?", [study])
        return [(series, instance) for (text,) in rows for series, instance in json.loads(text)]

    def check_coco(self) -> None:
        """Refuse to take the place of a user's own annotations, which often have this name."""
        ours = self._db.execute("SELECT 1 FROM files WHERE kind = ?", [layout.COCO]).fetchone()
        if not ours and (path := self._folder / layout.COCO).exists():
            raise MicrocalcError(f"--masks would replace {path}, which is no export; move it away")

    def enter_coco(self) -> None:
        """It shows the whole record, so it lasts only until the next change."""
        with self._db as db:
            db.execute("INSERT INTO files (kind, shows, name) VALUES (?, '', ?)", [layout.COCO] * 2)

    def withdraw(self, image_id: int, study: bytes | None) -> None:
        """Withdraw an image's files, and the report on its study."""
        statement = "UPDATE files SET image_id = NULL WHERE image_id = ? OR study = ?"
        self._db.execute(statement, [image_id, study])

    def any_in(self, folder: str) -> bool:
        kinds = self._db.execute("SELECT DISTINCT kind FROM files WHERE name != ''")
        return any(layout.FOLDER_OF.get(kind) == folder for (kind,) in kinds)

    def sweep(self) -> None:
        """Delete the files that are withdrawn. A file that no run wrote is never touched."""
        # Two copies of a DICOM image share their results.
        query = """SELECT kind, name FROM files
            WHERE name IN (SELECT name FROM files WHERE image_id IS NULL AND name != '')
            GROUP BY name, kind HAVING count(image_id) = 0"""
        if self._db.execute("SELECT 1 FROM files WHERE image_id IS NULL").fetchone():
            for kind, name in self._db.execute(query).fetchall():
                self._delete(kind, name)
            with self._db as db:
                db.execute("DELETE FROM files WHERE image_id IS NULL")

    def _holds(self, row: sqlite3.Row, notes: Notes) -> bool:
        kind, name = row["kind"], row["name"]
        if kind not in notes or row["shows"] not in (notes[kind], NOT_APPLICABLE):
            return False
        return not name or (self._folder / layout.FOLDER_OF[kind] / name).exists()

    def _delete(self, kind: str, name: str) -> None:
        if kind == layout.COCO:
            (self._folder / layout.COCO).unlink(missing_ok=True)
        elif kind in layout.FOLDER_OF:
            folder = self._folder / layout.FOLDER_OF[kind]
            path = Path(os.path.normpath(folder / name))
            # A record may come from anywhere, so its names are not trusted to stay in the folder.
            if folder in path.parents:
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    for parent in path.parents[: path.parents.index(folder)]:
                        parent.rmdir()
