"""The curves with their bands: each as a journal's figure, and all together as a preview."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from microcalc.evaluation.curves import Froc, Roc
from microcalc.evaluation.evaluating import Evaluation
from microcalc.evaluation.protocol import Protocol
from microcalc.evaluation.report.wording import counted
from microcalc.evaluation.resampling import Estimate
from microcalc.records import Array

_MM_PER_INCH = 25.4
# Fixed margins give every figure of a paper the same axes, and spare Matplotlib a trial drawing.
_WIDTH_MM, _HEIGHT_MM = 85, 75
_LEFT_MM, _RIGHT_MM, _BOTTOM_MM, _TOP_MM = 12.5, 3, 11, 2
_WARNING_MM = 4
_LEGEND_LETTERS = 32
_MOST_RATE_LABELS = 9
_BAND_POINTS = 200
_PREVIEW_DPI = 200
# Okabe and Ito's colours stay apart in colour blindness, and the dashes in black and white.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000", "#e69f00", "#56b4e9")
_DASHES = ("-", "--", "-.", ":")
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "legend.fontsize": 7,
    "legend.edgecolor": "none",
    "text.parse_math": False,
    "pdf.fonttype": 42,  # Journals turn down Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": "microcalc",
}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class _Line(NamedTuple):
    x: Array
    y: Array
    band_x: Array
    band: list[Estimate]


class _Panel(NamedTuple):
    """A FROC has the `rates` to mark on its axis, and a ROC has none."""

    lines: list[_Line]
    x_label: str
    y_label: str
    rates: Sequence[float] = ()


def draw_curves(evaluation: Evaluation, folder: Path) -> None:
    """The headline's curves or, if there is no headline, the flattering ones under a warning.

    A curve without the cases for it gets no file, nor keeps one from an earlier run.
    """
    panels = _panels(evaluation)
    drawn = {name: panel for name, panel in panels.items() if panel.lines}
    warning = "" if evaluation.headline else "Training patients included: not to be quoted"
    names = evaluation.everything.detectors
    with style.context(["default", _STYLE]):
        for name, panel in panels.items():
            picture = _picture([panel], names, warning) if name in drawn else None
            for suffix, metadata in _UNDATED.items():
                (path := folder / f"{name}.{suffix}").unlink(missing_ok=True)
                if picture:
                    picture.savefig(path, metadata=metadata)
        preview = _picture([*drawn.values()] or [panels["froc"]], names, warning)
        preview.savefig(folder / "curves.png", dpi=_PREVIEW_DPI)


def _panels(evaluation: Evaluation) -> dict[str, _Panel]:
    figures, protocol = evaluation.headline or evaluation.everything, evaluation.protocol
    image = "normal image" if protocol.false_marks == "normals" else "image"
    panels = {}
    for name, frocs, rates, false, found in (
        ("froc", figures.frocs, protocol.rates, f"marks per {image}", "cluster"),
        (
            "calcification_froc",
            figures.calcification_frocs,
            protocol.calcification_rates,
            "calcifications per cm²",
            "calcification",
        ),
    ):
        shown = [rate for rate in rates if rate > 0] or [1.0]
        total = len(frocs[0].cluster_scores) if frocs else 0
        lines = [_froc_line(froc, shown, protocol) for froc in frocs if total and froc.images]
        panels[name] = _Panel(
            lines, f"False {false}", f"Sensitivity ({counted(total, found)})", shown
        )
    for unit, rocs in figures.rocs.items():
        lines = [_roc_line(roc, protocol) for roc in rocs if not np.isnan(roc.area())]
        positive, negative = rocs[0].positive.sum(), (~rocs[0].positive).sum()
        x_label = f"False-positive rate ({counted(negative, unit)})"
        panels[f"{unit}_roc"] = _Panel(lines, x_label, f"Sensitivity ({counted(positive, unit)})")
    return panels


def _limits(rates: Sequence[float]) -> tuple[float, float]:
    return rates[0] / 2, rates[-1] * 2


def _froc_line(froc: Froc, rates: Sequence[float], protocol: Protocol) -> _Line:
    low, high = _limits(rates)
    _, false, found = froc.curve()
    # Without further marks, a complete curve stays level.
    end = high if froc.complete else min(high, len(froc.false_scores) / froc.area)
    rises = false[(np.diff(found, prepend=0) > 0) & (low < false) & (false < end)]
    x = np.unique([low, *rises, end]) if end > low else np.empty(0)
    band_x = np.union1d(np.geomspace(low, high, _BAND_POINTS), rates)
    band = froc.intervals(band_x.tolist(), protocol.resamples, protocol.seed)
    return _Line(x, froc.sensitivity(x.tolist()), band_x, band)


def _roc_line(roc: Roc, protocol: Protocol) -> _Line:
    band_x = np.linspace(0, 1, _BAND_POINTS)
    band = roc.intervals(band_x.tolist(), protocol.resamples, protocol.seed)
    _, false, true = roc.curve()
    return _Line(false, true, band_x, band)


def _rising(band: list[Estimate]) -> tuple[Array, Array]:
    """A curve never falls, so the wider intervals where it is 0 or 1 hold beside there too."""
    _, low, high = np.transpose(band)
    return np.minimum(low, np.fmin.accumulate(low[::-1])[::-1]), np.fmax.accumulate(high)


def _picture(panels: list[_Panel], names: list[str], warning: str) -> Figure:
    whole_mm = np.array([_WIDTH_MM * len(panels), _HEIGHT_MM])
    top_mm = _TOP_MM + (_WARNING_MM if warning else 0)
    size_mm = _WIDTH_MM - _LEFT_MM - _RIGHT_MM, _HEIGHT_MM - _BOTTOM_MM - top_mm
    picture = Figure(figsize=tuple(whole_mm / _MM_PER_INCH))
    for number, panel in enumerate(panels):
        corner_mm = _WIDTH_MM * number + _LEFT_MM, _BOTTOM_MM
        axes = picture.add_axes((*corner_mm / whole_mm, *size_mm / whole_mm))
        _draw(axes, panel, names)
        axes.set_title(warning, color="firebrick", y=1)
    return picture


def _draw(axes: Axes, panel: _Panel, names: list[str]) -> None:
    if panel.rates:
        axes.set(xscale="log", xlim=_limits(panel.rates))
        axes.minorticks_off()
        axes.set_xticks(panel.rates, [*_rate_labels(panel.rates)])
    else:
        axes.set_xlim(-0.01, 1)
        axes.plot((0, 1), (0, 1), color="0.8", linewidth=0.6)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label, ylim=(-0.01, 1.01))
    handles, steps = [], "steps-post" if panel.rates else "default"
    for line, colour, dashes in zip(panel.lines, cycle(_COLOURS), cycle(_DASHES)):
        low, high = _rising(line.band)
        axes.fill_between(line.band_x, low, high, color=colour, alpha=0.15, linewidth=0)
        handles += axes.plot(line.x, line.y, color=colour, linestyle=dashes, drawstyle=steps)
    if handles and names != ["A"]:
        labels = [textwrap.fill(name, _LEGEND_LETTERS) for name in names]
        axes.legend(handles, labels, loc=_free_corner(panel.lines))


def _free_corner(lines: list[_Line]) -> Literal["lower right", "upper left"]:
    """Rising curves leave two corners free. Matplotlib's own choice hides curves to spare bands."""
    heights = np.array([figure.value for line in lines for figure in line.band])
    return "upper left" if np.nansum(heights - 0.5) < 0 else "lower right"


def _rate_labels(rates: Sequence[float]) -> Iterator[str]:
    """A rate too near the last label keeps only its tick."""
    low, high = _limits(rates)
    room, last = (high / low) ** (1 / _MOST_RATE_LABELS), 0.0
    for rate in rates:
        if rate < last * room:
            yield ""
        else:
            last = rate
            yield f"{rate:g}"
