"""From a truth table and any number of results folders to their figures."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product
from pathlib import Path
from string import ascii_uppercase

from microcalc.datasets import read_truth
from microcalc.errors import MicrocalcError
from microcalc.evaluation.figures import Figures, difference_names
from microcalc.evaluation.groups import check_columns
from microcalc.evaluation.judging import Judged, judge
from microcalc.evaluation.marks import Results, read_results
from microcalc.evaluation.measuring import measure
from microcalc.evaluation.paths import pair_images
from microcalc.evaluation.protocol import Protocol
from microcalc.records import Case

Folder = Path | str


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns.

    Attributes:
        protocol: How it was measured.
        results: Each detector's marks.
        headline: The figures without the patients that a model learnt from. None if leaving them
            out leaves too little.
        everything: The figures with those patients.
        absent: The cases that a results folder does not list.

    Example:
        evaluate("truth.csv", "results").headline.get("partial_area").estimate
    """

    protocol: Protocol
    results: list[Results]
    headline: Figures | None
    everything: Figures
    absent: list[Case]

    @property
    def scopes(self) -> dict[str, Figures]:
        """The sets of figures under the names that the tables give them, headline first."""
        scopes = {"headline": self.headline} if self.headline else {}
        if self.everything is not self.headline:
            scopes["flattering"] = self.everything
        return scopes

    @property
    def all_analysed(self) -> bool:
        """Whether every detector analysed every image of the truth table."""
        return not self.absent and all(image.analysed for image in self.everything.images)


def evaluate(
    truth: Path | str,
    results: Folder | Sequence[Folder] | Mapping[str, Folder],
    other_results: Folder | None = None,
    protocol: Protocol | None = None,
) -> Evaluation:
    """Measure detectors against a truth table, on the images that they all list.

    The first detector is compared with each of the others.

    Args:
        truth: The truth table.
        results: A results folder or a folder of any detector's tables. Several are given by name,
            or in a list, which calls them A, B, C and so on.
        other_results: One more folder.
        protocol: How to measure.

    Example:
        figures = evaluate("truth.csv", {"ours": "results", "theirs": "tables"}).headline
        figures.get("mean_sensitivity", detector="ours minus theirs").p_value
    """
    protocol = protocol or Protocol()
    named = _named(results, other_results)
    cases = read_truth(truth)
    check_columns(cases, protocol.by)
    detectors = {name: read_results(Path(folder)) for name, folder in named.items()}
    folders = [*detectors.values()]
    paths, table_folder = [case.image for case in cases], Path(truth).parent.resolve()
    pairs = [pair_images(paths, table_folder, folder) for folder in folders]
    images = list(judge(cases, folders, pairs, protocol))
    if not images:
        raise MicrocalcError("the results folders share none of the truth table's images")

    everything = measure(images, detectors, protocol)
    unseen = [image for image in images if not image.trained_on]
    headline: Figures | None = None
    if len(unseen) == len(images):
        headline = everything
    elif unseen and _ingredients(unseen) == _ingredients(images):
        headline = measure(unseen, detectors, protocol)
    absent = [case for case in cases if not all(case.image in pair for pair in pairs)]
    return Evaluation(protocol, folders, headline, everything, absent)


def _named(
    results: Folder | Sequence[Folder] | Mapping[str, Folder], other: Folder | None
) -> dict[str, Folder]:
    named = dict(results) if isinstance(results, Mapping) else {}
    unnamed = [results] if isinstance(results, str | os.PathLike) else [] if named else [*results]
    letters = ("".join(word) for n in count(1) for word in product(ascii_uppercase, repeat=n))
    for folder in unnamed if other is None else [*unnamed, other]:
        named[next(name for name in letters if name not in named)] = folder
    if not named:
        raise MicrocalcError("give at least one results folder")
    for name in named:
        if not (name.strip() and name.isprintable()) or name in difference_names([*named]):
            raise MicrocalcError(f"{name!r} cannot name a detector; choose a short line of text")
    return named


def _ingredients(images: list[Judged]) -> tuple[bool, bool]:
    """Whether there are clusters to find, and images on which false marks count."""
    return any(image.case.clusters for image in images), any(image.counted for image in images)
