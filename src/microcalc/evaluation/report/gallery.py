"""A contact sheet of the true clusters that the first detector missed."""

import math
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle as Ring

from microcalc.errors import Refusal
from microcalc.evaluation.evaluating import Evaluation
from microcalc.evaluation.judging import Judged, read_image
from microcalc.records import Circle
from microcalc.windowing import grey_window

MAX_TILES = 30
_COLUMNS = 5
_TILE_INCHES = 2.6
_MIN_HALF_WIDTH_MM = 12
_NAME_LETTERS = 36


class _Miss(NamedTuple):
    score: float
    image: Judged
    cluster: Circle


def draw_misses(evaluation: Evaluation, path: Path) -> None:
    """The worst misses first. Without a miss there is no picture, nor one from an earlier run."""
    threshold = evaluation.protocol.threshold(evaluation.results[0])
    misses = [
        _Miss(score, image, cluster)
        for image in evaluation.everything.images
        for cluster, score in zip(image.case.clusters, image.matches[0].cluster_scores, strict=True)
        if score < threshold or score == -math.inf
    ]
    path.unlink(missing_ok=True)
    if not misses:
        return
    shown = sorted(misses, key=lambda miss: miss.score)[:MAX_TILES]
    columns = min(max(len(shown), 2), _COLUMNS)
    rows = math.ceil(len(shown) / columns)
    width, height = columns * _TILE_INCHES, rows * (_TILE_INCHES + 0.5) + 0.5
    picture = Figure(figsize=(width, height))
    picture.subplots_adjust(0.01, 0.05 / height, 0.99, 1 - 0.95 / height, 0.04, 0.22)
    for number, miss in enumerate(shown, 1):
        _draw_tile(picture.add_subplot(rows, columns, number), miss)
    part = f"The worst {len(shown)} of {len(misses)} misses" if misses[MAX_TILES:] else "Misses"
    at = f" at score {threshold:g}" if math.isfinite(threshold) else ""
    picture.suptitle(
        f"{part}{at}. Ring: truth. Square: best mark on it.", y=1 - 0.12 / height, fontsize=11
    )
    picture.savefig(path, dpi=120, pil_kwargs={"compress_level": 1})


def _draw_tile(axes: Axes, miss: _Miss) -> None:
    case, marked, true = miss.image.case, miss.image.marked[0], miss.cluster
    verdict = f"best score {miss.score:.3g}" if math.isfinite(miss.score) else "no mark"
    verdict = verdict if marked.status == "analysed" else marked.status
    name = (
        marked.name if len(marked.name) <= _NAME_LETTERS else f"…{marked.name[1 - _NAME_LETTERS :]}"
    )
    place = f"({true.x_px:.0f}, {true.y_px:.0f})"
    axes.set_title(f"{name}\n{place}: {verdict}", fontsize=8, parse_math=False)
    axes.axis("off")
    try:
        image = read_image(case, marked)
    except Refusal:
        axes.text(0.5, 0.5, "the image cannot be read", ha="center", transform=axes.transAxes)
        return

    half_px = round(max(1.3 * true.radius_px, _MIN_HALF_WIDTH_MM / image.spacing.x_mm))
    x, y = round(true.x_px), round(true.y_px)
    left, top = max(x - half_px, 0), max(y - half_px, 0)
    # A copy, so that the picture does not keep every whole image in memory.
    crop = image.pixels[top : y + half_px + 1, left : x + half_px + 1].copy()
    if not crop.size:
        axes.text(0.5, 0.5, "outside the image", ha="center", transform=axes.transAxes)
        return
    extent = left - 0.5, left + crop.shape[1] - 0.5, top + crop.shape[0] - 0.5, top - 0.5
    middle = crop[tuple(slice(side // 4, side - side // 4) for side in crop.shape)]
    axes.imshow(crop, "gray", clim=grey_window(middle), extent=extent)
    axes.add_patch(Ring((true.x_px, true.y_px), true.radius_px, fill=False, color="gold", lw=0.8))
    best = marked.marks[miss.image.matches[0].hits & (marked.marks[:, 2] == miss.score), :2]
    axes.plot(*best.T, "s", color="deepskyblue", fillstyle="none", markersize=22, mew=0.8)
    axes.set(xlim=(x - half_px, x + half_px), ylim=(y + half_px, y - half_px))
