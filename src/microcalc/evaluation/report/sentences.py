"""The headline figures as sentences for a paper. A figure that cannot be given gets none."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress

from microcalc.evaluation.curves import Froc
from microcalc.evaluation.figures import Figures
from microcalc.evaluation.measuring import CALCIFICATION_MEASURES, CLUSTER_MEASURES, Measures
from microcalc.evaluation.protocol import Protocol
from microcalc.evaluation.report.wording import counted, listing, stated

_USUAL_RATE, _USUAL_CALCIFICATION_RATE = 0.25, 0.4
_INTERVAL = "95 % CI "


def sentences(figures: Figures, protocol: Protocol) -> Iterator[str]:
    """A paragraph on the clusters, and one on the single calcifications."""
    per_image = "false marks per " + (
        "normal image" if protocol.false_marks == "normals" else "image"
    )
    per_area = "false calcifications per square centimetre of breast"
    for frocs, names, lesion, unit, rates, usual in (
        (figures.frocs, CLUSTER_MEASURES, "cluster", per_image, protocol.rates, _USUAL_RATE),
        (
            figures.calcification_frocs,
            CALCIFICATION_MEASURES,
            "calcification",
            per_area,
            protocol.calcification_rates,
            _USUAL_CALCIFICATION_RATE,
        ),
    ):
        measured = [*compress(rates, frocs[0].measurable(rates))] if frocs else []
        rate = min(measured or rates, key=lambda rate: abs(rate - usual))
        if measured and _known(figures, names.found, rate):
            yield " ".join(_paragraph(figures, frocs[0], names, lesion, unit, measured, rate))


def _paragraph(
    figures: Figures,
    froc: Froc,
    names: Measures,
    lesion: str,
    unit: str,
    rates: Sequence[float],
    rate: float,
) -> Iterator[str]:
    def said(measure: str, rate: float | None = None, detector: str | None = None) -> str:
        figure = figures.get(measure, rate, detector=detector)
        return stated(figure, detector in figures.differences, _INTERVAL)

    first = "the detector" if figures.detectors == ["A"] else figures.detectors[0]
    yield (
        f"On {counted(len(froc.image_scores), 'image')} of {counted(froc.patients, 'patient')}, "
        f"{first} found {said(names.found, rate)} of {counted(len(froc.cluster_scores), lesion)} "
        f"at {rate:g} {unit}."
    )
    if names is CALCIFICATION_MEASURES and _known(figures, "dice", rate):
        yield f"The mean Dice coefficient per image there was {said('dice', rate)}."
    if has_mean := len(rates) > 1 and _known(figures, names.mean):
        yield (
            f"Its mean sensitivity at rates of {listing([f'{each:g}' for each in rates])} was "
            f"{said(names.mean)}, and the normalised partial area under the FROC curve up to "
            f"{rates[-1]:g} was {said(names.area)}."
        )
    for other, difference in zip(figures.detectors[1:], figures.differences, strict=True):
        if has_mean and _known(figures, names.mean, detector=difference):
            yield (
                f"The mean sensitivity of {other} was {said(names.mean, detector=other)}; "
                f"{difference} was {said(names.mean, detector=difference)}."
            )
        elif _known(figures, names.found, rate, difference):
            yield (
                f"At a rate of {rate:g}, {other} found {said(names.found, rate, other)}; "
                f"{difference} was {said(names.found, rate, difference)}."
            )


def _known(
    figures: Figures, measure: str, rate: float | None = None, detector: str | None = None
) -> bool:
    return not math.isnan(figures.get(measure, rate, detector=detector).estimate.value)
