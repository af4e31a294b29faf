"""Score cross-validated models on the planted test set and on the real clusters.

python benchmarks/accuracy.py MODEL_DIR...    (folders made by `microcalc train --folds`)
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from planted import DATA, DIFFUSE, Background, Target, digitals, donors, films, planted

import microcalc
from microcalc.datasets import read_truth
from microcalc.evaluation import RATES, Froc, ImageScores, match
from microcalc.records import DEFAULT_MIN_SCORE
from microcalc.results import Record

SENSITIVITIES = (0.5, 0.6, 0.7, 0.8)


@dataclass(frozen=True)
class Scored:
    patient: str
    density: str
    false_marks: np.ndarray
    targets: list[tuple[Target, float]]


def marks(image, model) -> np.ndarray:
    found = microcalc.detect(image, model).proposals
    return np.array([(c.x_px, c.y_px, c.score) for c in found]).reshape(-1, 3)


def score(background: Background, copies: list, models: list) -> Scored:
    """By the first model that has not seen the image; every fold sees whole patients."""
    model = next(m for m in models if background.image.pixel_hash not in m.seen)
    found = []
    for image, targets in copies:
        hit = match(marks(image, model), [t.circle for t in targets], image.spacing)
        found += zip(targets, hit.cluster_scores, strict=True)
    clean = marks(background.image, model)[:, 2]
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
    with Record.open(folder / "folds" / "results") as record:
        by_image: dict[str, list] = {}
        for mark in record.marks():
            by_image.setdefault(mark.image, []).append((mark.x_px, mark.y_px, mark.score))
    images = []
    for case in read_truth(DATA / "mias" / "truth.csv"):
        found = by_image.get(case.image.name, [])
        false = [mark[2] for mark in found] if case.kind == "normal" else None
        hit = match(found, case.clusters, case.spacing_mm)
        images.append(ImageScores(case.patient, hit.cluster_scores, false))
    print_froc("Real clusters", Froc(images))
    print("  diffuse films:", ", ".join(f"{name} {by_image[name][0][2]:.3f}" for name in DIFFUSE))


def main(folders: list[Path]) -> None:
    models = {f: [*map(microcalc.load_model, sorted(f.glob("folds/model-*")))] for f in folders}
    cut, results = donors(), {folder: {} for folder in folders}
    for medium, backgrounds in ("film", films()), ("digital", digitals()):
        for background in backgrounds:
            copies = list(planted(background, cut))
            for folder in folders:
                # No model has seen the digital images, so the one trained on all films serves.
                usable = (
                    [microcalc.load_model(folder), *models[folder]]
                    if medium == "digital"
                    else models[folder]
                )
                results[folder].setdefault(medium, []).append(score(background, copies, usable))
    for folder, media in results.items():
        print(f"\n===== {folder}")
        print_real(folder)
        curve = froc(media["film"])
        print_froc("Planted in film", curve)
        _, rates, found = curve.curve()
        for wanted in SENSITIVITIES:
            needed = np.append(rates, np.nan)[np.searchsorted(found, wanted)]
            print(f"  false marks needed to find {wanted:.0%}: {needed:.3f}")
        print_breakdown(media["film"])
        rate, found = froc(media["digital"]).at(DEFAULT_MIN_SCORE)
        print(f"\nPlanted in digital images: {found:.1%} found at the default threshold,")
        print(f"  with {rate:.2f} marks per unplanted image, which may hold real calcifications")
        print_breakdown(media["digital"])


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]] or sys.exit(__doc__))
