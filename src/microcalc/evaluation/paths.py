"""Which image of a results folder is which image of a truth table."""

import filecmp
from collections import defaultdict
from pathlib import Path, PurePath

from microcalc.errors import MicrocalcError
from microcalc.evaluation.marks import Marked, Results

Parts = tuple[str, ...]


def pair_images(paths: list[Path], table_folder: Path, results: Results) -> dict[Path, Marked]:
    """Match by whole path or else, as the data may have moved, by one name ending in the other."""
    whole = {image.input.path: image for image in results.images if image.input}
    pairs = {path: whole[path] for path in paths if path in whole}
    if len(pairs) == len(paths):
        return pairs

    taken = set(pairs.values())
    named: dict[Parts, list[Marked]] = defaultdict(list)
    ending: dict[Parts, list[Marked]] = defaultdict(list)
    for image in results.images:
        if image not in taken:
            parts = PurePath(image.name).parts
            named[parts].append(image)
            for tail in _tails(parts):
                ending[tail].append(image)

    claimed: dict[Marked, Path] = {}
    folder = table_folder.parts
    for path in (path for path in paths if path not in pairs):
        relative = path.parts[len(folder) :] if path.parts[: len(folder)] == folder else ()
        found = next((named[tail] for tail in _tails(path.parts) if tail in named), [])
        if not found or len(PurePath(found[0].name).parts) < len(relative):
            found = ending.get(relative, found)
        found = [image for image in found if not _another_file(path, image)]
        if len(found) > 1:
            raise _ambiguous(path, found[0].name, found[1].name)
        for image in found:
            if claimed.setdefault(image, path) != path:
                raise _ambiguous(image.name, claimed[image], path)
    if not pairs and not claimed:
        example = results.images[0].name if results.images else "none"
        raise MicrocalcError(
            f"{results.folder} has none of the truth table's images: the table names {paths[0]}, "
            f"and the results {example}; run detect on the table itself"
        )
    return pairs | {path: image for image, path in claimed.items()}


def _tails(parts: Parts) -> list[Parts]:
    """From the longest."""
    return [parts[start:] for start in range(len(parts))]


def _another_file(path: Path, image: Marked) -> bool:
    """Where both files are still there, a shared name is not enough."""
    if not (image.input and path.is_file() and image.input.path.is_file()):
        return False
    return not (
        path.samefile(image.input.path) or filecmp.cmp(path, image.input.path, shallow=False)
    )


def _ambiguous(one: Path | str, first: Path | str, second: Path | str) -> MicrocalcError:
    return MicrocalcError(
        f"{one} is ambiguous: it could be {first} or {second}; "
        "give the truth table and the results paths that tell them apart"
    )
