"""The keys that stand for patients and exams, such as P00001 and X00001.

The record holds only a digest of each identifier. Patient IDs are few enough to guess, so the
digests are made under a secret, which lies beside the record and never in it.
"""

import hashlib
import os
import sqlite3
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from microcalc.errors import MicrocalcError
from microcalc.results.store.caching import UntilChanged

SECRET_NAME = ".secret"
_LETTERS = {"patient": "P", "exam": "X"}


class Keys:
    """Keys are numbered in the order of the images' names, after those already given out.

    So a key says nothing about its identifier, and does not depend on which worker was quickest.
    """

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db, self._folder = db, folder
        self.shown = UntilChanged(db, self._before_pending)
        """Each digest's key. Those first met after a pending image have none yet."""

    def digest(self, kind: str, identifier: str | None) -> bytes | None:
        if not identifier:
            return None
        text = f"{kind} {identifier}".encode(errors="backslashreplace")
        return hashlib.blake2b(text, digest_size=16, key=self._secret).digest()

    def check_secret(self) -> None:
        """Refuse to take more images if their patients could not be told from those here."""
        if self._in_use():
            _ = self._secret

    def save_shown(self) -> None:
        """Fix the keys that a reader may have seen, before other images join."""
        self._db.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?)", self.shown().items())

    def save_all(self) -> None:
        """Give every patient and exam its key for good, whatever is still pending."""
        with self._db as db:
            db.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?)", self._numbered().items())

    def _before_pending(self) -> dict[bytes, str]:
        pending = self._db.execute("SELECT min(image) FROM images WHERE status = 'pending'")
        return self._numbered(before=pending.fetchone()[0])

    def _numbered(self, before: str | None = None) -> dict[bytes, str]:
        keys: dict[bytes, str] = dict(self._db.execute("SELECT digest, key FROM keys").fetchall())
        for kind, letter in _LETTERS.items():
            given = sum(key.startswith(letter) for key in keys.values())
            query = f"""SELECT {kind} FROM images
                WHERE {kind} NOT NULL AND (:before IS NULL OR image < :before)
                GROUP BY {kind} ORDER BY min(image)"""
            new = [
                each for (each,) in self._db.execute(query, {"before": before}) if each not in keys
            ]
            keys |= {digest: f"{letter}{n:05}" for n, digest in enumerate(new, given + 1)}
        return keys

    @cached_property
    def _secret(self) -> bytes:
        """The record's own, or a new one if nothing depends on it yet."""
        path = self._folder / SECRET_NAME
        expected = self._db.execute("SELECT secret_hash FROM run").fetchone()["secret_hash"]
        with suppress(OSError):
            if hashlib.sha256(secret := path.read_bytes()).digest() == expected:
                return secret
        if self._in_use():
            raise MicrocalcError(
                f"{path} is missing, unreadable or another folder's, so new images cannot be "
                "matched to the patients and exams already there; restore it, or choose another "
                "--out"
            )
        secret = os.urandom(32)
        path.unlink(missing_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(secret)
            file.flush()
            os.fsync(file)
        self._db.execute("UPDATE run SET secret_hash = ?", [hashlib.sha256(secret).digest()])
        return secret

    def _in_use(self) -> bool:
        query = """SELECT 1 FROM keys
            UNION ALL SELECT 1 FROM images WHERE patient NOT NULL OR exam NOT NULL
                OR listed_exam NOT NULL"""
        return bool(self._db.execute(query).fetchone())
