"""Marks against truth: the hit rule, the curves, and intervals from resampling patients.

`evaluate` measures a results folder, and `report`, which alone loads Matplotlib, writes it up.
"""

from microcalc.evaluation.curves import RATES, Froc, ImageScores, Roc
from microcalc.evaluation.evaluating import Evaluation, evaluate
from microcalc.evaluation.judging import Protocol
from microcalc.evaluation.matching import HitRule, Match, match, match_proposals
from microcalc.evaluation.resampling import Estimate

__all__ = [
    "RATES",
    "Estimate",
    "Evaluation",
    "Froc",
    "HitRule",
    "ImageScores",
    "Match",
    "Protocol",
    "Roc",
    "evaluate",
    "match",
    "match_proposals",
]
