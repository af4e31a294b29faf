"""Every figure for one set of images, for one detector or for two and their difference."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from microcalc.evaluation.curves import Froc, ImageScores, Roc
from microcalc.evaluation.judging import Judged, Protocol
from microcalc.evaluation.marks import Results
from microcalc.evaluation.resampling import Estimate, Statistic, estimate, unless_flat, widen
from microcalc.records import Array

DETECTORS = ("A", "B", "A minus B")
"""The first results folder, the second, and their paired difference."""


class Figure(NamedTuple):
    """A figure at a false-mark `rate`, or without one, at the threshold or over a whole curve.

    `size` counts the clusters, images or exams behind it.
    """

    measure: str
    group: str
    rate: float | None
    detector: str
    size: int
    estimate: Estimate


@dataclass(frozen=True)
class Figures:
    """The curves are listed by detector; `rocs` has those per `image` and per `exam`."""

    images: list[Judged]
    frocs: list[Froc]
    rocs: dict[str, list[Roc]]
    rows: list[Figure]

    def get(
        self, measure: str, rate: float | None = None, group: str = "", detector: str = "A"
    ) -> Figure:
        """`measure` is sensitivity, false_marks, image_auc or exam_auc."""
        return self._index[measure, group, rate, detector]

    @cached_property
    def _index(self) -> dict[tuple[str, str, float | None, str], Figure]:
        return {row[:4]: row for row in self.rows}


def measure(images: list[Judged], results: Sequence[Results], protocol: Protocol) -> Figures:
    scores = [[image.scores(n) for image in images] for n in range(len(results))]
    frocs = [Froc(s, complete=folder.complete) for s, folder in zip(scores, results, strict=True)]
    thresholds = [protocol.threshold(folder) for folder in results]
    groups = [
        {"": froc} | {name: Froc(_only(s, members)) for name, members in _groups(images, protocol)}
        for s, froc in zip(scores, frocs, strict=True)
    ]
    rows = list(_froc_figures(groups, thresholds, protocol))

    exams: dict[Hashable, list[Judged]] = defaultdict(list)
    for image in images:
        if image.exam:
            exams[image.exam].append(image)
    units = {"image": [[image] for image in images], "exam": list(exams.values())}
    rocs = {name: _rocs(views, len(results)) for name, views in units.items()}
    for name, curves in rocs.items():
        areas = _paired([partial(_area, roc) for roc in curves], curves[0].patients, protocol)
        rows += [
            Figure(f"{name}_auc", "", None, detector, len(curves[0].positive), area)
            for detector, (area,) in areas.items()
        ]
    return Figures(images, frocs, rocs, [_checked(row) for row in rows])


def _checked(row: Figure) -> Figure:
    """Two detectors that agree in every draw do have a difference of exactly nothing."""
    return (
        row if row.detector == DETECTORS[-1] else row._replace(estimate=unless_flat(row.estimate))
    )


def _groups(images: list[Judged], protocol: Protocol) -> Iterator[tuple[str, list[bool]]]:
    for column in protocol.by:
        values = [image.case.extras.get(column) or "(empty)" for image in images]
        for value in sorted(set(values)):
            yield f"{column}: {value}", [value == other for other in values]


def _only(scores: list[ImageScores], members: list[bool]) -> list[ImageScores]:
    """The other images stay, empty, so that one draw of patients serves every group."""
    return [s if kept else ImageScores(s.patient) for s, kept in zip(scores, members, strict=True)]


def _froc_figures(
    groups: list[dict[str, Froc]], thresholds: list[float], protocol: Protocol
) -> Iterator[Figure]:
    def statistic(frocs: dict[str, Froc], threshold: float, weights: Array) -> Array:
        # A detector cannot set a threshold for each group, and a group may have no normals.
        levels = np.append(frocs[""].thresholds(protocol.rates, weights), threshold)
        return np.ravel([froc.at(levels, weights) for froc in frocs.values()])

    statistics = [partial(statistic, *pair) for pair in zip(groups, thresholds, strict=True)]
    for detector, estimates in _paired(statistics, groups[0][""].patients, protocol).items():
        figures = iter(estimates)
        for group, froc in groups[0].items():
            for rate in (*protocol.rates, None):
                yield Figure("false_marks", group, rate, detector, froc.images, next(figures))
            for rate in (*protocol.rates, None):
                found = next(figures)
                if detector != DETECTORS[-1]:
                    found = widen(found, froc.patients_with_clusters)
                yield Figure("sensitivity", group, rate, detector, len(froc.cluster_scores), found)


def _rocs(units: list[list[Judged]], detectors: int) -> list[Roc]:
    """A unit is negative only if all its views are, and is left out if one was not analysed."""
    scores, positive, patients = [], [], []
    for views in units:
        calcified = any(view.case.kind in ("cluster", "unlocated") for view in views)
        if all(view.analysed if calcified else view.counted for view in views):
            scores.append([max(view.marked[n].score for view in views) for n in range(detectors)])
            positive.append(calcified)
            patients.append(views[0].patient)
    return [Roc(own, positive, patients) for own in np.reshape(scores, (-1, detectors)).T]


def _area(roc: Roc, weights: Array) -> Array:
    return np.array([roc.area(weights)])


def _paired(
    statistics: Sequence[Statistic], patients: int, protocol: Protocol
) -> dict[str, list[Estimate]]:
    """Each detector's estimates and, for two, their differences within the same draws."""

    def together(weights: Array) -> Array:
        values = [statistic(weights) for statistic in statistics]
        return np.concatenate([*values, *(values[0] - second for second in values[1:])])

    estimates = estimate(together, patients, protocol.resamples, protocol.seed)
    detectors = DETECTORS if len(statistics) == 2 else DETECTORS[:1]
    size = len(estimates) // len(detectors)
    return {name: estimates[n * size : (n + 1) * size] for n, name in enumerate(detectors)}
