"""Scores fitted to the false marks on normal images that a model has not seen."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from microcalc.detection import Trace
from microcalc.detection.merge import distinct_evidence
from microcalc.detection.prepare import prepare
from microcalc.errors import MicrocalcError
from microcalc.models import Calibration, Model, Scale
from microcalc.records import Array
from microcalc.training.scales import fit_scale, typical, weighed
from microcalc.training.sources import Source, in_parallel, unseen

FEWEST_NORMALS = 20
_FEWEST_OF_A_SIZE, _FEWEST_OF_A_SCANNER = 6, 3


class FalseMarks(NamedTuple):
    """The evidence of the proposals in a normal image. Those that would join count once."""

    source: Source
    evidence: Array


def new_normals(sources: Sequence[Source], model: Model | None) -> list[Source]:
    """The normal images among `sources` whose patients the `model`, if any, has not seen."""
    return [source for source in unseen(sources, model) if source.case.kind == "normal"]


def false_marks(model: Model, sources: Sequence[Source]) -> list[FalseMarks]:
    """What the `model` proposes in those `sources` without calcifications that are new to it."""

    def in_one(source: Source) -> FalseMarks:
        proposals = Trace(prepare(source.read()), model).proposals
        return FalseMarks(source, distinct_evidence(proposals))

    return in_parallel(in_one, (s for s in unseen(sources, model) if s.is_background))


def calibrated(model: Model, images: Sequence[FalseMarks]) -> Model:
    """The model with scores that fit these images, for coarse and fine pixels apart.

    A scale that the model has already is weighed against the new one. A size with too few images
    or marks keeps the model's own scale or, if it has none, takes the other's.

    Example:
        model = calibrated(model, false_marks(model, sources))
    """
    images = [*_crops_together(images)]
    sizes = {
        "coarse": [image for image in images if not image.source.has_detail],
        "fine": [image for image in images if image.source.has_detail],
    }
    own: dict[str, Scale] = {size: getattr(model.calibration, size) for size in sizes}
    most = max(sizes, key=lambda size: len(sizes[size]))
    fitted = {most: weighed(own[most], _scale(sizes[most]))}
    for size, group in sizes.items():
        if size != most and len(group) >= _FEWEST_OF_A_SIZE:
            with suppress(MicrocalcError):  # They gave too few marks.
                fitted[size] = weighed(own[size], _scale(group))
    borrowed = fitted[most].model_copy(update={"normal_images": 0, "spreads": None})
    kept = {size: scale if scale.normal_images else borrowed for size, scale in own.items()}
    kinds = {image.source.kind for size in fitted for image in sizes[size]}
    if any(scale.normal_images for size, scale in own.items() if fitted.get(size, scale) is scale):
        kinds.update(model.calibration.kinds)  # A scale that stays still holds for its own images.
    return replace(model, calibration=Calibration(**kept | fitted, kinds=tuple(sorted(kinds))))


def _crops_together(images: Sequence[FalseMarks]) -> Iterator[FalseMarks]:
    """Crops of other lesions, put together until they cover as much as a breast."""
    piles = defaultdict[Hashable, list[FalseMarks]](list)
    for image in images:
        if image.source.case.kind == "normal":
            yield image
            continue
        pile = piles[image.source.scanner]
        pile.append(image)
        if sum(each.source.breasts for each in pile) >= 1:
            yield FalseMarks(image.source, np.concatenate([each.evidence for each in pile]))
            pile.clear()


def _scale(images: Sequence[FalseMarks]) -> Scale:
    """That of a typical scanner. Those with only an image or two count together as one."""
    counts, scanners = Counter(image.source.scanner for image in images), defaultdict(list)
    for image in images:
        scanner = image.source.scanner
        scanners[scanner if counts[scanner] >= _FEWEST_OF_A_SCANNER else None].append(image)
    scales = []
    for group in scanners.values():
        if len(group) >= _FEWEST_OF_A_SCANNER:
            with suppress(MicrocalcError):  # Too few marks for a scale of its own.
                scales.append(_fitted(group))
    return typical(scales) if len(scales) > 1 else _fitted(images)


def _fitted(images: Sequence[FalseMarks]) -> Scale:
    evidence, patients = [i.evidence for i in images], [i.source.patient for i in images]
    return fit_scale(evidence, patients, np.random.default_rng(0))
