"""Images that have moved. A missing file may only be offline, so it takes proof to move its row.

A file that was renamed is still the same file to its file system, and its row follows at once.
One that was copied shows by its pixels, and takes the old row's place when it has been read.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher
from pathlib import Path

from microcalc.datasets.names import name_of
from microcalc.results.store.entries import Stamp


def file_id_of(path: Path | bytes) -> str | None:
    """What stays the same when a file or its folder is renamed, if the file system tells."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}" if status.st_ino else None


class Moves:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._left_out: dict[str, list[bytes]] = defaultdict(list)
        self._pixel_hashes: dict[bytes, str] = {}

    def follow(self, inputs: Iterable[Path], root: Path) -> None:
        """Move the rows of renamed files to a call's `inputs`. A row that it names stays put."""
        new, by_file_id = dict.fromkeys(map(os.fsencode, inputs)), {}
        rows = self._db.execute("SELECT path, file_id, pixel_hash FROM images")
        for path, file_id, pixel_hash in rows:
            if path in new:
                del new[path]
                self._pixel_hashes[path] = pixel_hash
                continue
            if file_id:
                by_file_id[file_id] = path
            if pixel_hash:
                self._left_out[pixel_hash].append(path)
        for path in new if by_file_id else ():
            old = by_file_id.pop(file_id_of(path), None)
            if old and not Stamp.of(old):
                update = "UPDATE images SET image = ?, path = ? WHERE path = ?"
                self._db.execute(update, [name_of(os.fsdecode(path), root), path, old])

    def origin(self, path: bytes, pixel_hash: str) -> sqlite3.Row | None:
        """The row of a missing image with these pixels, if they are new at this path."""
        if self._pixel_hashes.get(path) == pixel_hash:
            return None
        # Of several copies, that whose path is most like this one.
        copies = self._left_out.get(pixel_hash, ())
        for old in sorted(copies, key=lambda old: -SequenceMatcher(None, old, path).ratio()):
            query = "SELECT * FROM images WHERE path = ?"
            row: sqlite3.Row | None = self._db.execute(query, [old]).fetchone()
            if row and not Stamp.of(old):
                return row
        return None
