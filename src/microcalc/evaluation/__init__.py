"""Marks against truth: the hit rule, the curves, and intervals and tests by patient.

`evaluate` measures results folders, and `report`, which alone loads Matplotlib, writes them up.
"""

from microcalc.evaluation.curves import RATES, Froc, ImageScores, Roc
from microcalc.evaluation.evaluating import Evaluation, evaluate
from microcalc.evaluation.figures import Figure, Figures
from microcalc.evaluation.matching import HitRule, Match, match, match_proposals
from microcalc.evaluation.protocol import CALCIFICATION_RATES, Protocol
from microcalc.evaluation.resampling import Estimate
from microcalc.evaluation.significance import paired_test

__all__ = [
    "CALCIFICATION_RATES",
    "RATES",
    "Estimate",
    "Evaluation",
    "Figure",
    "Figures",
    "Froc",
    "HitRule",
    "ImageScores",
    "Match",
    "Protocol",
    "Roc",
    "evaluate",
    "match",
    "match_proposals",
    "paired_test",
]
