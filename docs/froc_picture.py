"""Draw froc.svg from made-up scores: python docs/froc_picture.py"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from microcalc.datasets import write_truth
from microcalc.datasets.tables import write_table
from microcalc.evaluation import evaluate
from microcalc.evaluation.report import write_report
from microcalc.records import Case, Circle

SKILLS = {"one detector": 2.6, "another": 1.4}

with TemporaryDirectory() as name:
    folder, random = Path(name), np.random.default_rng(0)
    cases = [Case(folder / f"n{n}", "normal", f"n{n}") for n in range(150)]
    cases += [
        Case(folder / f"c{n}", "cluster", f"c{n}", 0.1, (Circle(9, 9, 9),)) for n in range(90)
    ]
    write_truth(cases, folder / "truth.csv")
    for detector, skill in SKILLS.items():
        marks = [
            (case.image, 9, 9, score)
            for case in cases
            for score in (random.normal(skill, 1.2, 1) if case.clusters else random.normal(0, 1, 6))
        ]
        images = [(case.image, "analysed") for case in cases]
        write_table(folder / detector / "images.csv", ["image", "status"], images)
        write_table(folder / detector / "clusters.csv", ["image", "x_px", "y_px", "score"], marks)
    write_report(evaluate(folder / "truth.csv", {each: folder / each for each in SKILLS}), folder)
    shutil.copy(folder / "froc.svg", Path(__file__).parent)
