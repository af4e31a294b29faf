"""The study's figures, as tables for programs and as a summary for people."""

import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from microcalc.datasets.tables import write_table
from microcalc.records import Array
from microcalc.study.config import Comparison, Config, Variant
from microcalc.study.regions import Place
from microcalc.study.trials import Measures, Trial

_LABELS = {"region": "real", "spot": "derived"}


@dataclass(frozen=True)
class Round:
    """What one seed gave: for each variant its trial, or why it failed."""

    seed: int
    places: Sequence[Place]
    trials: Mapping[Variant, Trial | str]


def finished(rounds: Sequence[Round], variant: Variant) -> list[Trial]:
    """The variant's trial at each seed. If one failed there are none, as the rest would flatter."""
    trials = [trial for each in rounds if isinstance(trial := each.trials[variant], Trial)]
    return trials if len(trials) == len(rounds) else []


def summarise(rounds: Sequence[Round], config: Config, left_out: int) -> str:
    places, rows = rounds[0].places, list(config.comparisons())
    clusters = sum(place.kind == "cluster" for place in places)
    blocks = [
        "# The study",
        f"{clusters} regions with a cluster and {len(places) - clusters} normal ones, from "
        f"{len({place.image for place in places})} images (images of other kinds, left out: "
        f"{left_out}). {config.folds} folds, split by patient. Figures are percentages: the mean ± "
        f"the standard deviation over seeds {rounds[0].seed} to {rounds[-1].seed}. Every seed "
        "uses the same patients, so others would move the figures by more than this spread.",
        "The gain is in AUC, seed by seed: over the configured stages or, for a learner, over "
        f"{config.learners[0].name} on as many spots.",
        "## Regions: real labels",
        "A region is positive if the truth table puts a cluster there.",
        _markdown(rounds, rows, "region"),
        "## Single spots: derived labels",
        "No reader labelled a spot. A candidate is positive if it lies on a simulated "
        "calcification, planted in a normal region; the networks learn from such spots alone. "
        "These figures count candidates only, so read them beside the candidates per region and "
        "the share of what was planted that they reached.",
        _markdown(rounds, rows, "spot"),
        *_cautions(rounds, rows),
    ]
    return "\n\n".join(b if b[0] == "|" else textwrap.fill(b, 100) for b in blocks) + "\n"


def write_tables(rounds: Sequence[Round], config: Config, root: Path, out: Path) -> None:
    rows = list(config.comparisons())
    done = [
        (row, each.seed, trial)
        for row in rows
        for each in rounds
        if isinstance(trial := each.trials[row.variant], Trial)
    ]
    write_table(
        out / "measures.csv",
        ["topic", "variant", "seed", "unit", "labels", *Measures._fields],
        (
            [row.topic, row.name, seed, unit, labels, *np.round(getattr(trial, unit), 4)]
            for row, seed, trial in done
            for unit, labels in _LABELS.items()
        ),
    )
    write_table(
        out / "curves.csv",
        ["variant", "seed", "epoch", "spot_auc"],
        (
            [row.name, seed, epoch, area]
            for row, seed, trial in done
            for epoch, area in enumerate(trial.curve.round(4), 1)
        ),
    )
    write_table(
        out / "scores.csv",
        ["variant", "seed", "region", "score", "flagged"],
        (
            [row.name, seed, number, score, int(flagged)]
            for row, seed, trial in done
            for number, (score, flagged) in enumerate(
                zip(trial.scores, trial.flagged, strict=True), 1
            )
        ),
    )
    write_table(
        out / "regions.csv",
        ["seed", "region", "image", "left_px", "top_px", "kind", "fold"],
        (
            [each.seed, n, Path(os.path.relpath(p.image, root)), *p.corner_px, p.kind, p.fold + 1]
            for each in rounds
            for n, p in enumerate(each.places, 1)
        ),
    )


def _markdown(rounds: Sequence[Round], rows: Sequence[Comparison], unit: str) -> str:
    table = [["Variant", "Accuracy", "Sensitivity", "Specificity", "AUC", "Gain"]]
    table[0] += ["Candidates", "Reached"] if unit == "spot" else []
    for row in rows:
        trials, baselines = finished(rounds, row.variant), finished(rounds, row.baseline)
        cells = ["failed"]
        if trials:
            measures = np.array([getattr(trial, unit) for trial in trials])
            cells = [*map(_spread, measures.T), ""]
            if baselines and row.variant != row.baseline:
                gains = measures[:, -1] - [getattr(trial, unit).auc for trial in baselines]
                cells[-1] = _spread(gains, "+")
            if unit == "spot":
                cells.append(f"{np.mean([trial.candidates_per_region for trial in trials]):.0f}")
                cells.append(_spread(np.array([trial.reached for trial in trials])))
        table.append(
            [row.name.replace("|", r"\|"), *cells, *[""] * (len(table[0]) - len(cells) - 1)]
        )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in table)


def _spread(shares: Array, sign: str = "") -> str:
    return f"{100 * shares.mean():{sign}z.1f} ± {100 * shares.std(ddof=1):.1f}"


def _cautions(rounds: Sequence[Round], rows: Sequence[Comparison]) -> Iterator[str]:
    for row in rows:
        trials = [each.trials[row.variant] for each in rounds]
        if reasons := [trial for trial in trials if isinstance(trial, str)]:
            yield f"{row.name}: failed with {len(reasons)} of {len(rounds)} seeds; {reasons[0]}."
            continue
        spots = np.mean([trial.training_spots for trial in finished(rounds, row.variant)])
        if spots < row.variant.training_spots:
            yield f"{row.name}: there were only {spots:.0f} spots to train on, on average."
