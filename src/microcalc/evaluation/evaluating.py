"""From a truth table and one or two results folders to their figures."""

from dataclasses import dataclass
from pathlib import Path

from microcalc.datasets import read_truth
from microcalc.errors import MicrocalcError
from microcalc.evaluation.figures import Figures, measure
from microcalc.evaluation.judging import Judged, Protocol, judge
from microcalc.evaluation.marks import Results, read_results
from microcalc.evaluation.paths import pair_images
from microcalc.records import Case

MAX_GROUPS = 30


@dataclass(frozen=True)
class Evaluation:
    """`headline` leaves out the patients that a model learnt from, and `everything` does not.

    There is no headline if leaving them out leaves too little. `absent` holds the cases that a
    results folder does not list.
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
        return not self.absent and all(image.analysed for image in self.everything.images)


def evaluate(
    truth: Path | str,
    results: Path | str,
    other_results: Path | str | None = None,
    protocol: Protocol | None = None,
) -> Evaluation:
    """Measure a results folder against a truth table, or compare two on the images they share."""
    protocol = protocol or Protocol()
    cases = read_truth(truth)
    _check_groups(cases, protocol.by)
    folders = [read_results(Path(path)) for path in (results, other_results) if path is not None]
    paths, table_folder = [case.image for case in cases], Path(truth).parent.resolve()
    pairs = [pair_images(paths, table_folder, folder) for folder in folders]
    images = judge(cases, folders, pairs, protocol)
    if not images:
        raise MicrocalcError("the two results folders share none of the truth table's images")

    everything = measure(images, folders, protocol)
    unseen = [image for image in images if not image.trained_on]
    headline: Figures | None = None
    if len(unseen) == len(images):
        headline = everything
    elif unseen and _ingredients(unseen) == _ingredients(images):
        headline = measure(unseen, folders, protocol)
    absent = [case for case in cases if not all(case.image in pair for pair in pairs)]
    return Evaluation(protocol, folders, headline, everything, absent)


def _ingredients(images: list[Judged]) -> tuple[bool, bool]:
    """Whether there are clusters to find, and images on which false marks count."""
    return any(image.case.clusters for image in images), any(image.counted for image in images)


def _check_groups(cases: list[Case], columns: tuple[str, ...]) -> None:
    known = sorted({name for case in cases for name in case.extras})
    for column in columns:
        if column not in known:
            raise MicrocalcError(
                f"--by {column}: the truth table's extra columns are {', '.join(known) or 'none'}"
            )
        if (count := len({case.extras.get(column) for case in cases})) > MAX_GROUPS:
            raise MicrocalcError(
                f"--by {column}: {count} values are over the limit of {MAX_GROUPS}; use bands"
            )
