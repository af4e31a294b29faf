"""What the readers of public sets share."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from microcalc.errors import MicrocalcError
from microcalc.records import Case, Circle


@dataclass(frozen=True)
class Note:
    """Something to know about the source.

    Attributes:
        text: The place, the fault and what was done about it.
        lost: A row, or part of it, was unusable.

    Example:
        Note("mdb008.pgm: there is no such image; left out", lost=True)
    """

    text: str
    lost: bool = False


Reader = Callable[[Path], Iterator[Case | Note]]
"""From a set's folder or table to one case per row; those about one image are merged later."""


def opaque_key(data_set: str, identifier: str) -> str:
    """The same in every import, so that tables imported apart can be joined."""
    digest = hashlib.blake2b(f"{data_set} {identifier}".encode(), digest_size=6)
    return f"{data_set}-{digest.hexdigest()}"


def enclosing_circle(points_px: ArrayLike) -> Circle:
    (x_px, y_px), radius_px = cv2.minEnclosingCircle(np.asarray(points_px, np.float32))
    return Circle(round(x_px, 1), round(y_px, 1), round(radius_px, 1))


def find_files(folder: Path, pattern: str) -> list[Path]:
    """The files at any depth whose names match, in any letter case. Hidden ones are skipped."""
    matches = re.compile(rf"(?!\.)(?:{pattern})", re.IGNORECASE).fullmatch
    walk = os.walk(folder.resolve(), followlinks=True)
    return sorted(Path(inner, name) for inner, _, names in walk for name in names if matches(name))


def find_tables(source: Path, pattern: str, example: str) -> list[Path]:
    """`source` if it is a file, or else the tables below it."""
    tables = (
        find_files(source, pattern) if source.is_dir() else [source.parent.resolve() / source.name]
    )
    if not tables:
        raise MicrocalcError(f"{source} holds no {example}; give its folder, or the file itself")
    return tables
