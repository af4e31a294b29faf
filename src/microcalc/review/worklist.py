"""What the page knows of every image before it opens one."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import Any

from microcalc.results import Entry
from microcalc.review.decisions import Review

# As in L-CC, RMLO and LEFT_CC. Files without a header seldom have anything else to go by.
_NAMED_VIEW = re.compile(r"(?<![A-Z])(L|R)(?:EFT|IGHT)?[ _.-]?(CC|MLO|ML)(?![A-Z])")


def rows(
    entries: Iterable[Entry], reviews: Mapping[str, Review], unmarked: Container[str]
) -> list[dict[str, Any]]:
    """Empty cells are left out, as a worklist may be very long."""
    every = (_row(each, reviews.get(each.facts.pixel_hash), unmarked) for each in entries)
    return [{name: cell for name, cell in row.items() if cell not in ("", None)} for row in every]


def progress(review: Review) -> dict[str, Any]:
    return {
        "complete": review.complete,
        "clusters": len(review.clusters),
        "decisions": len(review.decisions),
    }


def _row(entry: Entry, review: Review | None, unmarked: Container[str]) -> dict[str, Any]:
    about = entry.facts.acquisition
    named = None if about.view else _NAMED_VIEW.search(entry.image.upper())
    side, view = named.groups() if named else ("", about.view)
    form = about.view_modifier, "" if about.kind == "unknown" else about.kind, "raw" * about.raw
    return {
        "name": entry.image,
        "pixel_hash": entry.facts.pixel_hash,
        "status": entry.status,
        "reason": entry.reason,
        "score": None if entry.image in unmarked else entry.score,
        "side": about.side or side,
        "view": view,
        "form": " ".join(filter(None, form)),
        "patient": entry.patient,
        "exam": entry.kept("exam") or entry.exam,
        "date": entry.kept("StudyDate"),
        "progress": review and progress(review),
    }
