"""The learning curves, and what each stage makes of a region."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from microcalc.ammlp import Perceptron
from microcalc.detection import Explanation, Trace, explain
from microcalc.detection.prepare import WORKING_MM
from microcalc.models import Model, Stages
from microcalc.results.png import write_png
from microcalc.study.config import Config, Variant, changed
from microcalc.study.regions import Region
from microcalc.study.tables import Round, finished
from microcalc.windowing import shades


def draw_learning(rounds: Sequence[Round], config: Config, path: Path) -> None:
    sizes = sorted(config.training_spots)
    picture = Figure(figsize=(12, 7.5), layout="constrained")
    top, bottom = picture.subfigures(2, 1, squeeze=False)[:, 0]
    by_epoch = top.subplots(1, len(sizes), sharey=True, squeeze=False)[0]
    by_spot, by_region = bottom.subplots(1, 2)
    for n, learner in enumerate(config.learners):
        tried = {size: finished(rounds, Variant(config.stages, learner, size)) for size in sizes}
        done = {size: trials for size, trials in tried.items() if trials}
        style = f"C{n}", learner.name.replace("$", r"\$")
        for size, trials in done.items():
            curves = np.transpose([trial.curve for trial in trials])
            _band(by_epoch[sizes.index(size)], range(1, learner.epochs + 1), curves, *style)
        if done:
            _band(by_spot, [*done], [[t.spot.auc for t in ts] for ts in done.values()], *style)
            _band(by_region, [*done], [[t.region.auc for t in ts] for ts in done.values()], *style)
    for axes, size in zip(by_epoch, sizes, strict=True):
        axes.set(title=f"{size} training spots", xlabel="Epoch")
    for axes in by_spot, by_region:
        axes.set(xscale="log", xlabel="Training spots")
    for axes in by_epoch[0], by_spot:
        axes.set_ylabel("AUC of spots (derived labels)")
    by_region.set_ylabel("AUC of regions (real labels)")
    by_spot.legend()
    picture.suptitle("Held-out patients: mean and standard deviation over the seeds")
    picture.savefig(path, dpi=110)


def draw_stages(region: Region, stages: Stages, network: Perceptron, path: Path) -> None:
    """The configured stages in the top row, and the other coding and clustering below."""
    coding = {"binary": "thermometer", "thermometer": "binary"}[stages.enhancement.coding]
    method = {"kmeans": "som", "som": "kmeans"}[stages.segmentation.method]
    picture = Figure(figsize=(12, 6.5), layout="constrained")
    (original, *top), (blank, *bottom) = picture.subplots(2, 4)

    def show(axes: Axes, title: str, pixels: ArrayLike, colours: str = "gray") -> None:
        axes.imshow(pixels, colours, interpolation="nearest")
        axes.set_title(title)

    seen = _look(region, stages, network)
    show(original, "Region, with its labelled cluster", seen.original)
    if circle := region.cluster:
        centre = circle.x_px, circle.y_px
        original.add_patch(Circle(centre, circle.radius_px, fill=False, color="gold"))
    show(top[0], f"Top-hat, {stages.enhancement.coding}", seen.top_hat)
    show(top[1], f"Classes, {stages.segmentation.method}", seen.segmentation, "magma")
    recoded = changed(stages, "enhancement", coding=coding)
    show(bottom[0], f"Top-hat, {coding}", _look(region, recoded, network).top_hat)
    regrouped = changed(stages, "segmentation", method=method)
    show(bottom[1], f"Classes, {method}", _look(region, regrouped, network).segmentation, "magma")
    x, y, probability = seen.spots.T
    show(top[2], "Candidates", seen.original)
    top[2].scatter(x, y, 2, "deepskyblue", linewidths=0)
    show(bottom[2], "Classified as calcifications", seen.original)
    called = probability >= 0.5
    bottom[2].scatter(x[called], y[called], 30, "none", edgecolors="deepskyblue", linewidths=0.8)
    for axes in original, blank, *top, *bottom:
        axes.set_axis_off()
    picture.savefig(path, dpi=100)


def write_stages(
    region: Region, stages: Stages, network: Perceptron, folder: Path, number: int
) -> None:
    """Pictures stretched for the eye, and the exact values beside them."""
    seen = _look(region, stages, network)
    images = {"region": seen.original, "enhanced": seen.top_hat, "segmented": seen.segmentation}
    folder.mkdir(exist_ok=True)
    np.savez_compressed(folder / f"{number:04}.npz", allow_pickle=False, spots=seen.spots, **images)
    for name, pixels in images.items():
        stretched = shades(pixels, (float(pixels.min()), float(pixels.max())))
        write_png(stretched, folder / f"{number:04}-{name}.png")


def _look(region: Region, stages: Stages, network: Perceptron) -> Explanation:
    tissue = region.tissue
    trace = Trace(tissue, Model(stages, network))
    return explain(trace, 0, 0, max(tissue.pixels.shape) * WORKING_MM)


def _band(axes: Axes, x: Sequence[int], by_seed: ArrayLike, colour: str, label: str) -> None:
    values = np.asarray(by_seed)
    mean, deviation = values.mean(axis=1), values.std(axis=1, ddof=1)
    axes.plot(x, mean, ".-", color=colour, label=label, markersize=4)
    axes.fill_between(x, mean - deviation, mean + deviation, color=colour, alpha=0.15, linewidth=0)
    axes.grid(alpha=0.25)
