"""How far two readers agree."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from microcalc.errors import MicrocalcError
from microcalc.records import Circle
from microcalc.review.decisions import pairs
from microcalc.review.folder import Folder
from microcalc.review.store import Store

_WHO = {
    (True, True): "both",
    (True, False): "first",
    (False, True): "second",
    (False, False): "neither",
}


class Overlap(NamedTuple):
    """Counts of images or clusters, by who found them.

    Attributes:
        both: Found by both readers.
        first: By the first alone.
        second: By the second alone.
        neither: By neither. It is 0 for clusters.

    Example:
        Overlap(both=18, first=3, second=1, neither=78).kappa
    """

    both: int = 0
    first: int = 0
    second: int = 0
    neither: int = 0

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa; None if both readers always gave one and the same answer."""
        both, first, second, neither = self
        chance = (both + first) * (first + neither) + (both + second) * (second + neither)
        return 2 * (both * neither - first * second) / chance if chance else None

    @property
    def dice(self) -> float | None:
        """The share of all that they found which the other has too; None if they found nothing."""
        found = 2 * self.both + self.first + self.second
        return 2 * self.both / found if found else None


@dataclass(frozen=True)
class Agreement:
    """Two readings of the images that both readers have fully reviewed.

    Attributes:
        images: By whether a reader has any cluster in them.
        clusters: Those within 5 mm of each other are the same, one to one.
        differing: The images with a cluster that only one reader has.
        unshared: How many images only one reader has fully reviewed. They are not compared.
        unmatched: Each cluster that only one reader has, as the image's name, that reader's file,
            and the circle in stored pixels.

    Example:
        print(compare_readers("results", Store("anna.sqlite"), Store("ben.sqlite")))
    """

    images: Overlap
    clusters: Overlap
    differing: tuple[str, ...]
    unshared: int
    unmatched: tuple[tuple[str, Path, Circle], ...] = ()

    def __str__(self) -> str:
        images, clusters = self.images, self.clusters
        lines = [
            f"Images fully reviewed by both: {sum(images)}; by only one: {self.unshared}.",
            f"Images with a cluster: {_shares(images)}, neither {images.neither}. "
            f"Cohen's kappa: {_figure(images.kappa)}.",
            f"Clusters: {_shares(clusters)}. Dice: {_figure(clusters.dice)}.",
        ]
        lines += (
            f"They differ on {image}: only {file} has the cluster at "
            f"x {circle.x_px:.0f}, y {circle.y_px:.0f} px."
            for image, file, circle in self.unmatched
        )
        return "\n".join(lines)


def compare_readers(
    folder: Path | str,
    first: Store,
    second: Store,
    *,
    images: Path | str | None = None,
    spacing_mm: float | None = None,
) -> Agreement:
    """Compare two files of decisions on a folder's images. Equal images count once.

    Args:
        folder: A results folder, or one with another detector's two tables.
        first: One reader's decisions.
        second: The other's.
        images: For another detector's tables, the folder or the table of their images.
        spacing_mm: For those tables too, the pixel size of the images that state none.

    Raises:
        MicrocalcError: The two files are one, or no image is fully reviewed in both.

    Example:
        compare_readers("results", Store("anna.sqlite"), Store("ben.sqlite")).images.kappa
    """
    if first.path.samefile(second.path):
        raise MicrocalcError(f"both readers' file is {first.path}; name one with --decisions")
    with Folder.open(folder, images, spacing_mm) as opened:
        entries = {each.facts.pixel_hash: each for each in opened.record.all_entries()}
    ones, others = (
        {key: review.clusters for key, review in store.reviews().items() if review.complete}
        for store in (first, second)
    )
    found, clusters = Counter[str](), Counter[str]()
    unmatched: list[tuple[str, Path, Circle]] = []
    for key, entry in entries.items():
        if key in ones and key in others and entry.facts.spacing:
            one, other = ones[key], others[key]
            paired = dict(pairs(one, other, entry.facts.spacing))
            both = len(paired)
            found[_WHO[bool(one), bool(other)]] += 1
            clusters.update(both=both, first=len(one) - both, second=len(other) - both)
            for store, own, matched in (first, one, [*paired]), (second, other, [*paired.values()]):
                lone = (circle for n, circle in enumerate(own) if n not in matched)
                unmatched += ((entry.image, store.path, circle) for circle in lone)
    if not found:
        raise MicrocalcError(
            f"no image of {folder} is fully reviewed in both {first.path} and {second.path}"
        )
    unshared = len((ones.keys() ^ others.keys()) & entries.keys())
    differing = tuple(dict.fromkeys(image for image, _, _ in unmatched))
    return Agreement(Overlap(**found), Overlap(**clusters), differing, unshared, tuple(unmatched))


def _shares(overlap: Overlap) -> str:
    return f"both {overlap.both}, only the first {overlap.first}, only the second {overlap.second}"


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"
