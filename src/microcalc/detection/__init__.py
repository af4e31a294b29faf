"""The detector. Each of its nine stages is a file here, and `detector.py` gives their order:

prepare, enhance, segment, classify, refine, group, confirm, examine, describe.
The folders hold what the stages draw on.
"""

from microcalc.detection.breast.mask import breast_mask
from microcalc.detection.detector import Trace, detect, measure, trace
from microcalc.detection.explain import Explanation, explain

__all__ = ["Explanation", "Trace", "breast_mask", "detect", "explain", "measure", "trace"]
