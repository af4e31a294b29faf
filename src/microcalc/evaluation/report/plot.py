"""The FROC and ROC curves in one picture."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from microcalc.evaluation.evaluating import Evaluation
from microcalc.evaluation.figures import DETECTORS, Figures

_COLOURS = ("#0072b2", "#d55e00")  # Apart in every common kind of colour blindness.


def draw_curves(evaluation: Evaluation, path: Path) -> None:
    """The headline's curves or, if there is no headline, the flattering ones under a warning."""
    figures = evaluation.headline or evaluation.everything
    picture = Figure(figsize=(11, 4.8), layout="constrained")
    froc, roc = picture.subplots(1, 2, width_ratios=(1.35, 1))
    _draw_froc(froc, figures, evaluation)
    _draw_roc(roc, figures)
    for axes in froc, roc:
        axes.set_ylim(0, 1.02)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    if not evaluation.headline:
        picture.suptitle("Training patients included: these curves flatter", color="firebrick")
    picture.savefig(path, dpi=130)


def _draw_froc(axes: Axes, figures: Figures, evaluation: Evaluation) -> None:
    rates = evaluation.protocol.rates
    shown = [rate for rate in rates if rate > 0] or [1.0]
    limits = shown[0] / 2, shown[-1] * 2
    for n, (froc, results) in enumerate(zip(figures.frocs, evaluation.results, strict=True)):
        _, false, found = froc.curve()
        false, found = np.append(0, false), np.append(0, found)
        if froc.complete and froc.images:  # It has no further marks, so its curve stays level.
            false, found = np.append(false, max(false[-1], limits[1])), np.append(found, found[-1])
        name = results.folder.resolve().name.replace("$", r"\$")
        axes.step(false, found, where="post", color=_COLOURS[n], label=f"{DETECTORS[n]}: {name}")
        estimates = [figures.get("sensitivity", r, "", DETECTORS[n]).estimate for r in rates]
        value, low, high = np.transpose(estimates)
        axes.vlines(np.multiply(rates, 1 + 0.03 * n), low, high, _COLOURS[n], alpha=0.4, lw=3)
        axes.plot(rates, value, "o", color=_COLOURS[n], clip_on=rates[0] == 0)
    axes.set_xlim(limits)
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(shown, [f"{rate:g}" for rate in shown])
    counted = "normal image" if evaluation.protocol.false_marks == "normals" else "image"
    axes.set_xlabel(f"False marks per {counted} ({figures.frocs[0].images} images)")
    axes.set_ylabel(f"Share of the {len(figures.frocs[0].cluster_scores)} clusters found")
    axes.set_title("FROC, with 95 % intervals")
    if len(figures.frocs) > 1:
        axes.legend(loc="lower right")


def _draw_roc(axes: Axes, figures: Figures) -> None:
    axes.plot((0, 1), (0, 1), color="0.8", linewidth=1)
    for (unit, rocs), style in zip(figures.rocs.items(), ("-", "--"), strict=True):
        for n, roc in enumerate(rocs):
            area = "no figure" if np.isnan(roc.area()) else f"area {roc.area():.3f}"
            label = (f"{DETECTORS[n]}, " if len(rocs) > 1 else "") + f"per {unit}: {area}"
            axes.plot(*roc.curve()[1:], style, color=_COLOURS[n], label=label)
    axes.set(xlim=(-0.01, 1), xlabel="False-positive rate", ylabel="Sensitivity", title="ROC")
    axes.legend(loc="lower right")
