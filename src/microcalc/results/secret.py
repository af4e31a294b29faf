"""The secret under which a record keeps patients and exams apart.

Patient IDs are few enough to guess, so the secret lies beside the record and never in it.
"""

import hashlib
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from microcalc.errors import MicrocalcError

SECRET_NAME = ".secret"


def load_secret(folder: Path, db: sqlite3.Connection) -> bytes:
    """The record's own secret, or a new one if nothing depends on it yet."""
    path, (expected,) = folder / SECRET_NAME, db.execute("SELECT secret_hash FROM run").fetchone()
    with suppress(OSError):
        if hashlib.sha256(secret := path.read_bytes()).digest() == expected:
            return secret
    if needs_secret(db):
        raise MicrocalcError(
            f"{path} is missing, unreadable or another folder's, so new images cannot be matched "
            "to the patients and exams already there; restore it, or choose another --out"
        )
    secret = os.urandom(32)
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(secret)
        file.flush()
        os.fsync(file)
    db.execute("UPDATE run SET secret_hash = ?", [hashlib.sha256(secret).digest()])
    return secret


def needs_secret(db: sqlite3.Connection) -> bool:
    query = "SELECT 1 FROM images WHERE patient NOT NULL OR exam NOT NULL"
    return bool(db.execute(query).fetchone())
