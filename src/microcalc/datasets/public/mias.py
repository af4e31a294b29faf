"""mini-MIAS: `Info.txt`, or the same table below the prose of the database's README."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from microcalc.datasets.public.common import Note, find_files, find_tables
from microcalc.datasets.tables import read_lines
from microcalc.errors import MicrocalcError
from microcalc.records import Case, Circle

_SPACING_MM = 0.2
_SIDE_PX = 1024
_DENSITIES = {"F": "fatty", "G": "glandular", "D": "dense"}
_OTHER_CLASSES = ("CIRC", "SPIC", "MISC", "ARCH", "ASYM")

# The database puts these two clusters beside the breast, where no detector could find them.
_MISPLACED = {("mdb212", 687, 882), ("mdb214", 582, 916)}


def read(source: Path) -> Iterator[Case | Note]:
    tables = find_tables(source, r"info\.txt|readme(\.txt)?", "Info.txt")
    table = min(tables, key=lambda path: (path.name.casefold() != "info.txt", len(path.parts)))
    folder = source if source.is_dir() else table.parent
    films = {path.stem.casefold(): path for path in find_files(folder, r"mdb\d+\.pgm")}
    rows = {
        f"{table.name}, line {line}": cells
        for line, text in enumerate(read_lines(table), 1)
        if (cells := re.findall(r'[^\s,;"]+', text.upper())) and re.fullmatch(r"MDB\d+", cells[0])
    }
    if not rows:
        raise MicrocalcError(f"{table} has no rows like 'mdb209 G CALC M 647 503 87'")
    for where, cells in rows.items():
        name = cells[0].casefold()
        yield from _row(where, films.get(name, table.with_name(f"{name}.pgm")), cells)


def _row(where: str, film: Path, cells: list[str]) -> Iterator[Case | Note]:
    name, tissue, abnormality, severity = [*cells, "", "", ""][:4]
    name, position = name.casefold(), cells[4:]
    patient = (int(name[3:]) + 1) // 2  # Films 2k - 1 and 2k are the breasts of patient k.
    extras = {"density": _DENSITIES.get(tissue, ""), "class": abnormality, "severity": severity}
    case = Case(film, "unlocated", str(patient), _SPACING_MM, extras=extras)
    if abnormality == "NORM":
        yield replace(case, kind="normal")
    elif abnormality in _OTHER_CLASSES:
        yield replace(case, kind="other")
    elif abnormality != "CALC":
        yield Note(f"{where}: {name} has an unknown class, {abnormality!r}; left out", lost=True)
    elif len(position) != 3 or not all(map(str.isdecimal, position)):
        unreadable = bool(position) and "NOTE" not in position[0]
        cause = "an unreadable position" if unreadable else "calcifications without a position"
        yield Note(f"{where}: {name} has {cause}; taken as unlocated", lost=unreadable)
        yield case
    else:
        x, y, radius = map(int, position)
        if (name, x, y) in _MISPLACED:
            yield Note(f"{where}: {name}'s position is outside the breast; taken as unlocated")
            yield case
        else:
            # MIAS counts rows from the bottom.
            yield replace(case, kind="cluster", clusters=(Circle(x, _SIDE_PX - 1 - y, radius),))
