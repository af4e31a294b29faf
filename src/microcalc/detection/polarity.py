"""Whether an image is a negative, in which every calcification is dark and would be missed.

The background cannot tell: air may have been blackened, and a spot view has a white surround.
So the tissue decides and, where it leaves a doubt, a search for clusters both ways round.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from microcalc.detection.prepare import WORKING_MM, Tissue, prepare
from microcalc.detection.relief import bright_evidence
from microcalc.errors import Refusal
from microcalc.records import DEFAULT_MIN_SCORE, Cluster, Mammogram

Search = Callable[[Tissue], Sequence[Cluster]]

_DARK_TISSUE = "its dense tissue is dark"
_DARK_SPECKS = "it shows a plain cluster of dark specks, and none of bright ones"

# Levels of `bright_evidence`: one that spares the search, one whose opposite is refused unless
# clusters overrule it, and one that nothing overrules.
_ENOUGH, _LIKELY, _CERTAIN = 3.5, 5.0, 10.0
# Flaws in a film are dark specks too, so the more it looks a positive, the plainer they must be.
_EVIDENCES, _PLAIN_SCORES = (0, _ENOUGH), (0.88, 0.97)

# What may be white air: this share of an image this long, this near to the top of its range.
_MUCH, _WHOLE_VIEW_MM, _NEAR = 0.12, 120, 0.07
_WHITE_OVER_BLACK = 2
_GLANCE = 32, 32
# Leaving air out shrinks the tissue to this share or less.
_WITHOUT_AIR = 0.85


def check_polarity(tissue: Tissue, search: Search) -> None:
    if cause := _why_negative(tissue, search):
        inverted = tissue.image.acquisition.polarity == "inverted"
        remedy = "leave out --invert" if inverted else "pass --invert"
        raise Refusal(f"the image is a negative: {cause}; {remedy}")


def _why_negative(tissue: Tissue, search: Search) -> str:
    """Empty if it is none."""
    polarity, (white, black) = tissue.image.acquisition.polarity, _extremes(tissue.image)
    # A header is doubted only where its image looks like a whole view with white air.
    if polarity == "stated" and white <= max(_MUCH, _WHITE_OVER_BLACK * black):
        return ""
    opposite = cache(lambda: _inverted(tissue.image))
    evidence = bright_evidence(tissue)
    # White air passes for tissue, and drowns the evidence. Inverted, it is left out.
    may_hold_air = white > _MUCH and max(tissue.pixels.shape) * WORKING_MM >= _WHOLE_VIEW_MM
    if may_hold_air and (other := opposite()) and _area(other) < _WITHOUT_AIR * _area(tissue):
        evidence = -bright_evidence(other)
    if evidence < -_CERTAIN:
        return _DARK_TISSUE
    # Whoever inverts a positive must not get an empty result for it, so more is asked of them.
    if polarity == "stated" or evidence > (_CERTAIN if polarity == "inverted" else _ENOUGH):
        return ""
    if not (other := opposite()):
        return ""
    dark_score = _best_score(search(other), tissue)
    if evidence < -_LIKELY:
        marked = _best_score(search(tissue), other) > max(dark_score, DEFAULT_MIN_SCORE)
        return "" if marked else _DARK_TISSUE
    plain = np.interp(evidence, _EVIDENCES, _PLAIN_SCORES)
    return _DARK_SPECKS if dark_score >= plain > _best_score(search(tissue), other) else ""


def _best_score(clusters: Sequence[Cluster], opposite: Tissue) -> float:
    """Of those in tissue both ways round, unlike the letters of a label in white air."""
    xy = opposite.to_working(np.reshape([(c.x_px, c.y_px) for c in clusters], (-1, 2)))
    in_box = np.flatnonzero(((xy >= 0) & (xy + 1 < opposite.pixels.shape[::-1])).all(axis=1))
    in_tissue = in_box[opposite.cells.take(opposite.cell_of(xy[in_box])) > 0]
    return max((clusters[i].score for i in in_tissue), default=0)


def _area(tissue: Tissue) -> int:
    return int(np.count_nonzero(tissue.cells))


def _extremes(image: Mammogram) -> tuple[float, float]:
    """The shares of a whole view that are white and black. None of a crop counts."""
    if max(image.shape_at(1)) < _WHOLE_VIEW_MM:
        return 0, 0
    grey = cv2.resize(image.pixels, _GLANCE, interpolation=cv2.INTER_NEAREST_EXACT)
    near = _NEAR * float(np.ptp(grey))
    return float(np.mean(grey > grey.max() - near)), float(np.mean(grey < grey.min() + near))


def _inverted(image: Mammogram) -> Tissue | None:
    try:
        return prepare(replace(image, pixels=image.pixels.max() - image.pixels))
    except Refusal:
        return None
