"""The paper's experiment: what each of its ideas is worth, on regions of labelled images."""

from microcalc.study.config import Config, Learner
from microcalc.study.run import study

__all__ = ["Config", "Learner", "study"]
