"""How often real images, and spoilt copies of them, are refused: the tables of docs/inputs.md.

python benchmarks/refusals.py [negatives] [scale] [detail]
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
from threadpoolctl import threadpool_limits

import microcalc
from microcalc import Refusal
from microcalc.datasets import read_truth
from microcalc.detection import Trace
from microcalc.detection.breast.mask import CELL_MM
from microcalc.detection.checks.lost_detail import check_detail
from microcalc.detection.prepare import WORKING_MM, prepare
from microcalc.records import Acquisition

DATA = Path(__file__).parents[2] / "shared" / "data"
NEAR_MM = 4


@cache
def labelled():
    """Each image as a picture that states no polarity, and what its table says of it."""
    cases = [case for name in ("mias", "digital") for case in read_truth(DATA / name / "truth.csv")]
    return [(microcalc.read(case.image, case.spacing_mm), case) for case in cases]


def negative(image):
    return replace(image, pixels=image.pixels.max() - image.pixels)


def refusal(image):
    try:
        microcalc.trace(image)
    except Refusal as error:
        return str(error)
    return ""


def cut(image, x, y, side_mm):
    side = round(side_mm / image.spacing_mm)
    top, left = np.clip(np.subtract((y, x), side / 2), 0, np.subtract(image.shape, side)).astype(
        int
    )
    return replace(image, pixels=image.pixels[top : top + side, left : left + side])


def crops(tissue, side_mm, count, rng, *, at_skin=False):
    side = round(side_mm / CELL_MM)
    if at_skin:
        middles = np.argwhere(tissue.cells - cv2.erode(tissue.cells, np.ones((side // 2,) * 2)))
    else:
        middles = np.argwhere(cv2.erode(tissue.cells, np.ones((side + 1,) * 2), borderValue=0))
    for cell in rng.choice(middles, count) if len(middles) else ():
        x, y = tissue.to_stored((cell[::-1] + 0.5) * CELL_MM / WORKING_MM)
        yield cut(tissue.image, x, y, side_mm)


def amid_white(tissue):
    """The middle of the breast in a round window, and beside a drawn implant."""
    image, white = tissue.image, tissue.image.pixels.max()
    x, y = tissue.to_stored(np.argwhere(tissue.cells).mean(axis=0)[::-1] * CELL_MM / WORKING_MM)
    down, across = (
        (n - at) * image.spacing_mm
        for n, at in zip(np.indices(image.shape, sparse=True), (y, x), strict=True)
    )
    yield replace(image, pixels=np.where(np.hypot(across, down) < 40, image.pixels, white))
    shade = 1.5 * white * np.sqrt(np.clip(1 - (np.hypot(across, down - 75) / 60) ** 2, 0, 1))
    shaded = np.minimum(image.pixels + shade, white).astype(image.pixels.dtype)
    yield cut(replace(image, pixels=shaded), x, y, 124)


def either_way_round(rng):
    """The row of the table, and an image that counts towards it."""
    for number, (image, case) in enumerate(labelled()):
        tissue = prepare(image)
        yield "As published", image
        for side_mm in 9, 13, 26, 51:
            for crop in crops(tissue, side_mm, 2, rng):
                yield "Crops of 9 to 51 mm that are all tissue", crop
        for side_mm in 26, 51:
            for crop in crops(tissue, side_mm, 3, rng, at_skin=True):
                yield "Crops of 26 and 51 mm at the skin", crop
            for crop in crops(tissue, side_mm, 1, rng):
                yield f"Any negative crop of {side_mm} mm", negative(crop)
            for circle in case.clusters:
                crop = cut(image, circle.x_px, circle.y_px, side_mm)
                if not refusal(crop) and microcalc.detect(crop).clusters:
                    yield (
                        "Negative crops of a cluster that is marked in the positive",
                        negative(crop),
                    )
        if number % 3 == 0:
            white, dark = int(image.pixels.max()), negative(image)
            bordered = np.pad(image.pixels, 200, constant_values=white)
            yield "In a white border", replace(image, pixels=bordered)
            for framed in amid_white(tissue):
                yield "Tissue in a white surround, or beside a drawn implant", framed
            yield "Negative whole views", dark
            is_tissue = image.pixels > max((tissue.air - tissue.offset) / tissue.gain, 0)
            yield "The same with blackened air", replace(dark, pixels=dark.pixels * is_tissue)


def negatives():
    counts = defaultdict(Counter)
    for row, image in either_way_round(np.random.default_rng(0)):
        cause = refusal(image)
        counts[row]["negative" if "negative" in cause else "other" if cause else "analysed"] += 1
    print("| Images | Refused as negatives | For another cause |")
    for row, count in counts.items():
        print(f"| {row} | {count['negative']} of {count.total():,} | {count['other']} |")
    stated = Acquisition(polarity="stated")
    images = [replace(negative(image), acquisition=stated) for image, _ in labelled()[::3]]
    turned = sum(
        not refusal(each) and microcalc.trace(each).tissue.image is not each for each in images
    )
    print(
        f"Negative views whose header says otherwise, analysed inverted: {turned} of {len(images)}"
    )


def scale():
    films = [image for image, _ in labelled() if image.spacing_mm == 0.2]
    refused = sum("whole breast" in refusal(replace(film, spacing_mm=0.05)) for film in films)
    print(f"Films read at 0.05 mm, and refused for it: {refused} of {len(films)}")


def as_bytes(pixels):
    return (
        pixels
        if pixels.dtype == np.uint8
        else cv2.convertScaleAbs(pixels, alpha=255 / pixels.max())
    )


def jpeg(quality):
    return lambda pixels: imagecodecs.jpeg8_decode(
        imagecodecs.jpeg8_encode(as_bytes(pixels), level=quality)
    )


def jpeg2000(decibels):
    return lambda pixels: imagecodecs.jpeg2k_decode(
        imagecodecs.jpeg2k_encode(pixels, level=decibels, reversible=False)
    )


def levels(count):
    return lambda pixels: (pixels * (count / (float(pixels.max()) + 1))).astype(np.uint16) * 16


def spoil(title, images, changes):
    """What would be found without the check, and what the check refuses."""
    clusters, model = sum(len(case.clusters) for _, case in images), microcalc.load_model()
    normals = sum(case.kind == "normal" for _, case in images)
    print(f"| {title} | Clusters found of {clusters} | False marks on {normals} normals ", end="")
    print(f"| Refused of {len(images)} |")
    for name, change in {"Unchanged": np.asarray, **changes}.items():
        found = false = refused = 0
        for image, case in images:
            try:
                tissue = prepare(replace(image, pixels=change(image.pixels)))
                marks = Trace(tissue, model).findings().clusters
                false += len(marks) * (case.kind == "normal")
                for true in case.clusters:
                    gaps = (np.hypot(m.x_px - true.x_px, m.y_px - true.y_px) for m in marks)
                    found += min(gaps, default=np.inf) < true.radius_px + NEAR_MM / image.spacing_mm
                check_detail(tissue)
            except Refusal:
                refused += 1
        print(f"| {name} | {found} | {false} | {refused} |", flush=True)


def detail():
    def chosen(suffix, kind):
        return [
            each for each in labelled() if (each[1].image.suffix, each[1].kind) == (suffix, kind)
        ]

    spoil(
        "Films at 0.2 mm",
        chosen(".pgm", "cluster") + chosen(".pgm", "normal")[::5],
        {f"JPEG quality {quality}": jpeg(quality) for quality in (90, 85, 80)}
        | {f"{count} grey levels": levels(count) for count in (128, 64, 32)}
        | {"JPEG 2000 at 47 dB": jpeg2000(47)},
    )
    spoil(
        "Digital images at 0.07 mm",
        chosen(".png", "cluster") + chosen(".png", "normal"),
        {"JPEG quality 30": jpeg(30), "JPEG quality 5": jpeg(5), "16 grey levels": levels(16)},
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for part in sys.argv[1:] or ("negatives", "scale", "detail"):
            {"negatives": negatives, "scale": scale, "detail": detail}[part]()
