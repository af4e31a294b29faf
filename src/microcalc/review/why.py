"""One place of an image through the detector's stages, as small pictures."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import cv2
import numpy as np

from microcalc.detection import Trace, breast_mask, explain, trace
from microcalc.detection.prepare import WORKING_MM
from microcalc.errors import MicrocalcError
from microcalc.models import load_model
from microcalc.records import Array, Circle, Cluster, Findings, Mammogram
from microcalc.results import Run
from microcalc.review import sentences
from microcalc.review.places import other_at, proposal_at, within
from microcalc.windowing import shades

_ROOM = 1.2
"""The pictures' width, in diameters of the place."""
_NARROWEST_MM = 16.0
_WIDEST_MM = 100.0

_Shown = tuple[dict[str, str], list[tuple[float, float, float]]]
"""The `pictures` and the `spots` of a `Why`."""


@dataclass(frozen=True, kw_only=True)
class Why:
    """`pictures` are PNG data URLs by stage, centred on the place and clear beyond the image.

    `spots` are (x, y, score) in their pixels, and `sentence` says what the detector made of them.
    `proposal` is the index of the one that answers for the place, which may lie `inside` it.
    """

    pictures: dict[str, str]
    spots: list[tuple[float, float, float]]
    width_mm: float
    sentence: str
    proposal: int | None
    inside: bool
    note: str = ""


def why(image: Mammogram, place: Circle, run: Run, findings: Findings) -> Why:
    """Explain a mark's circle, in stored pixels, among the `findings` that `run` recorded."""
    diameter_mm = 2 * place.radius_px * image.spacing.x_mm
    width_mm = min(max(_ROOM * diameter_mm, _NARROWEST_MM), _WIDEST_MM)
    proposal = proposal_at(place, findings.proposals, image.spacing)
    other = other_at(place, findings.others, image.spacing)
    try:
        traced, note = _trace(image, run), ""
    except MicrocalcError as error:
        traced, note = None, f"No stages: {error}."
    if proposal:
        earlier = _by_spots_alone(traced) if traced else ()
        before = proposal_at(proposal, earlier, image.spacing)
        sentence = sentences.about_proposal(proposal, before, other)
    elif traced and not breast_mask(image)[int(place.y_px), int(place.x_px)]:
        traced, sentence = None, sentences.UNSEARCHED  # The stages would show the nearest tissue.
    else:
        sentence = sentences.about_miss(place, other, traced)
    pictures, spots = (
        _stages(traced, place, width_mm) if traced else _recorded(image, place, width_mm, findings)
    )
    return Why(
        pictures=pictures,
        spots=spots,
        width_mm=width_mm,
        sentence=sentence,
        proposal=findings.proposals.index(proposal) if proposal else None,
        inside=proposal is not None and within(place, proposal.outline),
        note=note,
    )


def _stages(traced: Trace, place: Circle, width_mm: float) -> _Shown:
    stages = explain(traced, place.x_px, place.y_px, width_mm)
    side = round(width_mm / WORKING_MM)
    frame = _Frame.around(*stages.place, side, side)
    # Squaring sets the brightest classes apart: candidates come from them.
    brightness = stages.segmentation**2 / max(len(traced.candidates.prototypes) - 1, 1) ** 2
    pictures = {
        "original": shades(frame.cut(stages.original)),
        "top_hat": shades(frame.cut(stages.top_hat)),
        "segmentation": cv2.applyColorMap(
            frame.cut(255 * brightness).astype(np.uint8), cv2.COLORMAP_BONE
        ),
    }
    return {stage: frame.png(each) for stage, each in pictures.items()}, frame.shift(stages.spots)


def _recorded(image: Mammogram, place: Circle, width_mm: float, findings: Findings) -> _Shown:
    height, width = (round(width_mm / mm) for mm in image.spacing)
    frame = _Frame.around(place.x_px, place.y_px, width, height)
    spots = [(s.x_px, s.y_px, s.score) for each in findings.proposals for s in each.calcifications]
    return {"original": frame.png(shades(frame.cut(image.pixels)))}, frame.shift(spots)


@lru_cache(maxsize=1)
def _trace(image: Mammogram, run: Run) -> Trace:
    """By the very model of the run: another one's stages would explain other marks."""
    if not run.model_source:
        raise MicrocalcError(
            "no one model made these results, as after train --folds or with another detector"
        )
    model = load_model(run.model_source)
    if model.digest != run.model_digest:
        raise MicrocalcError(f"the model {run.model_source} has changed since the run")
    return trace(image, model)


@lru_cache(maxsize=1)
def _by_spots_alone(traced: Trace) -> tuple[Cluster, ...]:
    """The proposals as they would be without the picture network; none if there is no such."""
    if traced.model.picture is None:
        return ()
    return Trace(traced.tissue, replace(traced.model, picture=None)).clusters


@dataclass(frozen=True)
class _Frame:
    """A rectangle of pixels, which may reach beyond their edge."""

    left: int
    top: int
    width: int
    height: int

    @classmethod
    def around(cls, x: float, y: float, width: int, height: int) -> Self:
        return cls(round(x - (width - 1) / 2), round(y - (height - 1) / 2), width, height)

    def cut(self, pixels: Array) -> Array:
        rows = slice(max(self.top, 0), self.top + self.height)
        return pixels[rows, max(self.left, 0) : self.left + self.width]

    def shift(self, spots: Iterable[Sequence[float]]) -> list[tuple[float, float, float]]:
        return [(float(x - self.left), float(y - self.top), float(score)) for x, y, score in spots]

    def png(self, cut: Array) -> str:
        picture = np.zeros((self.height, self.width, 4), np.uint8)
        filled = picture[max(-self.top, 0) :, max(-self.left, 0) :][: len(cut), : cut.shape[1]]
        filled[..., :3], filled[..., 3] = np.atleast_3d(cut), 255
        png = cv2.imencode(".png", picture)[1].tobytes()
        return f"data:image/png;base64,{base64.b64encode(png).decode()}"
