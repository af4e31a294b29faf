"""Export: an image's masks, and each of its clusters cut out with its own."""

from pathlib import Path

import cv2
import numpy as np

from microcalc import polygons
from microcalc.errors import MicrocalcError
from microcalc.records import Array, Findings, Mammogram


def write_masks(findings: Findings, name: str, folder: Path) -> list[Path]:
    """The labels of the calcifications and, if there are any, the arteries in white."""
    paths = [_write(_labels(findings), folder / f"{name}.png")]
    if any(other.calcified for other in findings.others):
        arteries = findings.artery_mask() * np.uint8(255)
        paths.append(_write(arteries, folder / f"{name}-arteries.png"))
    return paths


def write_crops(image: Mammogram, findings: Findings, name: str, folder: Path) -> list[Path]:
    """The box around each cluster's outline, as pixels and as that cluster's labels."""
    labels, last, paths = _labels(findings), 0, []
    suffix = "tif" if image.pixels.dtype.kind == "f" else "png"
    for number, cluster in enumerate(findings.clusters, 1):
        box = polygons.box_of(cluster.outline, image.shape)
        first, last = last + 1, last + len(cluster.calcifications)
        own = labels[box] * ((first <= labels[box]) & (labels[box] <= last))
        paths.append(_write(image.pixels[box], folder / f"{name}-{number}.{suffix}"))
        paths.append(_write(own, folder / f"{name}-{number}-mask.png"))
    return paths


def _labels(findings: Findings) -> Array:
    labels = findings.mask()
    if labels.dtype != np.uint16:
        raise MicrocalcError("a PNG cannot number over 65,535 calcifications; raise --min-score")
    return labels


def _write(pixels: Array, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, pixels)[1].data)
    return path
