"""The statistics of calibration: from the evidence of false marks to a `Scale`."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.random import Generator

from microcalc.errors import MicrocalcError
from microcalc.evaluation.resampling import number_patients
from microcalc.models import Scale
from microcalc.models.calibration import ANCHOR_RATES
from microcalc.records import Array

_FEWEST_MARKS = 12
_TAIL_SHARE, _FEWEST_IN_TAIL, _FEWEST_FOR_TAIL = 0.1, 5, 20
_RESAMPLES = 200
_CHANCE_ERRORS = 2.5
"""How many standard errors chance may put between two scales, at the worst of three anchors."""


def fit_scale(evidence: Sequence[Array], patients: Sequence[Hashable], rng: Generator) -> Scale:
    """The scale for normal images that the networks have not learnt from.

    Args:
        evidence: For each image, that of all its proposals.
        patients: Each image's patient.
        rng: For resampling the patients, which gives the scale's `spreads`.

    Example:
        scale = fit_scale(rng.exponential(size=(100, 30)), range(100), rng)
    """
    owners, patient_count = number_patients(patients)
    marks = np.concatenate([np.empty(0), *evidence])
    order = np.argsort(-marks)
    marks, mark_owners = marks[order], owners.repeat([*map(len, evidence)])[order]
    bests = np.array([image.max(initial=-np.inf) for image in evidence], float)
    if len(np.unique(marks[: _fitted_marks(len(evidence))])) < _FEWEST_MARKS // 2:
        raise MicrocalcError(
            f"{len(evidence)} normal images gave only {len(marks)} false marks, too few to "
            "calibrate the scores; add normal images"
        )
    draws = rng.multinomial(patient_count, np.full(patient_count, 1 / patient_count), _RESAMPLES)
    resampled = [
        _anchors(marks.repeat(times[mark_owners]), bests.repeat(times[owners]))
        for times in draws
        if times[mark_owners].sum() > 1
    ]
    spreads = np.std(resampled, axis=0) * np.sqrt(len(evidence))
    return Scale.through(_anchors(marks, bests), len(evidence), spreads)


def typical(scales: Sequence[Scale]) -> Scale:
    """The mean of several scanners' scales, however many images each has, but erring to mark.

    Pooling their marks would let the scanner with the most set the threshold for all, and cost the
    others their clusters. A few scanners also say only roughly what is typical, so the thresholds
    for marks lie one standard error below their mean. That for exams does not.
    """
    anchors, images = np.array([s.anchors for s in scales]), sum(s.normal_images for s in scales)
    error = anchors[:, 1].std(ddof=1) / np.sqrt(len(scales))
    variances = [np.square(scale.spreads or 0) / scale.normal_images for scale in scales]
    spreads = np.sqrt(images * np.sum(variances, axis=0)) / len(scales)
    return Scale.through(anchors.mean(axis=0) - (error, error, 0), images, spreads)


def weighed(old: Scale, new: Scale) -> Scale:
    """The old scale, moved towards the new one as far as they differ by more than chance.

    False marks crowd into a few speckled patients, so a new fit mostly shows how many of those
    were drawn. An old scale without `spreads` was not fitted to this model and pixel size, or was
    fitted by a release with other stages, and has no weight.

    Example:
        scale = weighed(model.calibration.coarse, fit_scale(evidence, patients, rng))
    """
    if not (old.spreads and new.spreads):
        return new
    spreads = np.array([old.spreads, new.spreads])
    # A sample without speckled patients looks too sure of itself; the old spreads remember them.
    errors = np.sqrt(np.square(spreads).mean(axis=0) / new.normal_images)
    errors_apart = np.max(np.abs(new.anchors - old.anchors) / errors)
    if errors_apart <= _CHANCE_ERRORS:
        return old
    old_weight = (_CHANCE_ERRORS / errors_apart) ** 3
    weights = np.array([old_weight, 1 - old_weight])
    return Scale.through(weights @ [old.anchors, new.anchors], new.normal_images, weights @ spreads)


def _fitted_marks(images: int) -> int:
    """Beyond two an image, marks are so weak that many were never examined."""
    fewest = min(max(2 * images, _FEWEST_MARKS // 2), _FEWEST_MARKS)
    return max(round(ANCHOR_RATES[0] * images), fewest)


def _anchors(marks: Array, bests: Array) -> Array:
    """From all the marks, strongest first, and the best of each image."""
    strongest = marks[: _fitted_marks(len(bests))]
    ranks = np.arange(len(strongest)) + 0.5
    # The first few ranks are the noisiest, so they weigh least.
    line = np.polyfit(np.log(ranks / len(bests)), strongest, 1, w=np.sqrt(ranks))
    anchors: Array = np.polyval(line, np.log(ANCHOR_RATES))
    anchors[-1] = max(anchors[-1], _rarely_reached(bests))
    return anchors


def _rarely_reached(bests: Array) -> float:
    """The evidence that images reach at the last anchor's rate; -inf if they are too few to tell.

    One mark flags an exam, so only each image's best counts. The highest of these are taken to
    exceed the next one by exponential amounts.
    """
    count = max(round(_TAIL_SHARE * len(bests)), _FEWEST_IN_TAIL)
    if np.isfinite(bests).sum() < max(_FEWEST_FOR_TAIL, count + 1):
        return -np.inf
    floor, *highest = np.sort(bests)[-count - 1 :]
    share = (count + 1) / (len(bests) + 1)
    return float(floor + (np.mean(highest) - floor) * np.log(share / ANCHOR_RATES[-1]))
