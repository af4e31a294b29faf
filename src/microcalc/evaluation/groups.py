"""Breaking figures down by a column of the truth table, lesion by lesion."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from microcalc.datasets.tables import parted
from microcalc.errors import MicrocalcError
from microcalc.evaluation.curves import ImageScores
from microcalc.records import Array, Case, Circle, Lesion

MAX_GROUPS = 30
_LABEL = "cluster_label"
_EMPTY = "(empty)"


class Share(NamedTuple):
    """What one image gives a group: which of its `lesions`, and whether its false marks."""

    lesions: Array
    false_marks: bool


Groups = dict[str, dict[int, Share]]
"""By the group's name, and then by the number of each image that is in it."""


def check_columns(cases: list[Case], columns: Iterable[str]) -> None:
    known = {name for case in cases for name in case.extras}
    known |= {_LABEL for case in cases for said in case.remarks.values() if said.label}
    for column in columns:
        if column not in known:
            names = ", ".join(sorted(known)) or "none"
            raise MicrocalcError(f"--by {column}: the truth table's extra columns are {names}")
        lesions = [case.lesions for case in cases]
        if (count := len(split(cases, lesions, [column]))) > MAX_GROUPS:
            raise MicrocalcError(
                f"--by {column}: {count} values are over the limit of {MAX_GROUPS}; use bands"
            )


def split(
    cases: Sequence[Case], lesions: Sequence[Sequence[Lesion]], columns: Iterable[str]
) -> Groups:
    """A lesion goes by its own cell. An image's false marks count in each group that it is in."""
    groups: Groups = {}
    for column in columns:
        members: Groups = {}
        for number, (case, own) in enumerate(zip(cases, lesions, strict=True)):
            values = [_cell(case, lesion, column) or _EMPTY for lesion in own]
            for value in set(values or parted(case.extras.get(column) or _EMPTY)):
                chosen = np.array([value == other for other in values], bool)
                members.setdefault(f"{column}: {value}", {})[number] = Share(chosen, True)
        groups |= sorted(members.items())
    return groups


def only(scores: Sequence[ImageScores], members: dict[int, Share]) -> list[ImageScores]:
    """The other images stay, empty, so that one draw of patients serves every group."""
    kept = [ImageScores(image.patient) for image in scores]
    for number, share in members.items():
        image = scores[number]
        kept[number] = image._replace(
            clusters=np.asarray(image.clusters)[share.lesions],
            false_marks=image.false_marks if share.false_marks else None,
        )
    return kept


def _cell(case: Case, lesion: Lesion, column: str) -> str:
    if column == _LABEL and isinstance(lesion, Circle) and lesion in case.remarks:
        return case.remarks[lesion].label
    return case.extras_at(lesion).get(column, "")
