"""How many four-view exams are flagged, with a real cluster in one view and without.

python benchmarks/exams.py [MODEL]    (a name, a model folder, or one made by `train --folds`)

Each mini-MIAS film with a located cluster is put with three normal films, many times over. The four
views of a normal exam are of four patients, which is the worst case. A film is analysed once, by a
model that has not seen its patient, and is left out if there is none.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from planted import DATA

import microcalc
from microcalc.datasets import Input, read_truth
from microcalc.evaluation import match_proposals
from microcalc.records import DEFAULT_MIN_SCORE, Acquisition
from microcalc.results import FALSE_FLAG_RATE, Entry, assess_exams

DRAWS = 200
POSITIONS = [Acquisition(side=side, view=view) for side, view in product("LR", ("CC", "MLO"))]


def unseen_films(models):
    """Each normal or cluster film's case, its entry, and the best score of a mark on a cluster."""
    patients = defaultdict(list)
    for case in read_truth(DATA / "mias/truth.csv"):
        patients[case.patient].append((case, microcalc.read(case.image, case.spacing_mm)))
    for films in patients.values():
        fair = [m for m in models if not any(image.pixel_hash in m.seen for _, image in films)]
        for case, image in films:
            if fair and case.kind in ("normal", "cluster"):
                findings = microcalc.detect(image, fair[0])
                found = match_proposals(findings.proposals, case.clusters, image.spacing)
                entry = Entry(
                    image=case.image.name,
                    input=Input(case.image),
                    status="analysed",
                    reason="",
                    facts=image.facts,
                    patient=case.patient,
                    exam="one",
                    score=findings.score,
                    clusters=len(findings.clusters),
                )
                yield case, entry, found.cluster_scores.max(initial=0)


def status(films) -> str:
    views = zip(films, POSITIONS, strict=True)
    (exam,) = assess_exams(replace(e, facts=replace(e.facts, acquisition=p)) for e, p in views)
    return exam.status


def shares(name: str, statuses: list[str]) -> None:
    counts = Counter(statuses)
    cells = (f"{counts[s] / max(len(statuses), 1):10.0%}" for s in ("flagged", "marked", "clear"))
    print(f"{name:52}", *cells)


def main(source: str) -> None:
    folds = sorted(Path(source).glob("folds/model-*")) or sorted(Path(source).glob("model-*"))
    normals, clusters = defaultdict(list), []
    for case, entry, best in unseen_films([*map(microcalc.load_model, folds or [source])]):
        if case.kind == "normal":
            normals[case.patient].append(entry)
        else:
            clusters.append((entry, best))
    print(f"Unseen: {len(clusters)} cluster films, and normal films of {len(normals)} patients")
    if len(normals) < len(POSITIONS):
        sys.exit(
            "The model has seen nearly every normal film; give a folder made by train --folds."
        )
    rng, patients = np.random.default_rng(0), list(normals.values())

    def drawn(count: int) -> list[Entry]:
        chosen = (patients[n] for n in rng.choice(len(patients), count, replace=False))
        return [films[rng.integers(len(films))] for films in chosen]

    exams = [
        (status([entry, *drawn(3)]), best >= DEFAULT_MIN_SCORE) for entry, best in clusters * DRAWS
    ]
    print(f"{'Exams':52}", *(f"{s:>10}" for s in ("flagged", "marked", "clear")))
    shares("With a cluster film", [each for each, _ in exams])
    shares("Of those, with a mark on the cluster", [each for each, hit in exams if hit])
    normal = [status(drawn(4)) for _ in range(10 * DRAWS)]
    shares(f"Normal, of which at most {FALSE_FLAG_RATE:.0%} are to be flagged", normal)
    quiet = [replace(entry, score=0.0, clusters=0) for entry in drawn(3)]
    by_itself = sum(status([replace(e, score=best), *quiet]) == "flagged" for e, best in clusters)
    print(f"The cluster's own mark flags the exam for {by_itself} of {len(clusters)} films")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        sys.exit(__doc__)
    main(sys.argv[1] if sys.argv[1:] else "default")
