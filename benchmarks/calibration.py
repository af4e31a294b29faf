"""Whether recalibrating helps, and how many normal exams are flagged, at simulated sites.

python benchmarks/calibration.py MODEL_DIR    (a folder made by `microcalc train --folds`)

The detector runs once on each normal image at each site, with the fold's model that has not seen
the patient. All else is statistics on that evidence.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from planted import DATA

import microcalc
from microcalc.datasets import read_truth
from microcalc.detection import Trace
from microcalc.detection.merge import distinct_evidence
from microcalc.detection.prepare import prepare
from microcalc.evaluation.resampling import RESAMPLES, estimate, number_patients
from microcalc.models import Model, Scale
from microcalc.models.calibration import DEFAULT_RATE
from microcalc.records import DEFAULT_MIN_SCORE
from microcalc.results import FALSE_FLAG_RATE
from microcalc.results.exams import exam_score
from microcalc.training.scales import fit_scale, weighed

SPLITS, VIEWS = 200, (1, 2, 4)


def dust(shape, share, rng):
    return 14 * cv2.GaussianBlur((rng.random(shape) < share).astype(np.float32), (5, 5), 0.6)


SITES = {
    "the same": lambda film, noise, rng: film,
    "sharpened": lambda film, noise, rng: 4 * film - 3 * cv2.GaussianBlur(film, (0, 0), 3),
    "some dust": lambda film, noise, rng: film + noise * dust(film.shape, 2e-4, rng),
    "blurred": lambda film, noise, rng: cv2.GaussianBlur(film, (7, 7), 1),
    "noisy": lambda film, noise, rng: film + rng.normal(0, noise, film.shape),
    "twice as noisy": lambda film, noise, rng: film + rng.normal(0, 2 * noise, film.shape),
    "much dust": lambda film, noise, rng: film + noise * dust(film.shape, 6e-4, rng),
}


class Normal(NamedTuple):
    patient: str
    fold: int
    proposals: np.ndarray
    marks: np.ndarray
    """The evidence of the proposals that are left when neighbours have joined."""


def analysed(image, patient: str, fold: int, model: Model) -> Normal:
    trace = Trace(prepare(image), model)
    evidence = trace.proposals.evidence
    scores = model.calibration.scale(trace.tissue.has_detail).score(evidence)
    is_mark = np.isin(scores, [cluster.score for cluster in trace.clusters])
    return Normal(patient, fold, distinct_evidence(trace.proposals), evidence[is_mark])


def gather(folder: Path) -> dict[str, list[Normal]]:
    models = [microcalc.load_model(path) for path in sorted(folder.glob("folds/model-*"))]
    sites, rng = defaultdict(list), np.random.default_rng(0)
    for table in "mias", "digital":
        for case in (c for c in read_truth(DATA / table / "truth.csv") if c.kind == "normal"):
            image = microcalc.read(case.image, case.spacing_mm)
            (fold,) = (n for n, model in enumerate(models) if image.pixel_hash not in model.seen)
            if table == "digital":
                sites[table].append(analysed(image, case.patient, fold, models[fold]))
                continue
            film, noise = image.pixels.astype(np.float32), prepare(image).typical_noise
            for name, change in SITES.items():
                pixels = np.rint(16 * change(film, noise, rng)).clip(0).astype(np.uint16)
                changed = replace(image, pixels=pixels)
                sites[name].append(analysed(changed, case.patient, fold, models[fold]))
    return sites


def fitted(images: list[Normal]) -> Scale:
    evidence, patients = [i.proposals for i in images], [i.patient for i in images]
    return fit_scale(evidence, patients, np.random.default_rng(0))


def rate(scale: Scale, images: list[Normal]) -> float:
    scores = scale.score(np.concatenate([image.marks for image in images]))
    return np.sum(scores >= DEFAULT_MIN_SCORE) / len(images)


def print_recalibration(name: str, images: list[Normal], old: Scale) -> None:
    """Half the patients recalibrate, and the other half judge."""
    patients, rng = sorted({image.patient for image in images}), np.random.default_rng(0)
    misses, moved = [], 0
    for _ in range(SPLITS):
        half = set(rng.permutation(patients)[: len(patients) // 2])
        fresh = fitted([image for image in images if image.patient in half])
        others = [image for image in images if image.patient not in half]
        scales = old, fresh, weighed(old, fresh)
        misses.append([abs(rate(scale, others) - DEFAULT_RATE) for scale in scales])
        moved += scales[-1] != old
    means = "".join(f"{miss:10.3f}" for miss in np.mean(misses, axis=0))
    print(f"{name:16}{rate(old, images):10.2f}{means}{moved:10}")


def flagged(images: list[Normal], scales: dict[int, Scale], views: int) -> str:
    """The share of exams of so many views, each from another patient, which is the worst case."""
    owners, patients = number_patients(image.patient for image in images)
    bests = [scales[image.fold].score(image.marks).max(initial=0) for image in images]
    flags = [exam_score(best, views) >= 1 / (1 + FALSE_FLAG_RATE) for best in bests]

    def share(weights):
        return np.array([1 - (1 - np.average(flags, weights=weights[owners])) ** views])

    return "{:4.0%} ({:.0%} to {:.0%})".format(*estimate(share, patients, RESAMPLES, 0)[0])


def print_exams(name: str, images: list[Normal]) -> None:
    """Each fold is calibrated on the site's other folds."""
    folds = {image.fold for image in images}
    scales = {fold: fitted([image for image in images if image.fold != fold]) for fold in folds}
    straight = {fold: scale.model_copy(update={"tail": 1}) for fold, scale in scales.items()}
    shares = [flagged(images, scales, views) for views in VIEWS] + [flagged(images, straight, 4)]
    print(f"{name:16}" + "".join(f"{share:20}" for share in shares))


def main(folder: Path) -> None:
    sites = gather(folder)
    old = fitted(sites["the same"])
    print(f"The mean distance from {DEFAULT_RATE} false marks per image, over {SPLITS} splits")
    print(
        f"{'Site':16}" + "".join(f"{h:>10}" for h in ("rate", "old", "fresh", "weighed", "moved"))
    )
    for name in SITES:
        print_recalibration(name, sites[name], old)
    print(f"\nNormal exams flagged, where at most {FALSE_FLAG_RATE:.0%} are promised")
    print(f"{'Views':16}" + "".join(f"{h!s:20}" for h in (*VIEWS, "4, without a tail")))
    for name in (*SITES, "digital"):
        print_exams(name, sites[name])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
