"""Whether an image is a negative, in which every calcification is dark and would be missed.

The background cannot tell: air may have been blackened, and a spot view has a white surround.
So the tissue and its specks decide and, where they leave a doubt, the scores of the inverse.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from microcalc.detection.checks.polarity_signs import bright_evidence
from microcalc.detection.checks.specks import find_specks
from microcalc.detection.prepare import WORKING_MM, Tissue, prepare
from microcalc.errors import Refusal
from microcalc.geometry import WHOLE_VIEW_MM
from microcalc.records import DEFAULT_MIN_SCORE, Array, Mammogram

Search = Callable[[Tissue], tuple[Array, Array]]
"""Gives the centres of the proposals, in working pixels, and their scores."""

_DARK_TISSUE = "its dense tissue is dark"
_DARK_SPECKS = "it shows a plain cluster of dark specks, and no better one of bright ones"

# Levels of `bright_evidence`: one that spares the search, one whose opposite counts unless clusters
# overrule it, and one that nothing overrules.
_ENOUGH, _LIKELY, _CERTAIN = 3.5, 5.0, 10.0
# A crop has few fibres, so its bright specks add to the evidence. Dark ones may be flaws, so they
# only call for the search.
_SPECKS_WEIGHT, _MOST_FOR_SPECKS, _DARKER = 12, 6, -0.3
# Flaws in a film are dark specks too, so the more it looks a positive, the plainer they must be.
# Scores are calibrated by their false marks, so these hold for any model.
_EVIDENCES, _PLAIN_SCORES = (1, _ENOUGH), (DEFAULT_MIN_SCORE, 0.95)

# What may be white air: this share of a whole view, this near to the top of its range.
_MUCH, _NEAR = 0.12, 0.07
_WHITE_OVER_BLACK = 2
_GLANCE = 32, 32
# Leaving air out shrinks the tissue to this share or less.
_WITHOUT_AIR = 0.85


def as_positive(tissue: Tissue, search: Search) -> Tissue:
    """The tissue, if dense is bright in it. A negative is refused.

    Where a header calls a negative a positive, nobody could be asked to know better, so the result
    is the tissue of its inverse.
    """
    opposite, polarity = cache(lambda: _inverted(tissue.image)), tissue.image.acquisition.polarity
    if not (cause := _why_negative(tissue, opposite, search)):
        return tissue
    if polarity == "stated":
        return opposite() or tissue
    remedy = "leave out --invert" if polarity == "inverted" else "pass --invert"
    raise Refusal(f"the image is a negative: {cause}; {remedy}")


def _why_negative(tissue: Tissue, opposite: Callable[[], Tissue | None], search: Search) -> str:
    """Empty if it is none."""
    polarity, (white, black) = tissue.image.acquisition.polarity, _extremes(tissue.image)
    # A header is doubted only where its image looks like a whole view with white air.
    if polarity == "stated" and white <= max(_MUCH, _WHITE_OVER_BLACK * black):
        return ""
    evidence = bright_evidence(tissue)
    # White air passes for tissue, and drowns the evidence. Inverted, it is left out.
    may_hold_air = white > _MUCH and max(tissue.pixels.shape) * WORKING_MM >= WHOLE_VIEW_MM
    if may_hold_air and (other := opposite()) and _area(other) < _WITHOUT_AIR * _area(tissue):
        evidence = -bright_evidence(other)
    specks = None if _is_view(tissue.image) else find_specks(tissue)
    balance = specks.balance if specks else 0
    evidence += min(max(_SPECKS_WEIGHT * balance, 0), _MOST_FOR_SPECKS)
    if evidence < -_CERTAIN:
        return _DARK_TISSUE
    # Whoever inverts a positive must not get an empty result for it, so more is asked of them.
    enough = {"stated": -_LIKELY, "assumed": _ENOUGH, "inverted": _CERTAIN}[polarity]
    if (evidence > enough and balance > _DARKER) or not (other := opposite()):
        return ""
    dark_score = _best_score(other, tissue, search)
    if evidence < -_LIKELY:
        # In a crop, an edge or a scratch can pass for dark fibres, so there any doubt is enough.
        to_beat = max(dark_score, DEFAULT_MIN_SCORE) if _is_view(tissue.image) else dark_score
        return "" if _best_score(tissue, other, search) >= to_beat else _DARK_TISSUE
    is_faint = dark_score < np.interp(evidence, _EVIDENCES, _PLAIN_SCORES)
    if is_faint or (specks and specks.are_pinholes):
        return ""
    return _DARK_SPECKS if dark_score > _best_score(tissue, other, search) else ""


def _best_score(tissue: Tissue, opposite: Tissue, search: Search) -> float:
    """Of the proposals in tissue both ways round, unlike the letters of a label in white air."""
    centres, scores = search(tissue)
    return float(scores[opposite.holds(tissue.to_stored(centres))].max(initial=0))


def _area(tissue: Tissue) -> int:
    return int(np.count_nonzero(tissue.cells))


def _is_view(image: Mammogram) -> bool:
    return max(image.shape_at(1)) >= WHOLE_VIEW_MM


def _extremes(image: Mammogram) -> tuple[float, float]:
    """The shares of a whole view that are white and black. None of a crop counts."""
    if not _is_view(image):
        return 0, 0
    grey = cv2.resize(image.pixels, _GLANCE, interpolation=cv2.INTER_NEAREST_EXACT)
    near = _NEAR * float(np.ptp(grey))
    return float(np.mean(grey > grey.max() - near)), float(np.mean(grey < grey.min() + near))


def _inverted(image: Mammogram) -> Tissue | None:
    try:
        return prepare(replace(image, pixels=image.pixels.max() - image.pixels))
    except Refusal:
        return None
