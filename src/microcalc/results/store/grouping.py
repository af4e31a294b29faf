"""Which patient and exam each image belongs to, from what its table and its header say.

All identifiers here are digests.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_SAID = """id, patient, exam, listed_patient, listed_exam, listed_side, listed_view,
    stated_patient, study, side, view, height_px, status"""

Said = Mapping[str, Any] | sqlite3.Row


class Group(NamedTuple):
    patient: bytes | None
    exam: bytes | None


def group_of(image: Said) -> Group:
    """As far as the image itself tells. A header that was not read may yet name another exam."""
    return Group(_patient(image), None) if _is_open(image) else _by_itself(image)


def settle(db: sqlite3.Connection) -> None:
    """Place the images that cannot tell their exam by themselves.

    An unread file goes with those that its table lists in the same way. If they are of several
    exams it joins none, and `group_exams` counts it as missing from them.
    """
    images, alike = db.execute(f"SELECT {_SAID} FROM images").fetchall(), defaultdict(set)
    groups = _within_patients(images)
    for image, group in zip(images, groups, strict=True):
        if group.exam:
            alike[_listing(image)].add(group)
    for image, own in zip(images, groups, strict=True):
        group, others = own, alike[_listing(image)]
        if not _is_open(image):
            if not group.exam and _unnamed_exam(group.patient) in others:
                group = _unnamed_exam(group.patient)
        elif image["status"] != "pending" and _by_itself(image).exam and len(others) <= 1:
            group = next(iter(others), _by_itself(image))
        if group != (image["patient"], image["exam"]):
            db.execute(
                "UPDATE images SET patient = ?, exam = ? WHERE id = ?", [*group, image["id"]]
            )


def _within_patients(images: Sequence[Said]) -> list[Group]:
    """Each image's group. An anonymiser may give one study to people whom a table tells apart."""
    groups, people = [*map(group_of, images)], defaultdict(set)
    for image, group in zip(images, groups, strict=True):
        if image["listed_patient"]:
            people[group.exam].add(group.patient)
    return [
        Group(patient, patient + exam if patient and exam and len(people[exam]) > 1 else exam)
        for patient, exam in groups
    ]


def _by_itself(image: Said) -> Group:
    patient = _patient(image)
    if exam := image["listed_exam"]:  # A name within one patient, for whom it may also stand.
        return Group(patient or exam, (patient or exam) + exam)
    placed = any(image[name] for name in ("listed_side", "listed_view", "side", "view"))
    return (
        _unnamed_exam(patient) if placed and not image["study"] else Group(patient, image["study"])
    )


def _unnamed_exam(patient: bytes | None) -> Group:
    return Group(patient, patient and patient + b"\0")


def _patient(image: Said) -> bytes | None:
    return image["listed_patient"] or image["stated_patient"] or None


def _is_open(image: Said) -> bool:
    return not (image["study"] or image["height_px"] or all(_listing(image)))


def _listing(image: Said) -> tuple[bytes | None, bytes | None]:
    return image["listed_patient"], image["listed_exam"]
