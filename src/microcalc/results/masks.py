"""Export: an image's masks, and each of its clusters cut out with its own."""

from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np

from microcalc import polygons
from microcalc.errors import MicrocalcError
from microcalc.records import Array, Findings, Mammogram
from microcalc.results.png import write_png


def write_masks(findings: Findings, name: str, folder: Path) -> list[Path]:
    """The labels of the calcifications and, if there are any, the arteries in white."""
    paths = [write_png(_in_16_bits(findings.mask()), folder / f"{name}.png")]
    if any(other.calcified for other in findings.others):
        arteries = findings.artery_mask() * np.uint8(255)
        paths.append(write_png(arteries, folder / f"{name}-arteries.png"))
    return paths


def write_crops(image: Mammogram, findings: Findings, name: str, folder: Path) -> list[Path]:
    """The box around each cluster's outline, as pixels and as that cluster's labels."""
    last, paths = 0, []
    write, suffix = (_write_tiff, "tif") if image.pixels.dtype.kind == "f" else (write_png, "png")
    for number, cluster in enumerate(findings.clusters, 1):
        box = polygons.box_of(cluster.outline, image.shape)
        # By itself, since regions that overlap share their calcifications.
        own = replace(findings, proposals=(cluster,), unassigned=None).mask()[box]
        own = np.where(own, own.astype(int) + last, 0)
        last += len(cluster.calcifications)
        paths.append(write(image.pixels[box], folder / f"{name}-{number}.{suffix}"))
        paths.append(write_png(_in_16_bits(own), folder / f"{name}-{number}-mask.png"))
    return paths


def _in_16_bits(labels: Array) -> Array:
    if labels.dtype != np.uint16 and labels.max() > np.iinfo(np.uint16).max:
        raise MicrocalcError("a PNG cannot number over 65,535 calcifications; raise --min-score")
    return labels.astype(np.uint16, copy=False)


def _write_tiff(pixels: Array, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(imagecodecs.tiff_encode(np.ascontiguousarray(pixels)))
    return path
