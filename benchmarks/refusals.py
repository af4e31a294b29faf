"""How often real images, and spoilt copies of them, are refused: the tables of docs/inputs.md.

python benchmarks/refusals.py [negatives] [scale] [lesions] [detail] [changes] [--model DIR]
"""

import argparse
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
NEAR_MM, STRONG = 4, 0.9
model = microcalc.load_model()


@cache
def labelled():
    """Each image as a picture that states no polarity, and what its table says of it."""
    cases = [case for name in ("mias", "digital") for case in read_truth(DATA / name / "truth.csv")]
    return [(microcalc.read(case.image, case.spacing_mm), case) for case in cases]


def negative(image):
    return replace(image, pixels=image.pixels.max() - image.pixels)


def refusal(image):
    try:
        microcalc.trace(image, model)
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
                if not refusal(crop) and microcalc.detect(crop, model).clusters:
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
        not refusal(each) and microcalc.trace(each, model).tissue.image is not each
        for each in images
    )
    print(
        f"Negative views whose header says otherwise, analysed inverted: {turned} of {len(images)}"
    )


def scale():
    films = [image for image, _ in labelled() if image.spacing_mm == 0.2]
    for rows in 1024, 512, 256:
        copies = (resized(cv2.INTER_AREA, rows)(film.pixels) for film in films)
        refused = sum(bool(refusal(microcalc.Mammogram(copy, 0.05))) for copy in copies)
        print(f"Films of {rows} rows read at 0.05 mm, and refused: {refused} of {len(films)}")


def lesions():
    """Real lesions' own crops, and the negatives of the clusters that are marked in them."""
    causes, negatives, total = Counter(), [], 0
    for table in "train", "check":
        for case in read_truth(DATA / "ddsm-crops" / f"{table}.csv"):
            total += 1
            try:
                image = microcalc.read(case.image, case.spacing_mm)
                if microcalc.detect(image, model).clusters and case.clusters:
                    dark = negative(image)
                    negatives.append(bool(refusal(dark) or microcalc.detect(dark, model).clusters))
            except Refusal as error:
                causes[str(error).split(": ")[-1]] += 1
    print(f"Crops of real lesions refused: {causes.total()} of {total:,}", dict(causes))
    print(f"Negatives of marked clusters, refused or marked: {sum(negatives)} of {len(negatives)}")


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
    clusters = sum(len(case.clusters) for _, case in images)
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


def resized(interpolation, rows=1024):
    def change(pixels):
        factor = rows / len(pixels)
        return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=interpolation)

    return change


CHANGES = {
    "CLAHE, clip 2": lambda pixels: cv2.createCLAHE(2).apply(as_bytes(pixels)),
    "CLAHE, clip 40": lambda pixels: cv2.createCLAHE(40).apply(as_bytes(pixels)),
    "Equalising": lambda pixels: cv2.equalizeHist(as_bytes(pixels)),
    "JPEG quality 90": jpeg(90),
    "1,024 rows, by area": resized(cv2.INTER_AREA),
    "1,024 rows, linear": resized(cv2.INTER_LINEAR),
    "1,024 rows, cubic": resized(cv2.INTER_CUBIC),
    "Median, 3 x 3": lambda pixels: cv2.medianBlur(pixels, 3),
    "Median, 5 x 5": lambda pixels: cv2.medianBlur(pixels, 5),
    "Median, 7 x 7": lambda pixels: cv2.medianBlur(as_bytes(pixels), 7),
    "Gaussian, 3 x 3": lambda pixels: cv2.GaussianBlur(pixels, (3, 3), 0),
    "Gaussian, 5 x 5": lambda pixels: cv2.GaussianBlur(pixels, (5, 5), 0),
    "Gaussian, sigma 2": lambda pixels: cv2.GaussianBlur(pixels, None, 2),
    "Bilateral": lambda pixels: cv2.bilateralFilter(as_bytes(pixels), 9, 75, 75),
    "Non-local means": lambda pixels: cv2.fastNlMeansDenoising(as_bytes(pixels), None, 10, 5, 11),
}


def places_mm(image, min_score=0):
    xy = [(m.x_px, m.y_px) for m in microcalc.detect(image, model).clusters if m.score > min_score]
    return np.reshape(xy, (-1, 2)) * image.spacing.x_mm


def survival(images, change):
    """Two cells of the table, for images that are paired with their strong marks."""
    refused, stay = 0, []
    for image, strong in images:
        pixels = change(image.pixels)
        try:
            spacing_mm = image.spacing.x_mm * len(image.pixels) / len(pixels)
            marks = places_mm(microcalc.Mammogram(pixels, spacing_mm))
            stay += [(np.hypot(*(marks - place).T) < 2 * NEAR_MM).any() for place in strong]
        except Refusal:
            refused += 1
    kept = f"{sum(stay)} of {len(stay)} ({100 * np.mean(stay):.0f} %)" if stay else ""
    return f"{refused} of {len(images)} | {kept}"


def changes():
    """On the whole views that have a mark over 0.9: how many are refused, and what stays marked."""
    views = [image for image, _ in labelled()]
    views += [microcalc.read(path) for path in sorted(DATA.glob("dicom/ge-[cmx]*"))]
    marked = [(image, strong) for image in views if len(strong := places_mm(image, STRONG))]
    films = [each for each in marked if each[0].spacing.x_mm == 0.2]
    digital = [each for each in marked if each[0].spacing.x_mm != 0.2]
    print("| Change | Films refused | Marks that stay | Digital views refused | Marks that stay |")
    for name, change in CHANGES.items():
        print(f"| {name} | {survival(films, change)} | {survival(digital, change)} |", flush=True)


PARTS = {part.__name__: part for part in (negatives, scale, lesions, detail, changes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--model", default="default", help="a model folder")
    options = parser.parse_args()
    model = microcalc.load_model(options.model)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for part in options.parts:
            PARTS[part]()
