"""What a reader must know before trusting an evaluation's figures."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from microcalc.datasets.truth import partly_reviewed
from microcalc.evaluation.curves import Froc
from microcalc.evaluation.evaluating import Evaluation
from microcalc.evaluation.report.wording import listing

_NOTABLE_SHARE = 0.01


def cautions(evaluation: Evaluation) -> Iterator[str]:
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
    yield from _of_rates(evaluation)
    if not len(evaluation.everything.frocs[0].cluster_scores):
        yield "There is no located cluster, and so no sensitivity."
    if not all(results.complete for results in evaluation.results):
        yield (
            "Marks read from CSV tables give no figure beyond their own false-mark rate, and do "
            "not say which images their detector was trained on. In a ROC area, images without a "
            "mark tie at the bottom unless images.csv gives their score."
        )
    yield from _of_detectors(evaluation)
    yield from _of_calcifications(evaluation)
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


def _of_rates(evaluation: Evaluation) -> Iterator[str]:
    figures, protocol = evaluation.headline or evaluation.everything, evaluation.protocol
    for frocs, rates, unit in (
        (figures.frocs, protocol.rates, "marks per image"),
        (figures.calcification_frocs, protocol.calcification_rates, "calcifications per cm2"),
    ):
        if frocs and frocs[0].images and not (known := frocs[0].measurable(rates)).all():
            yield (
                f"No figure at {listing([f'{rate:g}' for rate in compress(rates, ~known)])} false "
                f"{unit}, and the mean sensitivity leaves that out: the images on which they count "
                f"({frocs[0].images}) are too few to measure a rate under {1 / frocs[0].area:.3g}."
            )


def _of_detectors(evaluation: Evaluation) -> Iterator[str]:
    figures, protocol = evaluation.everything, evaluation.protocol
    for name, results, froc in zip(
        figures.detectors, evaluation.results, figures.frocs, strict=True
    ):
        yield from _of_ties(name, froc, protocol.rates, "marks per image")
        if results.complete:
            continue
        if froc.images and (reach := len(froc.false_scores) / froc.area) < protocol.rates[-1]:
            yield (
                f"{name}'s marks stop at {reach:.3g} false marks per image, so it has no summary "
                "figure. Give its marks of any score, or list only lower rates with --rate."
            )
        owners = (image.detail.calcifications[:, 2] for image in results.images)
        if protocol.rule.name == "wide" and not any((own >= 0).any() for own in owners):
            yield (
                f"{name} gives no calcifications for its marks, which are therefore judged by "
                "their centres alone. --hit-rule either judges every detector so."
            )


def _of_calcifications(evaluation: Evaluation) -> Iterator[str]:
    figures, rates = evaluation.everything, evaluation.protocol.calcification_rates
    if unread := [image for image in figures.images if image.unmeasured]:
        yield (
            f"No false calcification is counted on {len(unread)} of the images, as their "
            f"breasts' area is not known. {unread[0].case.image.name}: {unread[0].unmeasured}. "
            "See left_out.csv."
        )
    for n, (name, froc) in enumerate(
        zip(figures.detectors, figures.calcification_frocs, strict=False)
    ):
        if not any(image.singles[n].given for image in figures.images if image.singles):
            yield f"{name} gives no single calcifications; they belong in calcifications.csv."
        elif froc.images and (reach := len(froc.false_scores) / froc.area) < rates[-1]:
            beyond = "its curve stays level" if froc.complete else "it has no figure"
            yield f"{name} stops at {reach:.3g} false calcifications per cm2; then {beyond}."
        yield from _of_ties(name, froc, rates, "calcifications per cm2")


def _of_ties(name: str, froc: Froc, rates: Sequence[float], unit: str) -> Iterator[str]:
    """A detector that only says yes or no finds nothing at any rate below its own."""
    thresholds = froc.thresholds(rates)
    with np.errstate(over="ignore"):  # Where every mark is allowed, the next score down is -inf.
        tied = froc.found(np.nextafter(thresholds, -np.inf)) - froc.found(thresholds)
    notable = (tied >= _NOTABLE_SHARE) & froc.measurable(rates)
    if hurt := [f"{rate:g}" for rate in compress(rates, notable)]:
        yield (
            f"At {listing(hurt)} false {unit}, true findings of {name} tie with false ones and "
            "count as missed, which understates it. Give it finer scores, or list a rate that it "
            "reaches exactly."
        )
