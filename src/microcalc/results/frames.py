"""Export: the tables as pandas data frames."""

from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from microcalc.columns import frame_of
from microcalc.results.store import Record
from microcalc.results.tables import Tables

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Frames:
    """A data frame for each table of a results folder, as `load_results` returns them.

    Attributes:
        images: A row for each input, whether it was analysed or not.
        clusters: A row for each cluster at or above the run's `min_score`.
        calcifications: A row for each calcification of those clusters.
        others: A row for each artery, coarse calcification and foreign object.
        exams: A row for each exam.
        breasts: A row for each side of each exam.

    Example:
        microcalc.load_results("results").exams.query("status == 'flagged'")
    """

    images: "DataFrame"
    clusters: "DataFrame"
    calcifications: "DataFrame"
    others: "DataFrame"
    exams: "DataFrame"
    breasts: "DataFrame"

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(frame):,}" for name, frame in vars(self).items())
        return f"<Frames: rows of {sizes}>"


def load_results(folder: str | PathLike[str]) -> Frames:
    """Read a results folder into data frames, with the rows and columns of its CSV tables.

    Text comes without its guard for spreadsheets, and an empty cell is a missing value.

    Args:
        folder: A results folder of any version. It is only read, and its run may be unfinished.

    Example:
        results = microcalc.load_results("results")
        results.clusters.merge(results.images[["image", "patient"]]).groupby("patient").size()
    """
    with Record.open(Path(folder)) as record:
        tables = Tables(record)
        wanted = {field.name: tables[field.name] for field in fields(Frames)}
        return Frames(**{name: frame_of(each.rows, each.columns) for name, each in wanted.items()})
