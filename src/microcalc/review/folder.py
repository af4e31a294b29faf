"""The folder under review: a run of microcalc's, or another detector's two tables."""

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
class Folder:
    """Either kind of folder, as a record.

    Attributes:
        min_score: The score from which a mark must be decided.
        own_scale: The lowest and highest of another detector's scores.
        unmarked: The images to which that detector gave no mark, and so no score on its scale.
    """

    path: Path
    record: Record
    min_score: float
    own_scale: tuple[float, float] | None = None
    unmarked: frozenset[str] = frozenset()

    @classmethod
    @contextmanager
    def open(
        cls,
        path: Path | str,
        images: Path | str | None = None,
        spacing_mm: float | None = None,
        min_score: float | None = None,
    ) -> Iterator[Self]:
        """`images` and `spacing_mm` are for another detector's tables, as in `export_truth`."""
        path = Path(path).resolve()
        if (path / layout.RECORD).exists():
            folder = cls._of_record(path, images, spacing_mm)
        else:
            folder = cls._of_tables(path, Path(images or path), spacing_mm)
        with folder.record:
            low, high = folder.own_scale or (0, 1)
            if min_score is not None and not low <= min_score <= high:
                raise MicrocalcError(
                    f"--min-score must be from {low:g} to {high:g}, like the scores"
                )
            yield folder if min_score is None else replace(folder, min_score=min_score)

    @classmethod
    def _of_record(cls, path: Path, images: Path | str | None, spacing_mm: float | None) -> Self:
        if images or spacing_mm:
            raise MicrocalcError(
                f"{path} says where its images are and how to read them; leave out --images and "
                "--spacing-mm, which are for another detector's tables"
            )
        record = Record.open(path)
        # 0 is for scoring curves; nobody wants to start by judging every proposal.
        return cls(path, record, record.run.min_score or DEFAULT_MIN_SCORE)

    @classmethod
    def _of_tables(cls, path: Path, images: Path, spacing_mm: float | None) -> Self:
        # A run's page need not load evaluation.
        from microcalc.review.other_detector import record_of

        record = record_of(path, images, spacing_mm)
        marks = record.marks()
        scores = [mark.score for mark in marks] or [0.0, 1.0]
        unmarked = {entry.image for entry in record.all_entries()} - {mark.image for mark in marks}
        return cls(path, record, min(scores), (min(scores), max(scores)), frozenset(unmarked))
