"""Images that have moved. A missing file may only be offline, so it takes proof to move its row.

A file that was renamed is still the same file to its file system, and its row follows at once.
One that was copied shows by its pixels or, if it had none, by its bytes. It takes the old row's
place when it has been read.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from operator import eq
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from microcalc.datasets.names import name_of
from microcalc.results.store.entries import Stamp

_SAMPLE_BYTES = 2**16


def file_id_of(path: Path | bytes) -> str | None:
    """What stays the same when a file or its folder is renamed, if the file system tells."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}" if status.st_ino else None


def sample_hash_of(path: Path, stamp: Stamp | None) -> str | None:
    """A hash of a file's size, start and middle. The whole may be a gigabyte of tomosynthesis."""
    if stamp and stamp.size:
        with suppress(OSError), path.open("rb") as file:
            start = file.read(_SAMPLE_BYTES)
            file.seek(stamp.size // 2)
            return xxh3_128_hexdigest(b"%d %b%b" % (stamp.size, start, file.read(_SAMPLE_BYTES)))
    return None


class Moves:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        # By the hash of their content: the rows that a call leaves out, and the missing ones.
        self._left_out: dict[str, list[bytes]] = defaultdict(list)
        self._missing: dict[str, list[bytes]] = {}
        self._earlier_hashes: dict[bytes, str] = {}

    def follow(self, inputs: Iterable[Path], root: Path) -> None:
        """Move the rows of renamed files to a call's `inputs`. A row that it names stays put."""
        new, by_file_id = dict.fromkeys(map(os.fsencode, inputs)), {}
        query = "SELECT path, file_id, ifnull(nullif(pixel_hash, ''), sample_hash) FROM images"
        for path, file_id, content in self._db.execute(query):
            if path in new:
                del new[path]
                self._earlier_hashes[path] = content
                continue
            if file_id:
                by_file_id[file_id] = path
            if content:
                self._left_out[content].append(path)
        for path in new if by_file_id else ():
            old = by_file_id.pop(file_id_of(path), None)
            if old and not Stamp.of(old):
                update = "UPDATE images SET image = ?, path = ? WHERE path = ?"
                self._db.execute(update, [name_of(os.fsdecode(path), root), path, old])

    def origin(self, path: bytes, *hashes: str | None) -> sqlite3.Row | None:
        """The row of a missing image with one of these hashes, if they are new at this path."""
        for content in filter(None, hashes):
            if content == self._earlier_hashes.get(path):
                break
            if rows := self._left_out.pop(content, None):
                self._missing[content] = [old for old in rows if not Stamp.of(old)]
            copies = self._missing.get(content, [])
            while copies:
                # Of several copies, that whose path is most like this one.
                copies.remove(old := max(copies, key=partial(_likeness, path)))
                query = "SELECT * FROM images WHERE path = ?"
                row: sqlite3.Row | None = self._db.execute(query, [old]).fetchone()
                if row:
                    return row
        return None


def _likeness(one: bytes, other: bytes) -> int:
    """How many parts of two paths agree, from the file's name upwards."""
    return sum(map(eq, *(reversed(path.split(os.sep.encode())) for path in (one, other))))
