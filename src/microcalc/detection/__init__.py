"""The detector: one file a stage, and `detector.py`, which lists them."""

from microcalc.detection.breast import breast_mask
from microcalc.detection.detector import Trace, detect, trace
from microcalc.detection.explain import Explanation, explain

__all__ = ["Explanation", "Trace", "breast_mask", "detect", "explain", "trace"]
