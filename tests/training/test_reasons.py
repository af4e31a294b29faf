"""What the reason for a rejection teaches the spot classifiers."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from microcalc import load_model, trace
from microcalc.detection.classify import MIMIC, TISSUE
from microcalc.records import Case, Remark
from microcalc.simulation import phantom
from microcalc.training import Config
from microcalc.training.examples import UNSURE, detail_examples, labels_of
from microcalc.training.fitting import fit
from microcalc.training.scenes import Scene
from microcalc.training.sources import survey

SPOTS_ONLY = """
classifier = { scenes = 6, ammlp = { epochs = 6 } }
detail = { scenes = 0 }
context = { scenes = 0 }
"""


@pytest.fixture(scope="module")
def marked():
    image, (circle,) = phantom(8, 0.1, clusters=1)
    return trace(image), replace(circle, radius_px=circle.radius_px + 15)


def rejected(stages, circle, reason, **more):
    case = Case(Path(), "partial", rejected=(circle,), remarks={circle: Remark(reason)}, **more)
    return Scene(stages.tissue, case=case)


def inside(stages, circle):
    places = stages.tissue.to_stored(stages.candidates.xy)
    return np.array([math.dist(p, (circle.x_px, circle.y_px)) <= circle.radius_px for p in places])


@pytest.mark.parametrize("reason", ["artery", "coarse", "artefact"])
def test_only_the_plain_spots_of_a_mimic_are_taught_as_one(marked, reason):
    stages, circle = marked
    scene = rejected(stages, circle, reason)
    labels, heights = labels_of(stages.candidates, scene), stages.candidates.heights[:, 0]
    assert set(labels[inside(stages, circle)]) == {MIMIC, UNSURE}
    assert set(labels[~inside(stages, circle)]) == {UNSURE}
    assert heights[labels == MIMIC].min() > 1.5 * np.median(heights)
    assert set(detail_examples(stages, scene, np.random.default_rng(0))[1]) == {MIMIC}


def test_nothing_there_teaches_tissue(marked):
    stages, circle = marked
    labels = labels_of(stages.candidates, rejected(stages, circle, "nothing"))
    assert (labels == np.where(inside(stages, circle), TISSUE, UNSURE)).all()


def test_a_bare_rejection_or_one_on_a_cluster_teaches_no_spot(marked):
    stages, circle = marked
    for scene in (
        rejected(stages, circle, ""),
        rejected(stages, circle, "artery", clusters=(circle,)),
    ):
        assert set(labels_of(stages.candidates, scene)) == {UNSURE}


def test_training_learns_the_class_that_the_reason_names(tmp_path):
    (image, (circle,)), normal = phantom(8, 0.2, clusters=1), phantom(1, 0.2, clusters=0)[0]
    tifffile.imwrite(tmp_path / "marked.tif", image.pixels)
    tifffile.imwrite(tmp_path / "normal.tif", normal.pixels)
    (tmp_path / "small.toml").write_text(SPOTS_ONLY)
    config, odds = Config.read(tmp_path / "small.toml"), {}
    for reason in "artery", "nothing":
        case = Case(tmp_path / "marked.tif", "partial", "a", 0.2, (), (circle,))
        case = replace(case, remarks={circle: Remark(reason)})
        sources = survey([case, Case(tmp_path / "normal.tif", "normal", "b", 0.2)])
        stages = trace(image, fit(sources, config, 0, load_model()))
        plain = labels_of(stages.candidates, rejected(stages, circle, "artery")) == MIMIC
        odds[reason] = stages.classified.log_odds[plain, 1].mean()
    assert odds["artery"] > odds["nothing"] + 1
