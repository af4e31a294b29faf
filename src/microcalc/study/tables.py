"""The study's figures, as tables for programs and as a summary for people."""

import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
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
        _measures(rounds, rows, "region"),
        "## Single spots: derived labels",
        "No reader labelled a spot. A candidate is positive if it lies on a simulated "
        "calcification, planted in a normal region; the networks learn from such spots alone. "
        "These figures count candidates only, so compare stages by the next table too.",
        _measures(rounds, rows, "spot"),
        "## Candidates: derived labels",
        "Before any network: their number, the share of what was planted that they reach, and "
        "how well their height in the top-hat alone tells planted spots from tissue.",
        _candidate_table(rounds, rows),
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
            [row.name, seed, number, score, int(called)]
            for row, seed, trial in done
            for number, (score, called) in enumerate(
                zip(trial.scores, trial.called, strict=True), 1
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


def _measures(rounds: Sequence[Round], rows: Sequence[Comparison], unit: str) -> str:
    table = [["Variant", "Accuracy", "Sensitivity", "Specificity", "AUC", "Gain"]]
    for row in rows:
        own, baseline = (
            np.array([getattr(trial, unit) for trial in finished(rounds, variant)])
            for variant in (row.variant, row.baseline)
        )
        table.append([row.name, *map(_spread, own.T)] if len(own) else [row.name, "failed"])
        if len(own) and len(baseline) and row.variant != row.baseline:
            table[-1].append(_spread(own[:, -1] - baseline[:, -1], "+"))
    return _markdown(table)


def _candidate_table(rounds: Sequence[Round], rows: Sequence[Comparison]) -> str:
    table = [["Variant", "Per region", "Reached", "AUC of the top-hat"]]
    for row in rows:
        if row.topic != "training" and (trials := finished(rounds, row.variant)):
            count, *shares = np.transpose([trial.quality for trial in trials])
            table.append([row.name, f"{count.mean():.0f}", *map(_spread, shares)])
    return _markdown(table)


def _markdown(table: Sequence[Sequence[str]]) -> str:
    columns = [[c.replace("|", r"\|") for c in cs] for cs in zip_longest(*table, fillvalue="")]
    widths = [max(map(len, column)) for column in columns]
    head, *body = zip(*columns, strict=True)
    lines = head, ["-" * width for width in widths], *body
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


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
