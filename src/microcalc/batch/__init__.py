"""Whole archives: every image in a process that may die, and every result saved as it comes."""

from microcalc.batch.run import detect_all
from microcalc.batch.summary import Summary

__all__ = ["Summary", "detect_all"]
