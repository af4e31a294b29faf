"""The content items of which structured reports are made (PS3.3 C.17.3)."""

from collections.abc import Iterable, Sequence
from datetime import date, time
from functools import cache
from typing import Any

from pydicom import Dataset
from pydicom.sr.coding import Code

from microcalc.records import Array
from microcalc.results.dicom.instance import dataset, encoded, reference


def related(relationship: str, *items: Dataset) -> list[Dataset]:
    """The items, marked with how they stand to the parent that they are about to join."""
    for item in items:
        item.add(_fixed("RelationshipType", relationship))
    return list(items)


def container(name: Code, *children: Dataset) -> Dataset:
    return _item("CONTAINER", name, children, ContinuityOfContent="SEPARATE")


def code(name: Code, value: Code, *children: Dataset) -> Dataset:
    item = _item("CODE", name, children)
    item.add(_fixed("ConceptCodeSequence", value))
    return item


def text(name: Code, value: str) -> Dataset:
    return _item("TEXT", name, TextValue=value)


def uid(name: Code, value: str) -> Dataset:
    return _item("UIDREF", name, UID=value)


def date_or_time(name: Code, value: date | time) -> Dataset:
    if isinstance(value, date):
        return _item("DATE", name, Date=f"{value.year:04}{value:%m%d}")
    return _item("TIME", name, Time=f"{value:%H%M%S.%f}".removesuffix(".000000"))


def number(name: Code, value: float, unit: Code) -> Dataset:
    measured = dataset(NumericValue=f"{value:.6g}")
    measured.add(_fixed("MeasurementUnitsCodeSequence", unit))
    return _item("NUM", name, MeasuredValueSequence=[measured])


def image(header: Dataset, *children: Dataset) -> Dataset:
    return _item("IMAGE", None, children, ReferencedSOPSequence=[reference(header)])


def graphic(name: Code, points: Array, on: Dataset) -> Dataset:
    """A point or a line on an image."""
    return _item(
        "SCOORD",
        name,
        related("SELECTED FROM", on),
        GraphicType="POINT" if len(points) == 1 else "POLYLINE",
        GraphicData=points.ravel().tolist(),
    )


def link(position: Iterable[int]) -> Dataset:
    """Stands for another item, given its rank at each level from the root down."""
    return dataset(ReferencedContentItemIdentifier=list(position))


def _item(kind: str, name: Code | None, children: Sequence[Dataset] = (), **value: Any) -> Dataset:
    item = dataset(**value)
    item.add(_fixed("ValueType", kind))
    if name:
        item.add(_fixed("ConceptNameCodeSequence", name))
    if children:
        item.ContentSequence = list(children)
    return item


@cache
def _fixed(keyword: str, value: str | Code) -> Any:
    """An element that recurs, already encoded. pydicom would take most of the time over these."""
    content = [_coded(value)] if isinstance(value, Code) else value
    return encoded(dataset(**{keyword: content})).get_item(keyword)


def _coded(concept: Code) -> Dataset:
    meaning = concept.meaning.replace("\u200b", "")  # A stray in pydicom's dictionary.
    scheme = concept.scheme_designator
    return dataset(CodeValue=concept.value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)
