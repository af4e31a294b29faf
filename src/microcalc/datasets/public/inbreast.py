"""INbreast: an OsiriX property list for each image that has findings."""

import plistlib
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.parsers.expat import ExpatError

import numpy as np

from microcalc.datasets.public.common import Note, enclosing_circle, find_files, opaque_key
from microcalc.datasets.public.grouping import calcification_of, with_groups
from microcalc.datasets.tables import Row, read_table
from microcalc.datasets.truth import REVIEWED
from microcalc.errors import MicrocalcError
from microcalc.geometry import as_spacing
from microcalc.records import Array, Case

_SPACING_MM = 0.07
# Parts of names, since the set also spells them "Espiculated Region" and "Assymetry".
_OTHER_FINDINGS = ("mass", "spicul", "distor", "metry")
# What OsiriX calls a region that nobody has named. The set as published has five.
_NAMELESS = re.compile(r"(unnamed|point \d+)?")


def read(source: Path) -> Iterator[Case | Note]:
    folder = source if source.is_dir() else source.parent
    images = find_files(folder, r"\d+_[^_]+_MG_.*\.dcm")
    # The release outlines the pectoral muscle in further files, named <id>_muscle.xml.
    outlines = {path.stem: path for path in find_files(folder, r"\d+\.xml")}
    if not (images and outlines):
        raise MicrocalcError(
            f"{folder} must hold both INbreast's images (AllDICOMs) and its outlines (AllXML)"
        )
    tables = find_files(folder, r"inbreast\.csv")
    rows = {row["file_name"]: row for table in tables for row in read_table(table, ["file_name"])}
    names = {image: image.name.split("_")[:2] for image in images}
    for image, (name, patient) in names.items():
        case = Case(image, "normal", opaque_key("inbreast", patient), _SPACING_MM)
        if name in rows:
            case = replace(case, extras=_extras(rows[name], patient))
        if name in outlines:
            yield from _outlined(case, outlines[name])
        elif (birads := case.extras.get("birads") or "1") != "1":
            yield Note(f"{name}.xml is missing, yet BI-RADS is {birads}; left out", lost=True)
        else:
            yield case
    for name in sorted(outlines.keys() - {name for name, _ in names.values()}):
        yield Note(f"{name}.xml: there is no such image; left out", lost=True)


def _extras(row: Row, patient: str) -> dict[str, str]:
    exam = opaque_key("inbreast", f"{patient} {row['acquisition_date']}")
    return {"exam": exam, "density": row["acr"], "birads": row["bi_rads"]}


def _outlined(case: Case, path: Path) -> Iterator[Case | Note]:
    try:
        regions = [
            (str(region.get("Name", "")).strip().casefold(), _points(region["Point_px"]))
            for region in plistlib.loads(path.read_bytes())["Images"][0]["ROIs"]
        ]
    except (ExpatError, ValueError, LookupError, TypeError, AttributeError) as error:
        yield Note(f"{path.name} is not an OsiriX list of regions ({error}); left out", lost=True)
        return
    drawn, singles, unusable = [], [], []
    for number, (name, points) in enumerate(regions, 1):
        where = f"{path.name}: region {number}"
        if _NAMELESS.fullmatch(name):
            unusable.append(Note(f"{where} has no name of a finding ({name!r}); left out"))
        elif not len(points):
            unusable.append(Note(f"{where} has no points; left out", lost=True))
        elif "cluster" in name or (name == "calcifications" and len(points) > 2):
            drawn.append(enclosing_circle(points))
        elif "calc" in name:
            singles.append(calcification_of(points))
        elif not any(part in name for part in _OTHER_FINDINGS):
            unusable.append(Note(f"{where} is named {name!r}; left out", lost=True))
    if unusable:  # Any of them may be a cluster.
        yield from unusable
        case = replace(case, extras={**case.extras, REVIEWED: "partly"})
    clusters = with_groups(drawn, singles, as_spacing(_SPACING_MM))
    kind = "cluster" if clusters else "other" if regions else case.kind
    yield replace(case, kind=kind, clusters=clusters, calcifications=tuple(dict.fromkeys(singles)))


def _points(texts: list[str]) -> Array:
    points = np.array([text.strip("() ").split(",") for text in texts], float)
    return np.asarray_chkfinite(points.reshape(len(texts), 2))
