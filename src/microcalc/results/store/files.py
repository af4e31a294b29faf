"""Which pictures and DICOM results a run has written, and whether they still hold."""

import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from microcalc import layout


class Written(NamedTuple):
    """One image's files of one kind, and a note of what they show."""

    shows: str = ""
    names: Sequence[str] = ()


class Files:
    """The kinds of file are those of `layout.FOLDER_OF`."""

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db, self._folder = db, folder

    def exist(self, kind: str) -> bool:
        """Whether a run made that folder, and it is still there."""
        made = self._db.execute("SELECT 1 FROM files WHERE kind = ?", [kind]).fetchone()
        return bool(made) and (self._folder / kind).is_dir()

    def shown(self, image: str, kind: str) -> str | None:
        """The note that came with an image's files; None if any of them is missing."""
        query = """SELECT shows, name FROM images JOIN files ON id = image_id
            WHERE image = ? AND files.kind = ?"""
        rows = self._db.execute(query, [image, kind]).fetchall()
        folder = self._folder / layout.FOLDER_OF[kind]
        whole = all((folder / row["name"]).exists() for row in rows if row["name"])
        return rows[0]["shows"] if rows and whole else None

    def note(self, image_id: int, files: Mapping[str, Written]) -> None:
        """An image's new files, which put its old ones of those kinds out of date."""
        for kind, (shows, names) in files.items():
            outdate = "UPDATE files SET image_id = NULL WHERE image_id = ? AND kind = ?"
            self._db.execute(outdate, [image_id, kind])
            # An empty name records that there was nothing to write.
            rows = ((image_id, kind, shows, name) for name in names or [""])
            self._db.executemany("INSERT INTO files VALUES (?, ?, ?, ?)", rows)

    def outdate(self, image_id: int) -> None:
        self._db.execute("UPDATE files SET image_id = NULL WHERE image_id = ?", [image_id])

    def outdate_kind(self, kind: str) -> None:
        with self._db as db:
            db.execute("UPDATE files SET image_id = NULL WHERE kind = ?", [kind])

    def sweep(self) -> None:
        """Delete the files that are out of date. A file that no run wrote is never touched."""
        stale = "SELECT kind, name FROM files GROUP BY kind, name HAVING count(image_id) = 0"
        for kind, name in self._db.execute(stale).fetchall():
            folder = self._folder / layout.FOLDER_OF.get(kind, "")
            path = Path(os.path.normpath(folder / name))
            # A record may come from anywhere, so its names are not trusted to stay in the folder.
            if kind in layout.FOLDER_OF and folder in path.parents:
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    os.removedirs(path.parent)
        with self._db as db:
            db.execute("DELETE FROM files WHERE image_id IS NULL")
