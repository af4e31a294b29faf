"""What one detector finds on each image of a truth table."""

import math
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from microcalc.errors import MicrocalcError
from microcalc.evaluation.calcifications import SingleMatch, match_calcifications
from microcalc.evaluation.details import read_details
from microcalc.evaluation.marks import NO_DETAIL, Detail, Marked, Results
from microcalc.evaluation.matching import Match, match
from microcalc.evaluation.protocol import Protocol
from microcalc.geometry import Spacing, as_spacing
from microcalc.records import SCATTERED_SCORE, Case, Facts

_ANY_SPACING = Spacing(1, 1)


class Singles(NamedTuple):
    """How `every` speck of a detector fares, and how those do that it `reports` at its threshold.

    `given` says whether it has any speck on this image, and `outlined` whether it outlines one.
    """

    every: SingleMatch
    reports: SingleMatch
    given: bool
    outlined: bool


def match_images(
    cases: list[Case], results: Results, pair: dict[Path, Marked], protocol: Protocol, singly: bool
) -> list[tuple[Match, Singles | None]]:
    """Each image's clusters and, if asked for `singly`, those calcifications that are known."""
    singly_known = {c.image for c in cases if singly and (c.calcifications or c.kind == "normal")}
    detailed = {c.image: pair[c.image] for c in cases if c.clusters or c.image in singly_known}
    threshold, matched = protocol.threshold(results), []
    with closing(read_details(results, detailed.values())) as details:
        for case in cases:
            image, detail = pair[case.image], next(details) if case.image in detailed else NO_DETAIL
            if image.status != "analysed":  # Its truth is missed, whatever its size.
                image = replace(image, marks=np.empty((0, 3)), facts=Facts(spacing=_ANY_SPACING))
                detail = NO_DETAIL
            found = _clusters(case, image, detail, protocol)
            asked = case.image in singly_known
            specks = (
                _singles(case, image, detail, threshold, protocol.calcification_mm)
                if asked
                else None
            )
            matched.append((found, specks))
    return matched


def spacing_of(case: Case, image: Marked) -> Spacing | None:
    return as_spacing(case.spacing_mm) if case.spacing_mm else image.facts.spacing


def _clusters(case: Case, image: Marked, detail: Detail, protocol: Protocol) -> Match:
    height, width = image.facts.shape or (math.inf, math.inf)
    if beyond := [true for true in case.lesions if true.x_px > width or true.y_px > height]:
        raise MicrocalcError(
            f"{image.name} has {width} x {height} pixels, yet the truth puts a finding at "
            f"({beyond[0].x_px:g}, {beyond[0].y_px:g}); give positions in the image as stored"
        )
    spacing = spacing_of(case, image)
    try:
        return match(image.marks, case.clusters, spacing, protocol.rule, detail.calcifications)
    except MicrocalcError as error:
        raise MicrocalcError(f"{image.name}: {error}") from error


def _singles(
    case: Case, image: Marked, detail: Detail, threshold: float, calcification_mm: float
) -> Singles:
    """A speck is reported if its mark reaches the threshold or, having no mark, if it does so."""
    spacing = spacing_of(case, image)
    if case.calcifications and not spacing:
        raise MicrocalcError(f"{image.name} needs a pixel size; add spacing_mm to the truth")
    specks = np.column_stack([detail.calcifications[:, :2], detail.scores])
    owners = detail.calcifications[:, 2].astype(int)
    is_reported = np.append(image.marks[:, 2], np.nan)[owners] >= threshold
    if detail.has_scattered:
        is_reported |= detail.scores >= SCATTERED_SCORE
    else:
        is_reported |= (owners < 0) & (detail.scores >= threshold)
    every, reports = (
        match_calcifications(
            specks[kept],
            [detail.outlines[n] for n in kept.tolist()],
            case,
            spacing or _ANY_SPACING,
            calcification_mm,
        )
        for kept in (np.arange(len(specks)), np.flatnonzero(is_reported))
    )
    return Singles(every, reports, given=bool(len(specks)), outlined=any(detail.outlines))
