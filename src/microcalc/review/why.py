"""One place of an image through the detector's stages, as small pictures."""

import base64
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from microcalc.detection import Trace, breast_mask, explain, trace
from microcalc.errors import MicrocalcError
from microcalc.models import load_model
from microcalc.records import Array, Circle, Findings, Mammogram
from microcalc.results import Run

_NARROWEST_MM = 16.0
_WIDEST_MM = 100.0


@dataclass(frozen=True)
class Why:
    """`pictures` are PNG data URLs by stage, and `spots` (x, y, score) in their pixels."""

    pictures: dict[str, str]
    spots: list[tuple[float, float, float]]
    width_mm: float
    note: str = ""


def why(image: Mammogram, place: Circle, run: Run, findings: Findings) -> Why:
    width_mm = min(max(2.2 * place.radius_px * image.spacing.x_mm, _NARROWEST_MM), _WIDEST_MM)
    try:
        traced = _trace(image, run)
    except MicrocalcError as error:
        return _recorded(image, place, width_mm, findings, f"Only the recorded spots: {error}.")
    if not _searched(image, place, findings):  # `explain` would show the nearest tissue instead.
        note = "The detector does not search here: it takes this place to be outside the breast."
        return _recorded(image, place, width_mm, findings, note)
    stages = explain(traced, place.x_px, place.y_px, width_mm)
    # Squaring sets the brightest classes apart: candidates come from them.
    classes = cv2.applyColorMap(_stretched(stages.segmentation**2.0), cv2.COLORMAP_BONE)
    pictures = {
        "original": _png(_stretched(stages.original)),
        "top_hat": _png(_stretched(stages.top_hat)),
        "segmentation": _png(classes),
    }
    return Why(pictures, stages.spots.tolist(), width_mm)


@lru_cache(maxsize=1)
def _trace(image: Mammogram, run: Run) -> Trace:
    """By the very model of the run: another one's stages would explain other marks."""
    if not run.model_source:
        raise MicrocalcError("no one model made these results, as after train --folds")
    model = load_model(run.model_source)
    if model.digest != run.model_digest:
        raise MicrocalcError(f"the model {run.model_source} has changed since the run")
    return trace(image, model)


def _searched(image: Mammogram, place: Circle, findings: Findings) -> bool:
    if any((each.x_px, each.y_px) == (place.x_px, place.y_px) for each in findings.proposals):
        return True
    return bool(breast_mask(image)[int(place.y_px), int(place.x_px)])


def _recorded(
    image: Mammogram, place: Circle, width_mm: float, findings: Findings, note: str
) -> Why:
    height, width = (round(width_mm / mm) for mm in image.spacing)
    left, top = round(place.x_px - width / 2), round(place.y_px - height / 2)
    rows = np.arange(top, top + height).clip(0, image.pixels.shape[0] - 1)
    columns = np.arange(left, left + width).clip(0, image.pixels.shape[1] - 1)
    spots = [
        (spot.x_px - left, spot.y_px - top, spot.score)
        for proposal in findings.proposals
        for spot in proposal.calcifications
    ]
    original = _png(_stretched(image.pixels[np.ix_(rows, columns)]))
    return Why({"original": original}, spots, width_mm, note)


def _stretched(values: Array) -> Array:
    low, high = float(values.min()), float(values.max())
    return np.asarray((values - low) * (255 / (high - low or 1)) + 0.5, np.uint8)


def _png(picture: Array) -> str:
    png = cv2.imencode(".png", picture)[1].tobytes()
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
