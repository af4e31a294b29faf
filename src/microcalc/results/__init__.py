"""A results folder: the SQLite record of a run, and the tables and pictures exported from it."""

from microcalc.results.entries import Entry, Mark, Outcome, Run
from microcalc.results.exams import FALSE_FLAG_RATE, Exam, assess_exams
from microcalc.results.inputs import Input, gather
from microcalc.results.record import Record
from microcalc.results.tables import export

__all__ = [
    "FALSE_FLAG_RATE",
    "Entry",
    "Exam",
    "Input",
    "Mark",
    "Outcome",
    "Record",
    "Run",
    "assess_exams",
    "export",
    "gather",
]
