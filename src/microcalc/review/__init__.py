"""The review page of a results folder, its decisions, and the truth table that they make."""

from microcalc.review.agreement import Agreement, Overlap, compare_readers
from microcalc.review.decisions import Decision, Review
from microcalc.review.export import Export, export_truth
from microcalc.review.store import Store

__all__ = [
    "Agreement",
    "Decision",
    "Export",
    "Overlap",
    "Review",
    "Store",
    "compare_readers",
    "export_truth",
]
