"""Makes result.jpg, the README's picture of findings on a phantom: python docs/result_picture.py"""

from pathlib import Path

from matplotlib import pyplot

import microcalc
from microcalc.simulation import phantom

HALF_SIDE_PX = 90

image, _ = phantom(seed=5, clusters=3)
findings = microcalc.detect(image)
figure, (whole, *close_ups) = pyplot.subplots(
    1, 4, figsize=(11.2, 3), width_ratios=(0.72, 1, 1, 1), facecolor="black", layout="constrained"
)
for axes in whole, *close_ups:
    findings.plot(image, axes).set_axis_off()
for axes, cluster in zip(close_ups, findings.clusters, strict=False):
    left, top = (round(px) - HALF_SIDE_PX for px in (cluster.x_px, cluster.y_px))
    right, bottom = left + 2 * HALF_SIDE_PX, top + 2 * HALF_SIDE_PX
    shown = image.pixels[top:bottom, left:right]
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.images[0].set_clim(shown.min(), shown.max())
figure.savefig(Path(__file__).with_name("result.jpg"), dpi=125, pil_kwargs={"quality": 90})
