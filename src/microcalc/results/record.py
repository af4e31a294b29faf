"""The SQLite file that holds every proposal of a run. One process writes it; any may read."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from microcalc.errors import MicrocalcError
from microcalc.geometry import Spacing
from microcalc.records import Acquisition, Cluster, Findings, Status
from microcalc.results import schema
from microcalc.results.entries import Entry, Mark, Run
from microcalc.results.inputs import RECORD_NAME, Input

if TYPE_CHECKING:
    from microcalc.results.writer import Writer

_ORDERS = {"name": "image", "score": "score DESC NULLS FIRST, image"}
_FILTER = """(:status IS NULL OR status = :status) AND instr(lower(image), lower(:text))
    AND (:at_least IS NULL OR score >= :at_least)"""


class Record:
    """`Record.open(folder)` reads a results folder, even during a run; `Record.create` writes one.

    Both work in a `with` statement. A `min_score` left out means that of the latest export.
    """

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder, self._db = folder, connection
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > schema.FORMAT_VERSION:
            raise MicrocalcError(f"{folder} was made by a newer microcalc; upgrade to open it")
        self.run = schema.unpack_run(*connection.execute("SELECT settings FROM run").fetchone())
        self._numbered: tuple[Any, dict[bytes, str]] = None, {}

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        path = Path(folder).absolute() / RECORD_NAME
        if not path.is_file():
            raise MicrocalcError(f"{folder} is not a results folder: it has no {RECORD_NAME}")
        with explained(path):
            uri = f"{path.as_uri()}?mode=ro"
            return cls(path.parent, sqlite3.connect(uri, uri=True, check_same_thread=False))

    @staticmethod
    def create(folder: Path | str, run: Run) -> AbstractContextManager["Writer"]:
        """Start a record, or go on with one that the same model and settings made."""
        from microcalc.results.writer import writing

        return writing(Path(folder), run)

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def entries(
        self,
        *,
        order: Literal["name", "score"] = "name",
        status: Status | None = None,
        text: str = "",
        at_least: float | None = None,
        offset: int = 0,
        limit: int = -1,
        min_score: float | None = None,
    ) -> Iterator[Entry]:
        """The images, or a page of those with a `status`, `text` in their name, or a score.

        By score, the images that were not analysed come first, and then the highest scores.
        """
        by = _ORDERS[order]
        page = f"SELECT id FROM images WHERE {_FILTER} ORDER BY {by} LIMIT :limit OFFSET :offset"
        values = {"status": status, "text": text, "at_least": at_least}
        values |= {"offset": offset, "limit": limit}
        return self._select(f"id IN ({page}) ORDER BY {by}", min_score, values)

    def count(
        self, *, status: Status | None = None, text: str = "", at_least: float | None = None
    ) -> int:
        """How many images `entries` gives with these filters."""
        values = {"status": status, "text": text, "at_least": at_least}
        query = f"SELECT count(*) FROM images WHERE {_FILTER}"
        return int(self._db.execute(query, values).fetchone()[0])

    def entry(self, image: str, min_score: float | None = None) -> Entry:
        """Raises KeyError if the run has no such image."""
        for entry in self._select("image = :image", min_score, {"image": image}):
            return entry
        raise KeyError(image)

    def findings(self, image: str, min_score: float | None = None) -> Findings | None:
        """Every proposal in one image, or None if it was not analysed."""
        query = "SELECT findings.* FROM images JOIN findings USING (id) WHERE image = ?"
        if not (row := self._db.execute(query, [image]).fetchone()):
            return None
        proposals = tuple(cluster for _, cluster in schema.unpack(row[1:]))
        return Findings(proposals, self._threshold(min_score))

    def marks(self) -> list[Mark]:
        """Every proposal of the run whatever its score, sorted by image and best first."""
        query = (
            "SELECT image, scores, proposals FROM images JOIN findings USING (id) ORDER BY image"
        )
        marks: list[Mark] = []
        for image, scores, proposals in self._db.execute(query):
            x_px, y_px = schema.doubles(proposals, 6).T[:2].tolist()
            marks += map(Mark, repeat(image), count(1), x_px, y_px, schema.doubles(scores).tolist())
        return marks

    def clusters(self, min_score: float | None = None) -> Iterator[tuple[str, int, Cluster]]:
        """Each image's name with each of its clusters and its number, in the order of `marks`."""
        query = """SELECT image, findings.* FROM images JOIN findings USING (id)
            WHERE score >= ? ORDER BY image"""
        min_score = self._threshold(min_score)
        for image, _, *arrays in self._db.execute(query, [min_score]):
            for number, cluster in schema.unpack(arrays, min_score):
                yield image, number, cluster

    def _threshold(self, min_score: float | None) -> float:
        return self.run.min_score if min_score is None else min_score

    def _select(
        self, where: str, min_score: float | None, values: dict[str, Any]
    ) -> Iterator[Entry]:
        min_score = self._threshold(min_score)
        reaching = "SELECT scores FROM findings WHERE id = images.id AND score >= :min_score"
        query = f"SELECT *, ({reaching}) FROM images WHERE {where}"
        rows = self._db.execute(query, values | {"min_score": min_score})
        keys = self._keys()
        for _, image, path, given_mm, stored_mm, invert, status, reason, *rest in rows:
            kind, raw, side, view, vendor, spacing_source, height, width, y_mm, x_mm = rest[:10]
            pixel_hash, patient, exam, score, _, scores = rest[10:]
            override_mm = schema.unpack_spacing(stored_mm)
            clusters = int((schema.doubles(scores) >= min_score).sum()) if scores else 0
            yield Entry(
                image,
                Input(Path(os.fsdecode(path)), given_mm, override_mm, bool(invert)),
                status,
                reason,
                Acquisition(kind, bool(raw), side, view, vendor, spacing_source),
                None if height is None else (height, width),
                None if y_mm is None else Spacing(y_mm, x_mm),
                pixel_hash,
                keys.get(patient, ""),
                keys.get(exam, ""),
                score,
                clusters if status == "analysed" else None,
            )

    def _keys(self) -> dict[bytes, str]:
        """Patients and exams, numbered as they appear among the sorted images.

        So a key says nothing about the identifier, and equal inputs get equal keys in any run.
        """
        state = self._db.execute("PRAGMA data_version").fetchone(), self._db.total_changes
        if self._numbered[0] != state:
            keys: dict[bytes, str] = {}
            for column, letter in ("patient", "P"), ("exam", "X"):
                rows = self._db.execute(
                    f"SELECT {column} FROM images WHERE {column} IS NOT NULL"
                    f" GROUP BY {column} ORDER BY min(image)"
                )
                keys |= {digest: f"{letter}{n:05}" for n, (digest,) in enumerate(rows, 1)}
            self._numbered = state, keys
        return self._numbered[1]


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """SQLite's errors, such as a full disk or a damaged file, name no file."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise MicrocalcError(f"cannot use {path}: {error}") from error
