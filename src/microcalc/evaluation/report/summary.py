"""An evaluation in words and plain tables."""

import math
import textwrap
from collections.abc import Iterator

from microcalc.datasets.truth import partly_reviewed
from microcalc.evaluation.evaluating import Evaluation
from microcalc.evaluation.figures import DETECTORS, Figure, Figures

_TITLES = {
    "headline": "HEADLINE",
    "flattering": "ALL IMAGES, TRAINING PATIENTS INCLUDED: flattering figures, not to be quoted",
}


def summarise(evaluation: Evaluation) -> str:
    blocks = [_wrap(_method(evaluation)), *map(_wrap, _cautions(evaluation))]
    columns: list[tuple[str, ...]] = [DETECTORS[:1]]
    if len(evaluation.results) == 2:
        columns = [DETECTORS[:2], DETECTORS[2:]]
        named = zip(DETECTORS, evaluation.results, strict=False)
        blocks.insert(0, "\n".join(f"{name}: {results.folder}" for name, results in named))
    for scope, figures in evaluation.scopes.items():
        blocks.append(f"{_TITLES[scope]}\n{_counts(figures)}")
        for group in dict.fromkeys(row.group for row in figures.rows):
            blocks += [_table(evaluation, figures, group, detectors) for detectors in columns]
    return "\n\n".join(blocks) + "\n"


def _wrap(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def _method(evaluation: Evaluation) -> str:
    protocol = evaluation.protocol
    where = {"normals": "normal images", "all": "all images whose clusters are known"}
    return (
        f"Hit rule: {protocol.rule}. False marks are counted on {where[protocol.false_marks]}. "
        f"Brackets hold 95 % intervals from {protocol.resamples} resamples of patients; "
        "there is none where the cases are too few to vary."
    )


def _cautions(evaluation: Evaluation) -> Iterator[str]:
    images = evaluation.everything.images
    if evaluation.absent:
        yield (
            f"Not in the results, and left out: {len(evaluation.absent)} of the truth table's "
            f"images, with {sum(len(case.clusters) for case in evaluation.absent)} clusters, such "
            f"as {evaluation.absent[0].image.name}. See left_out.csv."
        )
    if failed := [image for image in images if not image.analysed]:
        yield (
            f"Not analysed: {len(failed)} of the images, such as {failed[0].marked[0].name}. None "
            f"counts as normal, and their {sum(len(image.case.clusters) for image in failed)} "
            "clusters count as missed. See left_out.csv."
        )
    if partly := [image.case for image in images if partly_reviewed(image.case)]:
        yield (
            f"Only partly reviewed: {len(partly)} of the images. No false mark is counted on them. "
            f"Their {sum(len(case.clusters) for case in partly)} located clusters count, but any "
            "that both the detector and the reader passed over do not, which inflates sensitivity."
        )
    if apart := sum(image.exam is None for image in images):
        yield (
            f"Left out of the ROC per exam: {apart} of the images, as the truth table or the "
            "results lack another view of their exam."
        )
    if unknown := sum(not (image.case.patient or image.marked[0].patient) for image in images):
        yield (
            f"No patient is known for {unknown} of the images. Each exam or lone image is taken as "
            "another person, which narrows the intervals; add a patient column to the truth table."
        )
    if not evaluation.everything.frocs[0].images:
        yield "There is no analysed normal image to count false marks on; try --false-marks all."
    if not len(evaluation.everything.frocs[0].cluster_scores):
        yield "There is no located cluster, and so no sensitivity."
    if not all(results.complete for results in evaluation.results):
        yield (
            "Marks read from CSV tables give no figure beyond their own false-mark rate, and do "
            "not say which images their detector was trained on. In a ROC area, images without a "
            "mark tie at the bottom unless images.csv gives their score."
        )
    if trained := sum(image.trained_on for image in images):
        learnt = f"{trained} of the {len(images)} images are of patients that a model learnt from"
        rest = [image for image in images if not image.trained_on]
        clusters, counted = sum(len(i.case.clusters) for i in rest), sum(i.counted for i in rest)
        yield (
            f"{learnt}. They are left out of the headline figures."
            if evaluation.headline
            else f"NO HEADLINE FIGURES: {learnt}. The rest hold {clusters} clusters and {counted} "
            "images to count false marks on, and a FROC curve needs both. For fair figures, use "
            "other patients' images, or run `microcalc train TRUTH.csv --out MODEL --folds 5` and "
            "evaluate MODEL/folds/results."
        )


def _counts(figures: Figures) -> str:
    froc = figures.frocs[0]
    return (
        f"{len(figures.images)} images of {froc.patients} patients; {len(froc.cluster_scores)} "
        f"clusters in {froc.patients_with_clusters} patients; false marks counted on "
        f"{froc.images} images"
    )


def _table(evaluation: Evaluation, figures: Figures, group: str, detectors: tuple[str, ...]) -> str:
    def line(label: str, measure: str, rate: float | None = None) -> list[str]:
        return [label, *(_text(figures.get(measure, rate, group, name)) for name in detectors)]

    thresholds = dict.fromkeys(map(evaluation.protocol.threshold, evaluation.results))
    at = " / ".join(f"score {t:g}" if math.isfinite(t) else "all marks" for t in thresholds)
    rows = [[group, *(detectors if len(evaluation.results) == 2 else [""])]]
    for rate in evaluation.protocol.rates:
        label = f"Found at {rate:g} false marks per image" + (" overall" if group else "")
        rows.append(line(label, "sensitivity", rate))
    rows.append(line(f"Found at {at}", "sensitivity"))
    rows.append(line(f"False marks per image at {at}", "false_marks"))
    if not group:
        rows += [line(f"ROC area per {unit}", f"{unit}_auc") for unit in figures.rocs]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows if any(row))


def _text(figure: Figure) -> str:
    value, low, high = figure.estimate
    if math.isnan(value):
        return "no figure"
    sign = "+" if figure.detector == DETECTORS[-1] else ""
    if figure.measure == "sensitivity":
        share = f"{value * 100:+.1f} points" if sign else f"{value * 100:.1f} %"
        found = f"{round(value * figure.size):{sign}} of {figure.size}, {share}"
        return found if math.isnan(low) else f"{found} ({low * 100:.1f} to {high * 100:.1f})"
    return f"{value:{sign}.3f}" + ("" if math.isnan(low) else f" ({low:.3f} to {high:.3f})")
