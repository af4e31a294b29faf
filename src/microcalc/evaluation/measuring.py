"""Which figures are measured, and how each follows from the judged images."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from microcalc.datasets.truth import lists_every_calcification
from microcalc.evaluation.calcifications import in_clusters
from microcalc.evaluation.curves import Froc, ImageScores, Roc
from microcalc.evaluation.details import read_areas
from microcalc.evaluation.figures import Figure, Figures
from microcalc.evaluation.groups import Groups, Share, only, split
from microcalc.evaluation.judging import Judged
from microcalc.evaluation.marks import Results
from microcalc.evaluation.outcomes import Singles, spacing_of
from microcalc.evaluation.pairing import Label, Pairing
from microcalc.evaluation.protocol import Protocol
from microcalc.evaluation.resampling import Statistic, assured_share, number_patients, ratios
from microcalc.records import Array

IN_CLUSTERS = "in true clusters"
"""The group of the calcifications that a detector of clusters is meant to find."""


class Measures(NamedTuple):
    found: str
    mean: str
    area: str
    false: str


CLUSTER_MEASURES = Measures("sensitivity", "mean_sensitivity", "partial_area", "false_marks")
CALCIFICATION_MEASURES = Measures(
    "calcification_sensitivity",
    "calcification_mean_sensitivity",
    "calcification_partial_area",
    "false_calcifications",
)


def measure(images: list[Judged], results: dict[str, Results], protocol: Protocol) -> Figures:
    pairing = Pairing([*results], protocol.resamples, protocol.seed)
    folders = [*results.values()]
    frocs, cluster_rows = _clusters(images, folders, protocol, pairing)
    rocs = _rocs(images, len(folders))
    singly_known = [image for image in images if image.singles]
    calcification_frocs, calcification_rows = _calcifications(
        singly_known, folders, protocol, pairing
    )
    rows = [*cluster_rows, *_roc_areas(rocs, pairing), *calcification_rows]
    return Figures(images, pairing.detectors, frocs, rocs, calcification_frocs, rows)


def _clusters(
    images: list[Judged], folders: list[Results], protocol: Protocol, pairing: Pairing
) -> tuple[list[Froc], list[Figure]]:
    cases, rates = [image.case for image in images], protocol.rates
    groups = split(cases, [case.clusters for case in cases], protocol.by)
    frocs, reports, areas = [], [], []
    for n, folder in enumerate(folders):
        scores, threshold = [image.scores(n) for image in images], protocol.threshold(folder)
        frocs.append(Froc(scores, complete=folder.complete))
        reports.append([_from_score(image, threshold) for image in scores])
        levels = np.append(_thresholds(frocs[n], rates), threshold)
        areas.append(_marked_areas(images, n, folder, levels))
    analysed = sum(image.analysed for image in images)
    sizes = {"marked_mm2": analysed, "hit_mm2": len(frocs[0].cluster_scores)}
    labels = [
        Label(name, "", rate, size) for name, size in sizes.items() for rate in (*rates, None)
    ]
    return frocs, [
        *_along_curves(CLUSTER_MEASURES, frocs, groups, rates, pairing),
        *_as_reported(CLUSTER_MEASURES, reports, groups, pairing),
        *pairing.figures(labels, areas, frocs[0]),
    ]


def _calcifications(
    images: list[Judged], folders: list[Results], protocol: Protocol, pairing: Pairing
) -> tuple[list[Froc], list[Figure]]:
    cases, rates = [image.case for image in images], protocol.calcification_rates
    if not any(case.calcifications for case in cases):
        return [], []
    groups = split(cases, [case.calcifications for case in cases], protocol.by)
    clustered = {n: Share(in_clusters(case), False) for n, case in enumerate(cases)}
    if any(share.lesions.any() for share in clustered.values()):
        groups = {IN_CLUSTERS: clustered} | groups
    frocs, reports, dice = [], [], []
    for n, folder in enumerate(folders):
        scores = [image.single_scores(image.singles[n].every) for image in images]
        frocs.append(Froc(scores, complete=folder.complete))
        reports.append([image.single_scores(image.singles[n].reports) for image in images])
        dice.append(_dice(images, n, _thresholds(frocs[n], rates)))
    sizes = {
        "dice": sum(
            image.singles[0].every.true_pixels > 0 and lists_every_calcification(image.case)
            for image in images
        ),
        "found_dice": sum(bool(true.outline) for case in cases for true in case.calcifications),
    }
    labels = [
        Label(name, "", rate, size) for name, size in sizes.items() for rate in (*rates, None)
    ]
    return frocs, [
        *_along_curves(CALCIFICATION_MEASURES, frocs, groups, rates, pairing),
        *_as_reported(CALCIFICATION_MEASURES, reports, groups, pairing),
        *pairing.figures(labels, dice, frocs[0]),
    ]


def _along_curves(
    names: Measures, frocs: list[Froc], groups: Groups, rates: Sequence[float], pairing: Pairing
) -> Iterator[Figure]:
    measurable = frocs[0].measurable(rates)

    def summarised(at_rates: Array, over_curve: float) -> Array:
        summaries = [at_rates[measurable].mean(), over_curve] if measurable.any() else [np.nan] * 2
        return np.append(np.where(measurable, at_rates, np.nan), summaries)

    def shares(whole: Froc, part: Froc, levels: Array, weights: Array) -> Array:
        return summarised(part.found(levels, weights), part.partial_area(rates[-1], weights, whole))

    def tested(froc: Froc, weights: Array) -> Array:
        return shares(froc, froc, froc.thresholds(rates, weights), weights)

    def statistic(parts: dict[str, Froc], weights: Array) -> Array:
        # A detector cannot set a threshold for each group, and a group may have no normals.
        levels = parts[""].thresholds(rates, weights)
        return np.concatenate(
            [
                np.append(
                    shares(parts[""], part, levels, weights),
                    np.where(measurable, part.false_rate(levels, weights), np.nan),
                )
                for part in parts.values()
            ]
        )

    marks = np.multiply(rates, frocs[0].area)
    assured = summarised(assured_share(marks), assured_share(np.linspace(0, marks[-1], 999)).mean())
    named = [*((names.found, rate) for rate in rates), (names.mean, None), (names.area, None)]
    parts, labels = [_parts(froc, groups) for froc in frocs], []
    for group, part in parts[0].items():
        sizes = len(part.cluster_scores), part.patients_with_clusters
        labels += [
            Label(name, group, rate, *sizes, share)
            for (name, rate), share in zip(named, assured.tolist(), strict=True)
        ]
        labels += [Label(names.false, group, rate, part.images) for rate in rates]
    statistics = [partial(statistic, own) for own in parts]
    return pairing.figures(labels, statistics, frocs[0], pairing.p_values(frocs, tested))


def _as_reported(
    names: Measures, reports: list[list[ImageScores]], groups: Groups, pairing: Pairing
) -> Iterator[Figure]:
    """The figures of the marks or specks that each detector reports at its threshold."""

    def statistic(parts: dict[str, Froc], weights: Array) -> Array:
        return np.ravel([part.at(-np.inf, weights)[::-1] for part in parts.values()])

    frocs = [Froc(scores) for scores in reports]
    parts, labels = [_parts(froc, groups) for froc in frocs], []
    for group, part in parts[0].items():
        sizes = len(part.cluster_scores), part.patients_with_clusters
        labels += [
            Label(names.found, group, None, *sizes),
            Label(names.false, group, None, part.images),
        ]
    p_values = pairing.p_values(frocs, lambda froc, weights: froc.found([-np.inf], weights))
    statistics = [partial(statistic, own) for own in parts]
    return pairing.figures(labels, statistics, frocs[0], p_values)


def _thresholds(froc: Froc, rates: Sequence[float]) -> Array:
    return np.where(froc.measurable(rates), froc.thresholds(rates), np.nan)


def _parts(froc: Froc, groups: Groups) -> dict[str, Froc]:
    return {"": froc} | {name: Froc(only(froc.image_scores, own)) for name, own in groups.items()}


def _from_score(image: ImageScores, min_score: float) -> ImageScores:
    found, false = np.asarray(image.clusters), image.false_marks
    kept = None if false is None else np.compress(np.greater_equal(false, min_score), false)
    return ImageScores(image.patient, np.where(found >= min_score, found, -np.inf), kept)


def _marked_areas(images: list[Judged], detector: int, folder: Results, levels: Array) -> Statistic:
    """At each threshold the area marked per image, and then that of a mark on a cluster."""
    analysed = [(n, image) for n, image in enumerate(images) if image.analysed]
    spacings = {i.marked[detector]: spacing_of(i.case, i.marked[detector]) for _, i in analysed}
    lowest = float(np.nanmin(levels))
    areas = read_areas(folder, spacings, lowest)
    totals, counts = np.zeros((2, len(images), 2, len(levels)))
    for n, image in analysed:
        marked = image.marked[detector]
        read = marked.marks[:, 2] >= lowest
        kept = marked.marks[read, 2, None] >= levels
        hits = kept & image.matches[detector].hits[read, None]
        totals[n] = areas[marked] @ kept, areas[marked] @ hits
        counts[n] = ~np.isnan(levels), hits.sum(axis=0)
    # Marks that are only points cover an area that nobody knows.
    counts *= totals.any()
    return _ratios(images, totals, counts)


def _dice(images: list[Judged], detector: int, levels: Array) -> Statistic:
    """The mean per image, and then per calcification found: at each threshold, and as reported."""
    specks: list[Singles] = [image.singles[detector] for image in images]
    totals, counts = np.zeros((2, len(images), 2, len(levels) + 1))
    for n, (image, own) in enumerate(zip(images, specks, strict=True)):
        cuts = [*((own.every, level) for level in levels), (own.reports, -np.inf)]
        for cut, (found, level) in enumerate(cuts):
            whole = np.array([found.dice(level)] if lists_every_calcification(image.case) else [])
            for kind, values in enumerate([whole, found.true_dice[found.true_scores >= level]]):
                totals[n, kind, cut] = np.nansum(values)
                counts[n, kind, cut] = np.isfinite(values).sum()
    counts *= any(own.outlined for own in specks)
    return _ratios(images, totals, counts)


def _ratios(images: list[Judged], totals: Array, counts: Array) -> Statistic:
    owners, _ = number_patients(image.patient for image in images)
    return ratios(totals.reshape(len(images), -1), counts.reshape(len(images), -1), owners)


def _rocs(images: list[Judged], detectors: int) -> dict[str, list[Roc]]:
    exams: dict[Hashable, list[Judged]] = defaultdict(list)
    for image in images:
        if image.exam:
            exams[image.exam].append(image)
    units = {"image": [[image] for image in images], "exam": list(exams.values())}
    return {name: _unit_rocs(views, detectors) for name, views in units.items()}


def _unit_rocs(units: list[list[Judged]], detectors: int) -> list[Roc]:
    """A unit is negative only if all its views are, and is left out if one was not analysed."""
    scores, positive, patients = [], [], []
    for views in units:
        calcified = any(view.case.kind in ("cluster", "unlocated") for view in views)
        if all(view.analysed if calcified else view.counted for view in views):
            scores.append([max(view.marked[n].score for view in views) for n in range(detectors)])
            positive.append(calcified)
            patients.append(views[0].patient)
    return [Roc(own, positive, patients) for own in np.reshape(scores, (-1, detectors)).T]


def _roc_areas(rocs: dict[str, list[Roc]], pairing: Pairing) -> Iterator[Figure]:
    def area(roc: Roc, weights: Array) -> Array:
        return np.array([roc.area(weights)])

    for unit, curves in rocs.items():
        labels = [Label(f"{unit}_auc", "", None, len(curves[0].positive))]
        statistics = [partial(area, roc) for roc in curves]
        p_values = pairing.p_values(curves, area)
        yield from pairing.figures(labels, statistics, curves[0], p_values)
