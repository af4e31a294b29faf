"""What a run has to say when it ends."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from microcalc import __version__
from microcalc.results import FALSE_FLAG_RATE, Entry, Input, Record, Run, Tables

_LISTED = 10
_STATUSES = ("flagged", "marked", "clear", "incomplete")


@dataclass(frozen=True)
class Summary:
    """What a call of `detect_all` did. It prints as the command's summary.

    All but `exams` and `problems` is about the call's own inputs, and not the folder's others.

    Attributes:
        folder: The results folder.
        min_score: The score from which clusters were counted.
        analysed: How many images have findings.
        refused: How many cannot be analysed.
        failed: How many broke the attempt. The next call tries them again.
        reused: How many of all those needed no new analysis.
        clusters: The number of clusters in them.
        images_with_clusters: How many images have at least one.
        exams: The number of the folder's exams with each status, such as `flagged`.
        reasons: For each image that was not analysed, why not.
        problems: For each image whose pictures, masks or DICOM results are missing, why.
        notes: Cautions about the results, in words.
        unexported: How many of the call's own inputs are among the `problems`.

    Example:
        summary = microcalc.detect_all("scans", "results")
        for image, reason in summary.reasons.items():
            print(image, reason)
    """

    folder: Path
    min_score: float
    analysed: int
    refused: int
    failed: int
    reused: int
    clusters: int
    images_with_clusters: int
    exams: Mapping[str, int]
    reasons: Mapping[str, str] = field(repr=False)
    problems: Mapping[str, str] = field(repr=False)
    notes: tuple[str, ...]
    unexported: int = 0

    @property
    def complete(self) -> bool:
        """Whether every input was analysed."""
        return not self.reasons

    def __str__(self) -> str:
        # A file's name may hold line breaks or a terminal's control codes.
        return "\n".join(
            "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
            for line in self._lines()
        )

    def _lines(self) -> Iterator[str]:
        total = _many(self.analysed + self.refused + self.failed, "image")
        reused = f" ({self.reused:,} from an earlier run)" if self.reused else ""
        statuses = f"{self.analysed:,} analysed, {self.refused:,} refused, {self.failed:,} failed"
        yield f"{total}{reused}: {statuses}."
        yield from _listed(self.reasons, "more, in images.csv")
        if self.analysed:
            found = (
                f"{_many(self.clusters, 'cluster')} in {_many(self.images_with_clusters, 'image')}"
            )
            yield f"{found}, at a score of {self.min_score:g} or more."
        if self.exams:
            counts = (f"{self.exams.get(s, 0):,} {s}" for s in _STATUSES)
            yield (
                f"Exams: {', '.join(counts)}; the threshold is meant to flag one normal exam in "
                f"{1 / FALSE_FLAG_RATE:g}."
            )
        if self.problems:
            yield f"Warning: files are missing for {_many(len(self.problems), 'image')}."
            yield from _listed(self.problems, "more")
        yield from (f"Note: {note}" for note in self.notes)
        yield f"Results are in {self.folder}"


def summarise(
    record: Record,
    tables: Tables,
    inputs: Collection[Input],
    tried: int,
    problems: Mapping[str, str],
) -> Summary:
    """Of a call's `inputs`, it has `tried` so many, and reused the rest."""
    paths = {str(item.path) for item in inputs}
    entries = [entry for entry in tables.entries if str(entry.input.path) in paths]
    analysed = [entry for entry in entries if entry.status == "analysed"]
    statuses = Counter(entry.status for entry in entries)
    return Summary(
        folder=record.folder,
        min_score=record.run.min_score,
        analysed=statuses["analysed"],
        refused=statuses["refused"],
        failed=statuses["failed"],
        reused=len(inputs) - tried,
        clusters=sum(entry.clusters or 0 for entry in analysed),
        images_with_clusters=sum(bool(entry.clusters) for entry in analysed),
        exams=Counter(exam.status for exam in tables.exams),
        reasons={entry.image: entry.reason for entry in entries if entry.status != "analysed"},
        problems=dict(sorted(problems.items())),
        unexported=sum(entry.image in problems for entry in entries),
        notes=(
            *_outside_exams(
                [] if record.run.regions else entries, {exam.exam for exam in tables.exams}
            ),
            *_notes(record.run, analysed, tables.entries, len(tables.entries) - len(entries)),
        ),
    )


def _outside_exams(entries: Sequence[Entry], exams: Collection[str]) -> Iterator[str]:
    """Nothing is said of pictures that nobody meant to be part of an exam."""
    outside = [entry for entry in entries if entry.exam not in exams]
    viewless, nameless = ([e for e in outside if bool(e.exam) == named] for named in (True, False))
    unread = sum(entry.facts.shape is None for entry in nameless)
    nameless = [entry for entry in nameless if entry.facts.shape]
    placed = any(entry.facts.acquisition.side or entry.facts.acquisition.view for entry in nameless)
    for images, cause in (
        (viewless, "as their studies have no ordinary view"),
        (
            nameless if exams or placed else [],
            "as no header names one; a table can, by exam, or by patient with side or view",
        ),
    ):
        if images:
            marked = sum(bool(entry.clusters) for entry in images)
            yield f"in no exam: {_many(len(images), 'image')} ({marked:,} with a mark), {cause}."
    if unread and exams:
        yield (
            f"the exam of {_many(unread, 'unread file')} is unknown, so a clear exam may lack a "
            "view; a table's patient and exam can say where each belongs."
        )


def _notes(
    run: Run, analysed: Sequence[Entry], everything: Sequence[Entry], earlier: int
) -> Iterator[str]:
    kinds = Counter(entry.facts.acquisition.kind for entry in analysed)
    if foreign := sorted(set(kinds) - {"unknown", *run.calibrated_on}):
        counts = ", ".join(f"{kinds[kind]:,} {kind}" for kind in foreign)
        yield (
            f"the scores are calibrated on {' and '.join(run.calibrated_on)} images, which these "
            f"are not ({counts}), so false marks and flags may come at other rates."
        )
    if seen := sum(entry.facts.pixel_hash in run.seen for entry in analysed):
        yield f"the model was trained on {seen:,} of these images, which flatters it."
    if twice := [each.input.listed_as for each in everything if len(each.input.listed_as) > 1]:
        yield (
            f"tables spell {_many(len(twice), 'image')} in several ways, such as {twice[0][0]} "
            f"and {twice[0][1]}. Each is analysed once, and has a row in images.csv for each way."
        )
    if earlier:
        yield f"the folder also keeps {_many(earlier, 'image')} from earlier runs."
    if run.version != __version__:
        yield f"these are the findings of microcalc {run.version}; for today's, use another --out."


def _listed(causes: Mapping[str, str], rest: str) -> Iterator[str]:
    yield from (f"  {image}: {cause}" for image, cause in islice(causes.items(), _LISTED))
    if len(causes) > _LISTED:
        yield f"  and {len(causes) - _LISTED:,} {rest}"


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
