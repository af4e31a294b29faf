"""Reading images and findings from a record, and adding them to it."""

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, repeat
from pathlib import Path
from typing import Literal, Self

from microcalc.datasets import Input
from microcalc.datasets.names import name_of
from microcalc.records import Calcification, Cluster, Findings, Other, Status
from microcalc.results.store import continuing, database, grouping, packing, schema
from microcalc.results.store.caching import UntilChanged
from microcalc.results.store.entries import Entry, Mark, Outcome, Run
from microcalc.results.store.files import Files, Staged
from microcalc.results.store.keys import Keys
from microcalc.results.store.moves import Moves, file_id_of

_ORDERS = {"name": "image", "score": "score DESC NULLS FIRST, image"}
_FILTER = """(:status IS NULL OR status = :status) AND instr(lower(image), lower(:text))
    AND (:at_least IS NULL OR score >= :at_least)"""
_ANALYSED = "images JOIN findings USING (id)"
_NOT_DONE = "not done yet; if the run was stopped or crashed, the same command goes on with it"


class Record:
    """The record of a run: every image, and every proposal whatever its score.

    `Record.open` reads a results folder, even during a run, and `Record.create` writes one.
    Both work in a `with` statement. A `min_score` left out means that of the latest export.

    Attributes:
        folder: The results folder.
        run: What all its images share.

    Example:
        with Record.open("results") as record:
            best = next(record.entries(order="score", status="analysed"))
            findings = record.findings(best.image)
    """

    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.folder, self._db = folder, db
        self.run, self.keys, self.files = schema.read_run(db), Keys(db, folder), Files(db, folder)
        self.moves = Moves(db)
        self.all_entries = UntilChanged(db, lambda: tuple(self.entries()))
        """Every image by name, kept in memory: 50,000 take a second to read."""

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        """Open the record in a results `folder` of any version, without changing anything."""
        with database.explained(Path(folder)):
            return cls(Path(folder).absolute(), database.for_reading(Path(folder)))

    @classmethod
    @contextmanager
    def create(cls, folder: Path | str, run: Run) -> Iterator[Self]:
        """Start the record of a `run` in `folder`, or go on with one made in the same way."""
        folder = Path(folder).resolve()
        with database.explained(folder), database.for_writing(folder, run) as db:
            run = continuing.agreed(db, folder, run)
            with database.changing(db, folder):
                Keys(db, folder).save_shown()
                continuing.adopt(db, folder, run)
                yield cls(folder, db)

    def close(self) -> None:
        """Close a record that was opened outside a `with` statement."""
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
        """The images of the run, or some of them.

        Args:
            order: By name, or by score: first those not analysed, and then from the highest.
            status: Only those with this status.
            text: Only those with this text in their name, in upper or lower case.
            at_least: Only those whose best score reaches this.
            offset: How many to pass over.
            limit: The most to give; -1 for all.
            min_score: The score from which their `clusters` are counted.
        """
        page = f"{_FILTER} ORDER BY {_ORDERS[order]} LIMIT :limit OFFSET :offset"
        values = {"status": status, "text": text, "at_least": at_least}
        return self._select(page, min_score, values | {"offset": offset, "limit": limit})

    def count(
        self, *, status: Status | None = None, text: str = "", at_least: float | None = None
    ) -> int:
        """How many images `entries` gives with these filters."""
        values = {"status": status, "text": text, "at_least": at_least}
        query = f"SELECT count(*) FROM images WHERE {_FILTER}"
        return int(self._db.execute(query, values).fetchone()[0])

    def entry(self, image: str, min_score: float | None = None) -> Entry:
        """The entry of the `image` with this name. Raises KeyError if the run has none."""
        for entry in self._select("image = :image", min_score, {"image": image}):
            return entry
        raise KeyError(image)

    def findings(self, image: str, min_score: float | None = None) -> Findings | None:
        """Every proposal and other finding in one image, or None if it was not analysed."""
        query = f"SELECT marks, rest, proposals FROM {_ANALYSED} WHERE image = ?"
        if not (row := self._db.execute(query, [image]).fetchone()):
            return None
        return replace(packing.unpack(**row), min_score=self._threshold(min_score))

    def marks(self) -> list[Mark]:
        """Every proposal of the run whatever its score, sorted by image and best first."""
        marks: list[Mark] = []
        for row in self._db.execute(f"SELECT image, marks FROM {_ANALYSED} ORDER BY image"):
            x_px, y_px, scores = packing.unpack_marks(row["marks"]).T.tolist()
            marks += map(Mark, repeat(row["image"]), count(1), x_px, y_px, scores)
        return marks

    def clusters(self, min_score: float | None = None) -> Iterator[tuple[str, int, Cluster]]:
        """Each image's name with each of its clusters and its number, in the order of `marks`."""
        query = f"SELECT image, marks, proposals FROM {_ANALYSED} WHERE score >= ? ORDER BY image"
        min_score = self._threshold(min_score)
        for image, marks, proposals in self._db.execute(query, [min_score]):
            for number, cluster in packing.unpack_proposals(marks, proposals, min_score):
                yield image, number, cluster

    def calcifications(self) -> Iterator[tuple[str, int | None, Calcification]]:
        """Each image's name with each of its calcifications and its cluster's number, if any."""
        if not self.run.all_calcifications:  # Then the weak proposals need not be read.
            for image, number, cluster in self.clusters():
                yield from ((image, number, each) for each in cluster.calcifications)
            return
        for entry in self.all_entries():
            if findings := self.findings(entry.image):
                yield from ((entry.image, *each) for each in findings.by_cluster())

    def others(self) -> Iterator[tuple[str, int, Other]]:
        """Each image's name with each of its other findings and its number."""
        for image, rest in self._db.execute(f"SELECT image, rest FROM {_ANALYSED} ORDER BY image"):
            for number, other in enumerate(packing.unpack_rest(rest).others, 1):
                yield image, number, other

    def arteries(self) -> Iterator[tuple[str, tuple[float, float]]]:
        """Each image's name with the length and calcified area of its arteries, if measured."""
        for image, rest in self._db.execute(f"SELECT image, rest FROM {_ANALYSED}"):
            if (findings := packing.unpack_rest(rest)).shape:
                yield image, (findings.artery_length_mm, findings.artery_area_mm2)

    def add(self, outcome: Outcome) -> None:
        """Save one image, in place of whatever was known about its file."""
        values = schema.values_of(outcome)
        if values["findings"]:
            packing.unpack(**values["findings"])  # Raises now for a value of the wrong type.
        self.save(values, None, {})

    def save(
        self, values: schema.Values, staged: Staged | None, attributes: Mapping[str, str]
    ) -> None:
        """`add` for an outcome that a worker has packed, with its files, in one transaction."""
        with self.files.taking(staged):
            self.files.enter(self._put(values | {"attributes": schema.to_json(attributes)}), staged)

    def amend(self, image: str, staged: Staged | None, attributes: Mapping[str, str]) -> None:
        """Save the new files and kept attributes of an image whose findings stay as they are."""
        db = self._db
        with self.files.taking(staged):
            query = "SELECT id, attributes FROM images WHERE image = ?"
            image_id, earlier = db.execute(query, [image]).fetchone()
            self.files.enter(image_id, staged)
            if attributes:
                update = "UPDATE images SET attributes = ? WHERE id = ?"
                db.execute(
                    update, [schema.to_json({**schema.kept_of(earlier), **attributes}), image_id]
                )

    def enrol(self, pending: Collection[Input], relisted: Iterable[Input]) -> None:
        """List the inputs that await analysis, and save what tables now say about the others."""
        said = {name: f":{name}" for name in ("listed_as", "cells")}
        said |= {name: f"ifnull(:{name}, {name})" for name in schema.LISTED}
        modifier = "listed_view_modifier"  # A view that is said anew comes with its own, or none.
        said[modifier] = f"iif(:listed_view IS NULL, {said[modifier]}, :{modifier})"
        old, new = (f"({', '.join(names)})" for names in (said, said.values()))
        update = f"UPDATE images SET {old} = {new} WHERE path = :path AND {old} IS NOT {new}"
        with self._db as db:
            if pending:
                self.keys.check_secret()
            for item in pending:
                self._put(schema.values_of(Outcome(item, "pending", _NOT_DONE)))
            for listing in map(schema.listing_of, relisted):
                db.execute(update, self._digested(listing))
            grouping.settle(db)

    def settle(self) -> None:
        """Once the images are in, give each its patient and exam, and those their keys for good."""
        with self._db as db:
            grouping.settle(db)
        self.keys.save_all()

    def _digested(self, values: schema.Values) -> schema.Values:
        kinds = schema.IDENTIFIERS
        return values | {c: self.keys.digest(kinds[c], values[c]) for c in kinds if c in values}

    def _threshold(self, min_score: float | None) -> float:
        return self.run.min_score if min_score is None else min_score

    def _select(
        self, where: str, min_score: float | None, values: schema.Values
    ) -> Iterator[Entry]:
        min_score, keys = self._threshold(min_score), self.keys.shown()
        reaching = "SELECT marks FROM findings WHERE id = images.id AND score >= :min_score"
        query = f"SELECT *, ({reaching}) AS marks FROM images WHERE {where}"
        for row in self._db.execute(query, values | {"min_score": min_score}):
            scores = packing.unpack_marks(row["marks"])[:, 2].tolist() if row["marks"] else ()
            yield schema.entry_of(row, keys, clusters=sum(score >= min_score for score in scores))

    def _put(self, values: schema.Values) -> int:
        db, path = self._db, values["path"]
        old = db.execute("SELECT * FROM images WHERE path = ?", [path]).fetchone()
        moved = self.moves.origin(path, values["pixel_hash"], values.get("sample_hash"))
        earlier = [row for row in (old, moved) if row]
        values = self._digested(values)
        for row in earlier:
            # What a table said holds even when the image is analysed again without that table.
            held = schema.LISTED.keys() - (
                ["listed_view_modifier"] if values["listed_view"] else []
            )
            values |= {column: values[column] or row[column] for column in held}
            self.files.withdraw(row["id"], row["study"])
            db.execute("DELETE FROM findings WHERE id = ?", [row["id"]])
            db.execute("DELETE FROM images WHERE id = ?", [row["id"]])
        values = (schema.inheriting(values, moved) if moved else values) | {
            "id": old and old["id"],
            "image": name_of(os.fsdecode(path), self.run.root),
            "file_id": file_id_of(path) or (old and old["file_id"]),
            **grouping.group_of(values)._asdict(),
        }
        findings = values.pop("findings")
        image_id = self._insert("images", values)
        if findings:
            self._insert("findings", findings | {"id": image_id})
        self.files.withdraw(image_id, values["study"])  # The report on its study lacks it.
        return image_id

    def _insert(self, table: str, values: schema.Values) -> int:
        statement = (
            f"INSERT INTO {table} ({', '.join(values)}) VALUES (?{', ?' * (len(values) - 1)})"
        )
        row_id = self._db.execute(statement, tuple(values.values())).lastrowid
        assert row_id is not None
        return row_id
