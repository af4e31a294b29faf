"""A results folder: `store` keeps the record of a run, and all else here is exported from it.

exams, tables   one answer for each exam and breast, and the CSV tables
frames          the tables as data frames
overlay         a picture for each image
masks, coco     masks and crops for each image, and one file with all outlines
rereading       an image's pixels again, if they are still those that were analysed
png             the file that pictures, masks and crops are saved as
dicom           DICOM objects for each image and study
"""

from microcalc.datasets import Input
from microcalc.results.exams import FALSE_FLAG_RATE, Exam, assess_exams
from microcalc.results.frames import Frames, load_results
from microcalc.results.store import Entry, Mark, Outcome, Record, Run
from microcalc.results.tables import Tables, export

__all__ = [
    "FALSE_FLAG_RATE",
    "Entry",
    "Exam",
    "Frames",
    "Input",
    "Mark",
    "Outcome",
    "Record",
    "Run",
    "Tables",
    "assess_exams",
    "export",
    "load_results",
]
