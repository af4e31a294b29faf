"""A results folder: the SQLite record of a run, and the tables and pictures exported from it."""

from microcalc.results.entries import Entry, Mark, Outcome, Run
from microcalc.results.inputs import Input, gather
from microcalc.results.record import Record

__all__ = ["Entry", "Input", "Mark", "Outcome", "Record", "Run", "gather"]
