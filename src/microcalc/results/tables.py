"""The CSV tables of a results folder. They depend on the record alone, and are sorted by image."""

from collections.abc import Iterator
from itertools import starmap

from microcalc.datasets.tables import write_table
from microcalc.results.entries import Entry
from microcalc.results.exams import Exam, assess_exams
from microcalc.results.record import Record

_IMAGE_COLUMNS = (
    *("image", "status", "reason", "spacing_mm", "spacing_y_mm", "spacing_source"),
    *("width_px", "height_px", "kind", "raw", "side", "view", "patient", "exam", "pixel_hash"),
    *("clusters", "score"),
)
_PLACE_COLUMNS = ("image", "cluster", "x_px", "y_px", "score")
_CLUSTER_COLUMNS = (*_PLACE_COLUMNS, "calcifications", "size_mm", "extent", "outline")
_CALCIFICATION_COLUMNS = (*_PLACE_COLUMNS, "size_mm", "contrast")

Row = tuple[object, ...]


def export(record: Record) -> list[Exam]:
    """Write the four tables at the run's `min_score`, and return the exams."""
    folder, entries = record.folder, list(record.entries())
    exams = assess_exams(entries)
    write_table(folder / "clusters.csv", _CLUSTER_COLUMNS, _cluster_rows(record))
    write_table(folder / "calcifications.csv", _CALCIFICATION_COLUMNS, _calcification_rows(record))
    write_table(folder / "exams.csv", Exam._fields, exams)
    write_table(folder / "images.csv", _IMAGE_COLUMNS, map(_image_row, entries))
    return exams


def _image_row(entry: Entry) -> Row:
    about = entry.acquisition
    y_mm, x_mm = (round(mm, 6) for mm in entry.spacing) if entry.spacing else (None, None)
    height_px, width_px = entry.shape or (None, None)
    return (
        *(entry.image, entry.status, entry.reason, x_mm, y_mm, about.spacing_source),
        *(width_px, height_px, about.kind, int(about.raw), about.side, about.view),
        *(entry.patient, entry.exam, entry.pixel_hash, entry.clusters, entry.score),
    )


def _cluster_rows(record: Record) -> Iterator[Row]:
    for image, number, cluster in record.clusters():
        # The score keeps every digit, since rounding would tie marks and cross thresholds.
        place = image, number, round(cluster.x_px, 2), round(cluster.y_px, 2), cluster.score
        outline = ",".join(starmap("[{:.2f},{:.2f}]".format, cluster.outline))
        size = len(cluster.calcifications), round(cluster.size_mm, 2)
        yield *place, *size, cluster.extent, f"[{outline}]"


def _calcification_rows(record: Record) -> Iterator[Row]:
    for image, number, cluster in record.clusters():
        for spot in cluster.calcifications:
            place = image, number, round(spot.x_px, 2), round(spot.y_px, 2), round(spot.score, 4)
            yield *place, round(spot.size_mm, 2), round(spot.contrast, 2)
