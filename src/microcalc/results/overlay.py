"""Export: a picture of one image's findings, with the whole breast and each cluster enlarged."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from microcalc import drawing
from microcalc.records import Array, Calcification, Cluster, Findings, Mammogram, Other
from microcalc.results.png import write_png
from microcalc.windowing import grey_window, shades

MAX_ENLARGED = 12
"""Further clusters are outlined on the whole image only."""

_HEIGHT_PX, _GAP_PX, _TITLE_PX, _CAPTION_PX = 1020, 20, 76, 34
_PAPER, _TEXT, _FAINT = (28, 24, 22), (240, 236, 232), (165, 155, 148)
# OpenCV puts blue first.
_AMBER, _CYAN, _PINK = drawing.CLUSTER[::-1], drawing.CALCIFICATION[::-1], drawing.OTHER[::-1]
_BADGE_PX, _SUBPIXEL_BITS = 12, 4
_LEAST_WIDTH_PX, _LONGEST_TITLE = 760, 60
_CLEARANCE_PX, _BAR_MARGIN_PX, _BARS_MM = 8, 14, (50, 20, 10, 5, 2)
_LEAST_ENLARGED_MM, _ENLARGED_OVER_CLUSTER = 20, 1.35
_RING_CLEARANCE_MM = 0.1
_SMALL_TEXT, _BADGE_TEXT, _NUMBER_TEXT, _TITLE_TEXT = 0.5, 0.55, 0.65, 0.75


class _View:
    """A rectangle of an image, resampled to square pixels, on which its findings are drawn."""

    def __init__(self, image: Mammogram, rows: slice, columns: slice, side_px: int) -> None:
        part = image.pixels[rows, columns]
        window = grey_window(part)
        self.spacing_mm = np.array(image.spacing[::-1])
        size_mm = self.spacing_mm * part.shape[::-1]
        self.px_per_mm = side_px / size_mm.max()
        width, height = np.maximum(1, np.rint(size_mm * self.px_per_mm)).astype(int)
        self.origin = np.array([columns.start, rows.start])
        self.zoom = np.array([width, height]) / part.shape[::-1]
        method = cv2.INTER_AREA if self.zoom.min() < 1 else cv2.INTER_CUBIC
        # Enlarged in floats, or a narrow window would show the steps between grey levels.
        part = part if method == cv2.INTER_AREA else part.astype(np.float32)
        grey = shades(cv2.resize(part, (width, height), interpolation=method), window)
        self.picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)

    def place(self, points_px: Sequence[tuple[float, float]]) -> Array:
        placed: Array = (np.reshape(points_px, (-1, 2)) - self.origin + 0.5) * self.zoom - 0.5
        return placed

    def annotate(
        self, clusters: Sequence[Cluster], others: Sequence[Other], *, enlarged: bool
    ) -> Array:
        """Outline the findings. Whatever is drawn, each calcification is then shown again."""
        drawn, spared = self.picture.copy(), np.zeros(self.picture.shape[:2], np.uint8)
        for other in others:
            # Not widened like a cluster's: the hull of a bent vessel would take in half the breast.
            outline = self.place(other.outline or [(other.x_px, other.y_px)])
            cv2.polylines(drawn, [_fixed(outline)], True, _PINK, 2, cv2.LINE_AA, _SUBPIXEL_BITS)
            if not enlarged:
                _label(drawn, other.kind, outline)
        middle = self.place([(c.x_px, c.y_px) for c in clusters]).sum(0) / max(1, len(clusters))
        for number, cluster in enumerate(clusters, 1):
            outline = self._clear_of(self.place(cluster.outline), _CLEARANCE_PX)
            cv2.polylines(drawn, [_fixed(outline)], True, _AMBER, 2, cv2.LINE_AA, _SUBPIXEL_BITS)
            if not enlarged:
                _number(drawn, number, outline, middle)
            for calcification in cluster.calcifications:
                if enlarged and calcification.outline:
                    self._trace(drawn, spared, calcification)
                else:
                    self._ring(drawn, spared, calcification, enlarged=enlarged)
        self._scale_bar(drawn)
        cv2.copyTo(self.picture, spared, drawn)
        return drawn

    def _trace(self, drawn: Array, spared: Array, calcification: Calcification) -> None:
        """Its true outline. Only the line's outer half is left once the inside is shown again."""
        outline = [_fixed(self.place(calcification.outline))]
        cv2.polylines(drawn, outline, True, _CYAN, 2, cv2.LINE_8, _SUBPIXEL_BITS)
        cv2.fillPoly(spared, outline, (255,), cv2.LINE_8, _SUBPIXEL_BITS)

    def _ring(
        self, drawn: Array, spared: Array, calcification: Calcification, *, enlarged: bool
    ) -> None:
        (centre,) = self.place([(calcification.x_px, calcification.y_px)])
        length_mm = calcification.length_mm or calcification.size_mm
        radius_px = max(2, (length_mm / 2 + _RING_CLEARANCE_MM) * self.px_per_mm)
        # Sparing nearly all of each ring's inside also merges the rings that overlap.
        _circle(spared, centre, radius_px + 3 * enlarged, (255,), cv2.FILLED)
        if enlarged:
            _circle(drawn, centre, radius_px + 5.5, _CYAN, 1)

    def _clear_of(self, outline: Array, margin_px: float) -> Array:
        """The outline, rounded and moved outwards."""
        angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        ring = margin_px * np.column_stack([np.cos(angles), np.sin(angles)])
        points = (outline[:, None] + ring).reshape(-1, 2).astype(np.float32)
        return np.asarray(cv2.convexHull(points)).reshape(-1, 2)

    def _scale_bar(self, drawn: Array) -> None:
        height, width = drawn.shape[:2]
        fitting = (mm for mm in _BARS_MM if mm * self.px_per_mm < width / 4)
        length_mm = next(fitting, 1)
        x, y = _BAR_MARGIN_PX, height - _BAR_MARGIN_PX
        start, end = (x, y), (x + round(length_mm * self.px_per_mm), y)
        cv2.line(drawn, start, end, _PAPER, 4)
        cv2.line(drawn, start, end, _TEXT, 2)
        _write(drawn, f"{length_mm} mm", x, y - 10, _SMALL_TEXT, _TEXT)


def write_overlay(image: Mammogram, findings: Findings, name: str, folder: Path) -> Path:
    """Save `draw_overlay`'s picture in `folder` as `name`.png, and return that path."""
    picture = cv2.cvtColor(draw_overlay(image, findings, name), cv2.COLOR_BGR2RGB)
    return write_png(picture, folder / f"{name}.png")


def draw_overlay(image: Mammogram, findings: Findings, title: str = "") -> Array:
    """The picture, in OpenCV's blue-green-red order. Clusters are numbered as in the tables.

    Example:
        cv2.imwrite("scan.png", draw_overlay(image, microcalc.detect(image), "Left CC"))
    """
    clusters = findings.clusters
    shape = image.pixels.shape
    whole = _View(image, slice(0, shape[0]), slice(0, shape[1]), _HEIGHT_PX)
    overview = whole.annotate(clusters, findings.others, enlarged=False)
    shown = clusters[:MAX_ENLARGED]
    rows = 2 if len(shown) <= 4 else 3
    cell_px = (_HEIGHT_PX + _GAP_PX) // rows
    side_px = cell_px - _GAP_PX - _CAPTION_PX
    left, columns = overview.shape[1] + 2 * _GAP_PX, math.ceil(len(shown) / rows)
    height = max(overview.shape[0] + _GAP_PX, min(rows, len(shown)) * cell_px)
    size = _TITLE_PX + height, max(_LEAST_WIDTH_PX, left + columns * (side_px + _GAP_PX))
    page = cv2.merge([np.full(size, level, np.uint8) for level in _PAPER])
    _paste(page, overview, _GAP_PX, _TITLE_PX)
    for index, cluster in enumerate(shown):
        x = left + index // rows * (side_px + _GAP_PX)
        y = _TITLE_PX + index % rows * cell_px
        view = _View(image, *_surroundings(image, cluster), side_px)
        _paste(page, view.annotate([cluster], findings.others, enlarged=True), x, y)
        facts = f"score {cluster.score:.3f}, {_calcifications(cluster)}, {cluster.size_mm:.0f} mm"
        facts += f", {cluster.extent}" * (rows == 2)  # Smaller pictures have no room for it.
        _write(page, str(index + 1), x, y + side_px + 24, _NUMBER_TEXT, _AMBER)
        _write(page, facts, x + 32, y + side_px + 23, _SMALL_TEXT, _TEXT)
    title = title if len(title) <= _LONGEST_TITLE else f"...{title[-_LONGEST_TITLE:]}"
    _write(page, title, _GAP_PX, 34, _TITLE_TEXT, _TEXT)
    _write(page, _subtitle(image, findings), _GAP_PX, 60, _SMALL_TEXT, _FAINT)
    return page


def _calcifications(cluster: Cluster) -> str:
    count = len(cluster.calcifications)
    return f"{count} calcification{'s' * (count != 1)}"


def _subtitle(image: Mammogram, findings: Findings) -> str:
    count, about = len(findings.clusters), image.acquisition
    parts = (
        f"{about.side} {about.view}".strip(),
        f"{count or 'no'} cluster{'s' * (count > 1)}"
        + f" (the best {MAX_ENLARGED} enlarged)" * (count > MAX_ENLARGED),
        f"best score {findings.score:.3f}",
        "microcalc: for research, not diagnosis",
    )
    return "  |  ".join(filter(None, parts))


def _surroundings(image: Mammogram, cluster: Cluster) -> tuple[slice, slice]:
    """The rows and columns of a square that holds the cluster and some tissue around it."""
    corners = np.array(cluster.outline)[:, ::-1]
    low, high = corners.min(axis=0), corners.max(axis=0)
    side_mm = max(_LEAST_ENLARGED_MM, _ENLARGED_OVER_CLUSTER * ((high - low) * image.spacing).max())
    size = np.minimum(np.rint(side_mm / np.array(image.spacing)), image.pixels.shape).astype(int)
    last = image.pixels.shape - size
    top, left = np.clip(np.rint((low + high + 1 - size) / 2), 0, last).astype(int)
    return slice(top, top + size[0]), slice(left, left + size[1])


def _number(picture: Array, number: int, outline: Array, middle: Array) -> None:
    """A badge that touches the outline, on the side away from the `middle` of all clusters."""
    away = outline.mean(axis=0) - middle
    away = away / np.hypot(*away) if np.hypot(*away) > 10 else np.array([0.7, -0.7])
    centre = outline[np.argmax(outline @ away)] + _BADGE_PX * away
    centre = np.clip(centre, _BADGE_PX, np.array(picture.shape[1::-1]) - _BADGE_PX)
    _circle(picture, centre, _BADGE_PX, _AMBER, cv2.FILLED)
    size = cv2.getTextSize(str(number), cv2.FONT_HERSHEY_SIMPLEX, _BADGE_TEXT, 1)[0]
    _write(picture, str(number), centre[0] - size[0] / 2, centre[1] + 5, _BADGE_TEXT, _PAPER)


def _label(picture: Array, text: str, outline: Array) -> None:
    """Text above the outline's highest corner, or as near to that as the picture allows."""
    width, height = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, _SMALL_TEXT, 1)[0]
    x, y = outline[np.argmin(outline[:, 1])]
    x = np.clip(x - width / 2, 2, picture.shape[1] - width - 2)
    _write(picture, text, x, max(y - 6, height + 2), _SMALL_TEXT, _PINK)


def _fixed(values: Array) -> Array:
    fixed: Array = np.rint(values * 2**_SUBPIXEL_BITS).astype(np.int32)
    return fixed


def _circle(
    picture: Array, centre: Array, radius_px: float, colour: tuple[int, ...], thickness: int
) -> None:
    x, y, radius = _fixed(np.append(centre, radius_px)).tolist()
    cv2.circle(picture, (x, y), radius, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def _write(
    picture: Array, text: str, x: float, y: float, scale: float, colour: tuple[int, ...]
) -> None:
    for shift, ink in (1, _PAPER), (0, colour):  # The shadow keeps it legible on bright tissue.
        place = round(x) + shift, round(y) + shift
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, 1, cv2.LINE_AA)


def _paste(page: Array, picture: Array, x: int, y: int) -> None:
    page[y : y + picture.shape[0], x : x + picture.shape[1]] = picture
