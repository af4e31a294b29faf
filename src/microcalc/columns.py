"""The columns in which findings are listed, in CSV tables and data frames alike.

Each column is named after the field that it shows, so listing a new field takes one line here.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import starmap
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pandas import DataFrame as DataFrame


class Column(NamedTuple):
    """Its type in pandas, the decimals that a table keeps, and what it shows of its field."""

    dtype: str
    decimals: int | None = None
    show: Callable[[Any], object] = lambda value: value


Columns = Mapping[str, Column]
Row = Sequence[Any]


def _polygon(corners: Iterable[tuple[float, float]]) -> str:
    return "[" + ",".join(starmap("[{:.2f},{:.2f}]".format, corners)) + "]"


TEXT, INTEGER, NUMBER = Column("str"), Column("int64"), Column("float64")
INTEGER_OR_EMPTY = Column("Int64")
MEASURE = Column("float64", decimals=2)
FINE_MEASURE = Column("float64", decimals=4)
POLYGON = Column("str", show=_polygon)

CLUSTER: Columns = {
    "x_px": MEASURE,
    "y_px": MEASURE,
    "score": NUMBER,  # Rounding would tie marks, and cross thresholds.
    "calcifications": Column("int64", show=len),
    "size_mm": MEASURE,
    "extent": TEXT,
    "outline": POLYGON,
    "area_mm2": MEASURE,
    "calcified_mm2": FINE_MEASURE,
    "density_per_mm2": FINE_MEASURE,
    "mean_size_mm": FINE_MEASURE,
    "size_sd_mm": FINE_MEASURE,
    "elongated_share": FINE_MEASURE,
    "region": INTEGER_OR_EMPTY,
}
CALCIFICATION: Columns = {
    "x_px": MEASURE,
    "y_px": MEASURE,
    "score": Column("float64", decimals=4),
    "size_mm": MEASURE,
    "contrast": MEASURE,
    "length_mm": MEASURE,
    "width_mm": MEASURE,
    "area_mm2": FINE_MEASURE,
}
OTHER: Columns = {
    "kind": TEXT,
    "x_px": MEASURE,
    "y_px": MEASURE,
    "size_mm": MEASURE,
    "outline": POLYGON,
    "length_mm": MEASURE,
    "area_mm2": MEASURE,
}


def row_of(finding: object, columns: Columns) -> Row:
    return [column.show(getattr(finding, name)) for name, column in columns.items()]


def rounded(rows: Iterable[Row], columns: Columns) -> Iterator[Row]:
    decimals = [(at, each.decimals) for at, each in enumerate(columns.values()) if each.decimals]
    for row in map(list, rows):
        for at, count in decimals:
            if row[at] is not None:
                row[at] = round(row[at], count)
        yield row


def frame_of(rows: Iterable[Row], columns: Columns) -> "DataFrame":
    """Each column has its type even if there are no rows. Empty cells are missing values."""
    import pandas  # It takes longer to load than a whole detection.

    frame = pandas.DataFrame(list(rows), columns=list(columns), dtype=object)
    return frame.mask(frame == "").astype({name: each.dtype for name, each in columns.items()})
