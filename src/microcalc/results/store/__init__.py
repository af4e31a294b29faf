"""The record of a run: one SQLite file that holds every image and every proposal."""

from microcalc.results.store.entries import Entry, Mark, Outcome, Run, Stamp
from microcalc.results.store.record import Record

__all__ = ["Entry", "Mark", "Outcome", "Record", "Run", "Stamp"]
