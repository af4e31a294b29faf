"""Export: the CSV tables. They depend on the record alone, and are sorted by image."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from microcalc import columns, layout
from microcalc.columns import (
    FINE_MEASURE,
    INTEGER,
    INTEGER_OR_EMPTY,
    MEASURE,
    NUMBER,
    TEXT,
    Column,
    Columns,
    Row,
)
from microcalc.datasets.tables import column_name, write_table
from microcalc.errors import MicrocalcError
from microcalc.results.exams import Exam, assess, group_exams, split_sides, total
from microcalc.results.store import Entry, Record

IMAGE: Columns = {
    "image": TEXT,
    "status": TEXT,
    "reason": TEXT,
    "spacing_mm": Column("float64", decimals=6),
    "spacing_y_mm": Column("float64", decimals=6),
    "spacing_source": TEXT,
    "width_px": INTEGER_OR_EMPTY,
    "height_px": INTEGER_OR_EMPTY,
    "kind": TEXT,
    "raw": Column("bool"),
    "side": TEXT,
    "view": TEXT,
    "patient": TEXT,
    "exam": TEXT,
    "pixel_hash": TEXT,
    "clusters": INTEGER_OR_EMPTY,
    "score": NUMBER,
    "view_modifier": TEXT,
    "input": TEXT,
    "artery_length_mm": MEASURE,
    "artery_area_mm2": MEASURE,
}
_ANSWER: Columns = {
    "status": TEXT,
    "score": NUMBER,
    "views": INTEGER,
    "unanalysed": INTEGER,
    "clusters": INTEGER_OR_EMPTY,
    "marked_views": TEXT,
    "best_image": TEXT,
    "best_cluster": INTEGER_OR_EMPTY,
}
_TOTALS: Columns = {
    "calcifications": INTEGER_OR_EMPTY,
    "calcified_mm2": FINE_MEASURE,
    "artery_length_mm": MEASURE,
    "artery_area_mm2": MEASURE,
}
EXAM: Columns = {"exam": TEXT, "patient": TEXT, **_ANSWER, **_TOTALS}
BREAST: Columns = {"exam": TEXT, "patient": TEXT, "side": TEXT, **_ANSWER, **_TOTALS}


def kept_heading(name: str) -> str:
    """A kept column's heading: its name, or `input_patient` for one that the results use too."""
    return f"input_{name}" if column_name(name) in {*IMAGE, *EXAM} else name


class Table(NamedTuple):
    columns: Columns
    rows: Iterator[Row]


class Tables:
    """A record's tables, at its `min_score` and with its kept columns."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.entries = record.all_entries()
        # Regions say nothing of the rest of an exam, which must not pass for clear.
        self._groups = [] if record.run.regions else group_exams(self.entries)
        self.exams = [assess(*exam) for exam in self._groups]

    def __getitem__(self, name: str) -> Table:
        """A table by the name of its file, without `.csv`."""
        kept = dict.fromkeys(map(kept_heading, self._record.run.keep), TEXT)
        owner = INTEGER_OR_EMPTY if self._record.run.all_calcifications else INTEGER
        heads, rows = {
            "images": ({**IMAGE, **kept}, self._images),
            "clusters": ({"image": TEXT, "cluster": INTEGER, **columns.CLUSTER}, self._clusters),
            "calcifications": (
                {
                    "image": TEXT,
                    "cluster": owner,
                    **columns.CALCIFICATION,
                    "label": INTEGER_OR_EMPTY,
                },
                self._calcifications,
            ),
            "others": ({"image": TEXT, "other": INTEGER, **columns.OTHER}, self._others),
            "exams": ({**EXAM, **kept}, self._exams),
            "breasts": ({**BREAST, **kept}, self._breasts),
        }[name]
        return Table(heads, columns.rounded(rows(), heads))

    def _images(self) -> Iterator[Row]:
        for entry in self.entries:
            cells: dict[str, object] = {
                name: own.get(entry.image) for name, own in self._amounts.items()
            }
            cells |= _image_cells(entry)
            # A file that tables spell in two ways gets a row for each, or a join would lose one.
            for spelling in entry.input.listed_as or [""]:
                cells["input"] = spelling
                yield [cells[name] for name in IMAGE] + [*map(entry.kept, self._record.run.keep)]

    def _clusters(self) -> Iterator[Row]:
        for image, number, cluster in self._record.clusters():
            yield image, number, *columns.row_of(cluster, columns.CLUSTER)

    def _calcifications(self) -> Iterator[Row]:
        for image, own in groupby(self._record.calcifications(), itemgetter(0)):
            for label, (_, number, calcification) in enumerate(own, 1):
                cells = columns.row_of(calcification, columns.CALCIFICATION)
                yield image, number, *cells, label if calcification.outline else None

    def _others(self) -> Iterator[Row]:
        for image, number, other in self._record.others():
            yield image, number, *columns.row_of(other, columns.OTHER)

    def _exams(self) -> Iterator[Row]:
        for exam, (images, _) in zip(self.exams, self._groups, strict=True):
            yield self._answer(exam, images, EXAM)

    def _breasts(self) -> Iterator[Row]:
        for exam in self._groups:
            for side, (images, missing) in split_sides(*exam).items():
                yield self._answer(assess(images, missing, side), images, BREAST)

    def _answer(self, answer: Exam, images: list[Entry], heads: Columns) -> Row:
        cells = answer._asdict()
        for name, amounts in self._amounts.items():
            cells[name] = total(images, partial(_amount, amounts))
        kept = (_shared(images, name) for name in self._record.run.keep)
        return *(cells[name] for name in heads), *kept

    @cached_property
    def _amounts(self) -> dict[str, dict[str, float]]:
        """For each of the totals, what each image has, if that was measured."""
        arteries = dict(self._record.arteries())
        counts: dict[str, float] = {e.image: 0 for e in self.entries if e.status == "analysed"}
        areas_mm2 = dict.fromkeys(arteries, 0.0)
        for image, _, cluster in self._record.clusters() if self._groups else ():
            counts[image] = counts.get(image, 0) + len(cluster.calcifications)
            if image in areas_mm2:
                areas_mm2[image] += cluster.calcified_mm2 or 0
        return {
            "calcifications": counts,
            "calcified_mm2": areas_mm2,
            "artery_length_mm": {image: mm for image, (mm, _) in arteries.items()},
            "artery_area_mm2": {image: mm2 for image, (_, mm2) in arteries.items()},
        }


def export(record: Record) -> Tables:
    """Write a record's CSV tables into its folder.

    Args:
        record: An open record.

    Example:
        with Record.open("results") as record:
            export(record)
    """
    require_own_tables(record.folder)
    tables = Tables(record)
    for name in layout.TABLES:
        heads, rows = tables[name.removesuffix(".csv")]
        write_table(record.folder / name, list(heads), rows)
    return tables


def require_own_tables(folder: Path) -> None:
    """Versions up to 0.2.0 wrote no table of breasts, so their users may keep one of their own."""
    path = folder / "breasts.csv"
    if path.exists() and not path.read_bytes().startswith(",".join(BREAST).encode()):
        raise MicrocalcError(f"{path} is not microcalc's, and would be overwritten; move it away")


def _image_cells(entry: Entry) -> dict[str, object]:
    facts, about = entry.facts, entry.facts.acquisition
    y_mm, x_mm = facts.spacing or (None, None)
    height_px, width_px = facts.shape or (None, None)
    return {
        "image": entry.image,
        "status": entry.status,
        "reason": entry.reason,
        "spacing_mm": x_mm,
        "spacing_y_mm": y_mm,
        "spacing_source": about.spacing_source,
        "width_px": width_px,
        "height_px": height_px,
        "kind": about.kind,
        "raw": int(about.raw),
        "side": about.side,
        "view": about.view,
        "patient": entry.patient,
        "exam": entry.exam,
        "pixel_hash": facts.pixel_hash,
        "clusters": entry.clusters,
        "score": entry.score,
        "view_modifier": about.view_modifier,
    }


def _amount(amounts: Mapping[str, float], entry: Entry) -> float | None:
    return amounts.get(entry.image)


def _shared(images: list[Entry], name: str) -> str:
    """A kept column's value, if the images that have one agree on it."""
    values = {entry.kept(name) for entry in images} - {""}
    return values.pop() if len(values) == 1 else ""
