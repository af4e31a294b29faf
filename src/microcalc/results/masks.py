"""Export: an image's masks, and each of its clusters cut out with its own."""

from pathlib import Path

import imagecodecs
import numpy as np

from microcalc import polygons
from microcalc.errors import MicrocalcError
from microcalc.records import Array, Findings, Mammogram
from microcalc.results.png import write_png


def write_masks(findings: Findings, name: str, folder: Path) -> list[Path]:
    """The labels of the calcifications and, if there are any, the arteries in white."""
    paths = [write_png(_labels(findings), folder / f"{name}.png")]
    if any(other.calcified for other in findings.others):
        arteries = findings.artery_mask() * np.uint8(255)
        paths.append(write_png(arteries, folder / f"{name}-arteries.png"))
    return paths


def write_crops(image: Mammogram, findings: Findings, name: str, folder: Path) -> list[Path]:
    """The box around each cluster's outline, as pixels and as that cluster's labels."""
    labels, last, paths = _labels(findings), 0, []
    write, suffix = (_write_tiff, "tif") if image.pixels.dtype.kind == "f" else (write_png, "png")
    for number, cluster in enumerate(findings.clusters, 1):
        box = polygons.box_of(cluster.outline, image.shape)
        first, last = last + 1, last + len(cluster.calcifications)
        own = labels[box] * ((first <= labels[box]) & (labels[box] <= last))
        paths.append(write(image.pixels[box], folder / f"{name}-{number}.{suffix}"))
        paths.append(write_png(own, folder / f"{name}-{number}-mask.png"))
    return paths


def _labels(findings: Findings) -> Array:
    labels = findings.mask()
    if labels.dtype != np.uint16:
        raise MicrocalcError("a PNG cannot number over 65,535 calcifications; raise --min-score")
    return labels


def _write_tiff(pixels: Array, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(imagecodecs.tiff_encode(np.ascontiguousarray(pixels)))
    return path
