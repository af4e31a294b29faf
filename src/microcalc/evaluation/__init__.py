"""Marks against truth: the hit rule, the curves, and intervals from resampling patients."""

from microcalc.evaluation.curves import RATES, Froc, ImageScores, Roc
from microcalc.evaluation.matching import HitRule, Match, match
from microcalc.evaluation.resampling import Estimate

__all__ = ["RATES", "Estimate", "Froc", "HitRule", "ImageScores", "Match", "Roc", "match"]
