"""Keeping what is slow to read from a record."""

import sqlite3
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class UntilChanged(Generic[T]):
    """Calls `read` again only once this process or another has written to the record."""

    def __init__(self, db: sqlite3.Connection, read: Callable[[], T]) -> None:
        self._db, self._read = db, read
        self._latest: dict[object, T] = {}

    def __call__(self) -> T:
        state = self._db.execute("PRAGMA data_version").fetchone()[0], self._db.total_changes
        if state not in self._latest:
            self._latest.clear()  # First, or two copies would be in memory.
            self._latest[state] = self._read()
        return self._latest[state]
