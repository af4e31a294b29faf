"""What is under review: a run of microcalc's, or another detector's marks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from microcalc import layout
from microcalc.errors import MicrocalcError
from microcalc.records import DEFAULT_MIN_SCORE
from microcalc.results import Record


@dataclass(frozen=True)
class Subject:
    """Either kind of folder, as a record.

    Attributes:
        min_score: The score from which a mark must be decided.
        own_scale: The lowest and highest of another detector's scores.
        unmarked: The images to which that detector gave no mark, and so no score on its scale.
    """

    folder: Path
    record: Record
    min_score: float
    own_scale: tuple[float, float] | None = None
    unmarked: frozenset[str] = frozenset()

    @classmethod
    @contextmanager
    def open(
        cls,
        folder: Path | str,
        images: Path | str | None = None,
        spacing_mm: float | None = None,
        min_score: float | None = None,
    ) -> Iterator[Self]:
        folder = Path(folder).resolve()
        if (folder / layout.RECORD).exists():
            subject = cls._of_record(folder, images, spacing_mm)
        else:
            subject = cls._of_tables(folder, Path(images or folder), spacing_mm)
        with subject.record:
            low, high = subject.own_scale or (0, 1)
            if min_score is not None and not low <= min_score <= high:
                raise MicrocalcError(
                    f"--min-score must be from {low:g} to {high:g}, like the scores"
                )
            yield subject if min_score is None else replace(subject, min_score=min_score)

    @classmethod
    def _of_record(cls, folder: Path, images: Path | str | None, spacing_mm: float | None) -> Self:
        if images or spacing_mm:
            raise MicrocalcError(
                f"{folder} says where its images are and how to read them; leave out --images and "
                "--spacing-mm, which are for another detector's tables"
            )
        record = Record.open(folder)
        # 0 is for scoring curves; nobody wants to start by judging every proposal.
        return cls(folder, record, record.run.min_score or DEFAULT_MIN_SCORE)

    @classmethod
    def _of_tables(cls, folder: Path, images: Path, spacing_mm: float | None) -> Self:
        from microcalc.review.foreign import record_of  # A run's page need not load evaluation.

        record = record_of(folder, images, spacing_mm)
        marks = record.marks()
        scores = [mark.score for mark in marks] or [0.0, 1.0]
        unmarked = {entry.image for entry in record.all_entries()} - {mark.image for mark in marks}
        return cls(folder, record, min(scores), (min(scores), max(scores)), frozenset(unmarked))
