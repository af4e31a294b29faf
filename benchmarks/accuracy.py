"""Score cross-validated models on the planted test set and on the real clusters.

python benchmarks/accuracy.py MODEL_DIR...    (folders made by `microcalc train --folds`)
"""

import runpy
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from planted import (
    DATA,
    DIFFUSE,
    DIGITAL,
    Background,
    Target,
    digitals,
    donors,
    films,
    planted,
    target_scores,
)

import microcalc
from microcalc.datasets import read_truth
from microcalc.detection.prepare import prepare
from microcalc.evaluation import RATES, Froc, ImageScores, match_proposals
from microcalc.models import Calibration, Model, Scale
from microcalc.records import DEFAULT_MIN_SCORE
from microcalc.simulation import Planting, plant

SENSITIVITIES = (0.5, 0.6, 0.7, 0.8)


@dataclass(frozen=True)
class Scored:
    patient: str
    density: str
    false_marks: np.ndarray
    targets: list[tuple[Target, float]]


def score(background: Background, copies: list, model: Model) -> Scored:
    found = []
    for image, targets in copies:
        scores = target_scores(microcalc.detect(image, model), image, targets)
        found += zip(targets, scores, strict=True)
    clean = np.array([mark.score for mark in microcalc.detect(background.image, model).proposals])
    return Scored(background.patient, background.density, clean, found)


def froc(scored: list[Scored]) -> Froc:
    return Froc(ImageScores(s.patient, [v for _, v in s.targets], s.false_marks) for s in scored)


def print_froc(title: str, curve: Froc) -> None:
    rate, found = curve.at(DEFAULT_MIN_SCORE)
    print(f"\n{title}: {len(curve.cluster_scores)} clusters, {curve.images} normal images")
    print(f"  default threshold: {found:.1%} found, {rate:.2f} false marks per image")
    for rate, (value, low, high) in zip(RATES, curve.intervals(), strict=True):
        count = round(value * len(curve.cluster_scores))
        print(f"  at {rate:<5}: {count:4} = {value:.1%} ({low:.1%} to {high:.1%})")


def print_breakdown(scored: list[Scored]) -> None:
    groups: dict[str, list[bool]] = {}
    for image in scored:
        for target, value in image.targets:
            contrast = ("under 4.5", "4.5 to 6.5", "over 6.5")[
                np.digitize(target.contrast, [4.5, 6.5])
            ]
            count = ("4 to 7", "8 to 14", "15 or more")[np.digitize(target.count, [8, 15])]
            for name in (
                f"generator {target.generator}",
                f"density {image.density}",
                f"contrast {contrast}",
                f"count {count}",
            ):
                groups.setdefault(name, []).append(value >= DEFAULT_MIN_SCORE)
    for name, hits in sorted(groups.items()):
        print(f"  {name:22} {np.mean(hits):.1%} of {len(hits)} at the default threshold")


def print_real(folder: Path) -> None:
    """By the rule of `../shared/score.py`, which also lets a wide mark find a cluster."""
    results, yardstick = folder / "folds" / "results", runpy.run_path(DATA.parent / "score.py")
    tables = microcalc.load_results(results)
    for kind in "mias", "digital":
        found, total = yardstick["found_per_rate"](DATA / kind / "truth.csv", results)
        print(f"\nReal clusters in {kind}, found of {total} at each rate: {found}")
        cases = read_truth(DATA / kind / "truth.csv")
        normals = {f"{kind}/{case.image.name}" for case in cases if case.kind == "normal"}
        scores = tables.clusters.score[tables.clusters.image.isin(normals)]
        for name, least in ("default", DEFAULT_MIN_SCORE), ("four-view exam", 1 / 1.025):
            print(f"  {name} threshold: {sum(scores >= least)} marks on {len(normals)} normals")
        best = tables.images.set_index("image").score
        for case in cases:
            if case.image.name in DIFFUSE or (case.clusters and kind == "digital"):
                print(f"  {case.image.name}: {best[f'{kind}/{case.image.name}']:.3f}")


def print_crops_and_scanners(folder: Path) -> None:
    """The crops that each fold left out, and how the scanners' false marks differ."""
    clusters = microcalc.load_results(folder / "folds" / "results").clusters
    marks = clusters[clusters.score >= DEFAULT_MIN_SCORE].image.value_counts()
    print("\nMarks per normal image at the default threshold")
    for prefix in "kau", "nyu":
        cases = read_truth(DATA / "digital" / "truth.csv")
        names = [c.image.name for c in cases if c.kind == "normal" and prefix in c.image.name]
        print(
            f"  {prefix}: {sum(marks.get(f'digital/{name}', 0) for name in names)} on {len(names)}"
        )
    found = sum(len(microcalc.detect(each.image, folder).clusters) for each in digitals())
    print(f"  GE, by the final model: {found} on {len(DIGITAL)}")
    crops = pd.read_csv(DATA / "ddsm-crops" / "train.csv")
    crops["marks"] = [marks.get(f"ddsm-crops/{name}", 0) for name in crops.image]
    print("Crops with a mark:", crops.groupby("role").marks.agg(lambda n: (n > 0).mean()).round(3))
    tissue = crops[crops.role == "tissue"]
    cm2 = sum(microcalc.read(DATA / "ddsm-crops" / n, 0.05).pixels.size for n in tissue.image) / 4e4
    print(f"  tissue: {tissue.marks.sum()} marks on {cm2 / 125:.1f} breasts' area")


def by_shape(background: Background, model: Model) -> Iterator[tuple[str, bool]]:
    """Whether each of the simulator's own clusters is marked, at a faint and a plain contrast."""
    tissue, rng = prepare(background.image), np.random.default_rng(list(background.name.encode()))
    for name, contrast in ("faint", 5), ("plain", 10):
        settings = Planting(clusters=8, strays=0, mimics=0, speckled_share=0, contrast=contrast)
        image, items = plant(tissue, rng, settings)
        found = microcalc.detect(image, model).proposals
        for item in (item for item in items if item.kind == "cluster"):
            (best,) = match_proposals(found, [item.circle], image.spacing).cluster_scores
            yield f"{item.shape}, {name}", best >= DEFAULT_MIN_SCORE


def variants(model: Model, medium: str) -> dict[str, Model]:
    """The model, and the same with one stage swapped or left out, without training again."""
    som = model.stages.segmentation.model_copy(update={"method": "som"})
    both = {"whole": model, "no picture": replace(model, picture=None)}
    if medium == "digital":
        return both | {"no detail": replace(model, detail=None)}
    return both | {
        # Spot sums need a calibration of their own; this one keeps their order and joins nothing.
        "no context": replace(
            model, context=None, picture=None, calibration=Calibration(coarse=Scale(intercept=5))
        ),
        "SOM": replace(model, stages=model.stages.model_copy(update={"segmentation": som})),
    }


def print_planted(results: dict[str, dict[str, list[Scored]]]) -> None:
    film, digital = results["film"], results["digital"]
    curve = froc(film["whole"])
    print_froc("Planted in film", curve)
    _, rates, found = curve.curve()
    for wanted in SENSITIVITIES:
        needed = np.append(rates, np.nan)[np.searchsorted(found, wanted)]
        print(f"  false marks needed to find {wanted:.0%}: {needed:.3f}")
    print_breakdown(film["whole"])
    for name in "no picture", "no context", "SOM":
        print(f"  {name}: {froc(film[name]).sensitivity([0.25])[0]:.1%} at 0.25")

    print("\nPlanted in digital images, whose own marks may be real calcifications")
    for name in "whole", "no picture", "no detail":
        rate, found = froc(digital[name]).at(DEFAULT_MIN_SCORE)
        print(f"  {name}: {found:.1%} at the default threshold, {rate:.2f} marks when unplanted")
    print_breakdown(digital["whole"])


def main(folders: list[Path]) -> None:
    cut = donors()
    results = {folder: defaultdict(lambda: defaultdict(list)) for folder in folders}
    shapes = {folder: defaultdict(list) for folder in folders}
    for medium, backgrounds in ("film", films()), ("digital", digitals()):
        for background in backgrounds:
            copies = list(planted(background, cut))
            for folder in folders:
                for model in map(microcalc.load_model, sorted(folder.glob("folds/model-*"))):
                    # A film is new to one fold's model, and a digital image to all of them.
                    if background.image.pixel_hash not in model.seen:
                        for shape, marked in by_shape(background, model):
                            shapes[folder][f"{shape}, {medium}"].append(marked)
                        for name, variant in variants(model, medium).items():
                            results[folder][medium][name].append(score(background, copies, variant))
    for folder in folders:
        print(f"\n===== {folder}")
        print_real(folder)
        if microcalc.load_model(folder).picture:
            print_crops_and_scanners(folder)
        print_planted(results[folder])
        print("\nThe simulator's shapes, at the default threshold")
        for shape, marked in sorted(shapes[folder].items()):
            print(f"  {shape:40} {np.mean(marked):.0%} of {len(marked)}")


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]] or sys.exit(__doc__))
