"""The regions that truth tables ask to have measured."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from microcalc.datasets.gathering import TABLE_SUFFIXES, Source
from microcalc.datasets.inputs import Input, listed_images, rows_of
from microcalc.datasets.tables import Row
from microcalc.datasets.truth import region_of
from microcalc.errors import MicrocalcError
from microcalc.polygons import Outline
from microcalc.readers import read_header
from microcalc.records import Circle
from microcalc.records.regions import check_on_image


def with_regions(inputs: Mapping[str, Input], tables: Iterable[Source]) -> dict[str, Input]:
    """The inputs that were gathered from these tables, with a region for each `cluster` row."""
    rows: dict[Path, list[Row]] = {}
    for table in tables:
        named = Path(table) if isinstance(table, str | PathLike) else table
        if isinstance(named, Path) and named.suffix.lower() not in TABLE_SUFFIXES:
            raise MicrocalcError(f"{named} is no CSV table; regions are a table's cluster rows")
        for listed, own in listed_images(*rows_of(named, ["image", "kind"])):
            rows.setdefault(listed.path, []).extend(own)
    found = {
        name: replace(item, regions=tuple(_regions(item, rows[item.path])))
        for name, item in inputs.items()
    }
    if not any(item.regions for item in found.values()):
        raise MicrocalcError("there is nothing to measure, as no row has the kind cluster")
    return found


def _regions(item: Input, rows: list[Row]) -> Iterator[Circle | Outline]:
    regions = [(row, region) for row in rows if (region := region_of(row))]
    # A file whose size cannot be read is left to the run, which gives the reason.
    shape = regions and read_header(item.path, **item.options).shape
    for row, region in regions:
        try:
            if shape:
                check_on_image(region, shape)
        except MicrocalcError as error:
            raise row.error(str(error)) from None
        yield region
