"""Makes stages.png, a phantom's region through the stages: python docs/stages_picture.py"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from microcalc.datasets import write_truth
from microcalc.records import Case
from microcalc.simulation import phantom
from microcalc.study import Config, Learner, study

with TemporaryDirectory() as folder:
    work, cases = Path(folder), []
    for seed in range(12):
        image, circles = phantom(seed, 0.2, clusters=int(seed < 3))
        cv2.imwrite(str(path := work / f"{seed}.png"), image.pixels)
        cases.append(Case(path, "cluster" if circles else "normal", str(seed), 0.2, circles))
    write_truth(cases, work / "truth.csv")
    config = Config(seeds=2, training_spots=(5000,), learners=(Learner(name="Gaussian"),))
    study(work / "truth.csv", work / "study", config)
    shutil.copy(work / "study" / "stages.png", Path(__file__).with_name("stages.png"))
