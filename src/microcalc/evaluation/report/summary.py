"""An evaluation in words and plain tables."""

import math
from collections.abc import Iterator, Sequence

from microcalc.evaluation.curves import Froc
from microcalc.evaluation.evaluating import Evaluation
from microcalc.evaluation.figures import Figures
from microcalc.evaluation.measuring import CALCIFICATION_MEASURES, CLUSTER_MEASURES, Measures
from microcalc.evaluation.report.cautions import cautions
from microcalc.evaluation.report.sentences import sentences
from microcalc.evaluation.report.wording import counted, stated, wrap

_TITLES = {
    "headline": "HEADLINE",
    "flattering": "ALL IMAGES, TRAINING PATIENTS INCLUDED: flattering figures, not to be quoted",
}
_SIDE_BY_SIDE = 2
_SHARES_FOUND = CLUSTER_MEASURES.found, CALCIFICATION_MEASURES.found

Line = tuple[str, str, float | None]
"""A table's row: its label, its measure and its rate."""


def summarise(evaluation: Evaluation) -> str:
    """The text of `summary.txt`: the method, cautions, the figures, and sentences to quote.

    Args:
        evaluation: What `evaluate` returned.

    Example:
        print(summarise(evaluate("truth.csv", "results")))
    """
    blocks = [wrap(" ".join(_method(evaluation))), *map(wrap, cautions(evaluation))]
    if len(evaluation.results) > 1:
        named = zip(evaluation.everything.detectors, evaluation.results, strict=True)
        blocks.insert(0, "\n".join(f"{name}: {results.folder}" for name, results in named))
    for scope, figures in evaluation.scopes.items():
        blocks += [_TITLES[scope], *_clusters(evaluation, figures)]
        if figures.calcification_frocs:
            blocks += _calcifications(evaluation, figures)
    if evaluation.headline and (said := [*sentences(evaluation.headline, evaluation.protocol)]):
        blocks += ["FOR A PAPER", *map(wrap, said)]
    return "\n\n".join(blocks) + "\n"


def _method(evaluation: Evaluation) -> Iterator[str]:
    protocol = evaluation.protocol
    where = {"normals": "normal images", "all": "all images whose {} are known"}
    yield f"Hit rule: {protocol.rule}."
    yield f"False marks are counted on {where[protocol.false_marks].format('clusters')}."
    if evaluation.everything.calcification_frocs:
        yield f"A calcification finds one true one within {protocol.calcification_mm:g} mm."
        images = where[protocol.false_calcifications].format("calcifications")
        yield f"False ones are counted on {images}."
    yield (
        f"Brackets hold 95 % intervals from {protocol.resamples} resamples of patients; "
        "there is none where the cases are too few to vary."
    )
    if evaluation.everything.differences:
        yield (
            "P-values are two-sided, from a paired bootstrap and permutation test by patient, and "
            "are not adjusted for their number."
        )


def _clusters(evaluation: Evaluation, figures: Figures) -> Iterator[str]:
    froc, rates, at = figures.frocs[0], evaluation.protocol.rates, _threshold(evaluation)
    yield (
        f"{counted(len(figures.images), 'image')} of {counted(froc.patients, 'patient')}; "
        f"{_lesions(froc, 'cluster')}; false marks counted on {counted(froc.images, 'image')}"
    )
    more: list[Line] = [(f"ROC area per {unit}", f"{unit}_auc", None) for unit in figures.rocs]
    for label, rate in (at, None), (f"rate {rates[-1]:g}", rates[-1]):
        more.append((f"mm2 marked per image at {label}", "marked_mm2", rate))
        more.append((f"mm2 of a mark on a cluster at {label}", "hit_mm2", rate))
    yield from _tables(figures, froc, CLUSTER_MEASURES, "marks per image", rates, at, more)


def _calcifications(evaluation: Evaluation, figures: Figures) -> Iterator[str]:
    froc, rates, at = (
        figures.calcification_frocs[0],
        evaluation.protocol.calcification_rates,
        _threshold(evaluation),
    )
    yield (
        f"{_lesions(froc, 'single calcification')}; false ones counted on {froc.area:.0f} cm2 of "
        f"breast in {counted(froc.images, 'image')}"
    )
    more: list[Line] = []
    if figures.get("found_dice").size:
        more += [(f"Dice per image at rate {rate:g}", "dice", rate) for rate in rates]
        more.append((f"Dice per image at {at}", "dice", None))
        more.append((f"Dice per calcification found at {at}", "found_dice", None))
    yield from _tables(
        figures, froc, CALCIFICATION_MEASURES, "calcifications per cm2", rates, at, more
    )


def _lesions(froc: Froc, noun: str) -> str:
    patients = counted(froc.patients_with_clusters, "patient")
    return f"{counted(len(froc.cluster_scores), noun)} in {patients}"


def _threshold(evaluation: Evaluation) -> str:
    thresholds = dict.fromkeys(map(evaluation.protocol.threshold, evaluation.results))
    return " / ".join(f"score {t:g}" if math.isfinite(t) else "all marks" for t in thresholds)


def _tables(
    figures: Figures,
    froc: Froc,
    names: Measures,
    unit: str,
    rates: Sequence[float],
    at: str,
    more: list[Line],
) -> Iterator[str]:
    """The whole set's tables, which have `more` lines, and then each group's."""
    detectors, differences = figures.detectors, figures.differences
    averaged = int(froc.measurable(rates).sum())
    columns = [detectors[n : n + _SIDE_BY_SIDE] for n in range(0, len(detectors), _SIDE_BY_SIDE)]
    for group in dict.fromkeys(row.group for row in figures.rows if row.measure == names.found):
        overall = " overall" if group else ""
        lines: list[Line] = [
            (f"Mean sensitivity over the {counted(averaged, 'rate')}", names.mean, None),
            (f"Partial area up to {rates[-1]:g}", names.area, None),
            *((f"Found at {rate:g} false {unit}{overall}", names.found, rate) for rate in rates),
            (f"Found at {at}", names.found, None),
        ]
        if group and not figures.get(names.found, group=group).size:
            lines = []
        if figures.get(names.false, group=group).size or not group:
            lines.append((f"False {unit} at {at}", names.false, None))
        for shown in (*columns, *([name] for name in differences)) if lines else ():
            yield _table(figures, group, lines if group else lines + more, shown)


def _table(figures: Figures, group: str, lines: list[Line], detectors: list[str]) -> str:
    def cell(measure: str, rate: float | None, detector: str) -> str:
        figure = figures.get(measure, rate, group, detector)
        difference = detector in figures.differences
        if measure not in _SHARES_FOUND or math.isnan(value := figure.estimate.value):
            return stated(figure, difference)
        found = f"{round(value * figure.size):{'+' if difference else ''}} of {figure.size}"
        return f"{found}, {stated(figure, difference)}"

    rows = [[group, *(detectors if figures.differences else [""])]]
    rows += [
        [label, *(cell(what, rate, name) for name in detectors)] for label, what, rate in lines
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows if any(row))
