"""How steady the figures of real clusters are, what they say of malignancy, and what they cost.

python benchmarks/measurements.py [steadiness] [worth] [cost]
"""

import resource
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import microcalc
from microcalc.detection.merge import LIKELY_SCORE

DATA = Path(__file__).parents[2] / "shared" / "data"
CROPS, PIXEL_MM = DATA / "ddsm-crops", 0.05
COLUMNS = ["score", "calcifications", "size_mm", "area_mm2", "calcified_mm2", "density_per_mm2"]
COLUMNS += ["mean_size_mm", "size_sd_mm", "elongated_share"]
CHANGES = {
    "a shift of one pixel": (lambda p: p[1:, 1:], lambda x, y, width: (x - 1, y - 1)),
    "a shift of two pixels": (lambda p: p[2:, 2:], lambda x, y, width: (x - 2, y - 2)),
    "a mirror": (np.fliplr, lambda x, y, width: (width - 1 - x, y)),
}


def crops(table, role=None):
    rows = pd.read_csv(CROPS / table)
    return rows[rows.role == role] if role else rows


def marked(image):
    return microcalc.detect(image).proposals


def whole(image):
    return microcalc.measure(image, [np.ones(image.shape, bool)]).clusters


def moves(image, find):
    """For each change and each cluster over 0.9, whether its count and its size move."""
    before = find(image)
    strong = [cluster for cluster in before if cluster.score > 0.9]
    for of_pixels, of_place in CHANGES.values() if strong else ():
        after = ()
        with suppress(microcalc.Refusal):
            after = find(replace(image, pixels=np.ascontiguousarray(of_pixels(image.pixels))))
        is_alone = all(sum(c.score >= LIKELY_SCORE for c in own) == 1 for own in (before, after))
        for cluster in strong:
            x, y = of_place(cluster.x_px, cluster.y_px, image.shape[1])
            twin = min(after, key=lambda c: np.hypot(c.x_px - x, c.y_px - y), default=None)
            old, new = (
                (len(c.calcifications), c.size_mm) if c else (0, 0) for c in (cluster, twin)
            )
            yield *(np.abs(np.subtract(new, old)) > np.maximum(np.divide(old, 5), (2, 1))), is_alone


def moved(find):
    """A row for each of `moves` in the crops of 15 mm or more."""
    rows = []
    for name in crops("check.csv").image:
        with suppress(microcalc.Refusal):
            image = microcalc.read(CROPS / name, PIXEL_MM)
            rows += moves(image, find) if min(image.shape) * PIXEL_MM >= 15 else ()
    return np.array(rows)


def steadiness():
    marks = moved(marked)
    for name, rows in (
        ("marks", marks),
        ("lone marks", marks[marks[:, 2]]),
        ("regions", moved(whole)),
    ):
        counts, sizes, _ = rows.mean(axis=0)
        print(
            f"{len(rows)} changes of {name}: {counts:.1%} of counts and {sizes:.1%} of sizes move"
        )


def measured(table):
    """The table's clusters, with the columns of `clusters.csv` beside them."""
    truth = crops(table, "cluster")
    with TemporaryDirectory() as folder:
        given = truth.assign(image=[CROPS / name for name in truth.image])
        microcalc.detect_all(given, folder, regions=True, workers=1)
        results = microcalc.load_results(folder)
    found = results.clusters.merge(results.images[["image", "input"]])
    rows = found.merge(given.astype({"image": str}), left_on="input", right_on="image")
    print(
        f"{table}: {len(rows)} of {len(truth)} clusters get a row, and "
        f"{(rows.calcifications >= 3).sum() / len(truth):.1%} three or more calcifications"
    )
    return rows


def worth():
    train, check = map(measured, ("train.csv", "check.csv"))
    rng, malignant = np.random.default_rng(0), (check.pathology == "MALIGNANT").to_numpy()
    patients = [*check.groupby("patient").indices.values()]
    draws = [
        np.concatenate([patients[n] for n in draw])
        for draw in rng.integers(len(patients), size=(1000, len(patients)))
    ]
    for columns in COLUMNS, ["radius_px"], ["calcifications"]:
        model = make_pipeline(StandardScaler(), LogisticRegression())
        model.fit(np.log1p(train[columns].fillna(0)), train.pathology == "MALIGNANT")
        odds = model.decision_function(np.log1p(check[columns].fillna(0)))
        low, high = np.percentile(
            [roc_auc_score(malignant[n], odds[n]) for n in draws], (2.5, 97.5)
        )
        print(
            f"{roc_auc_score(malignant, odds):.3f} ({low:.2f} to {high:.2f}): {', '.join(columns)}"
        )
    counts = []
    for name in crops("check.csv", "tissue").image:
        image = microcalc.read(CROPS / name, PIXEL_MM)
        with suppress(microcalc.Refusal):
            counts.append(len(whole(image)[0].calcifications))
    print(
        f"{len(counts)} of tissue: quartiles {np.percentile(counts, (25, 50, 75))} calcifications"
    )


def cpu_s(*arguments):
    """That of a command with one worker."""
    with TemporaryDirectory() as folder:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        program = Path(sys.executable).with_name("microcalc")
        subprocess.run(
            [program, *arguments, "--out", folder, "--workers", "1"], capture_output=True
        )
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def cost():
    rows = pd.concat([crops(table, "cluster") for table in ("train.csv", "check.csv")])[:1000]
    rows["image"] = [CROPS / name for name in rows.image]
    start = time.process_time()
    for path in rows.image:
        cv2.imread(path, cv2.IMREAD_UNCHANGED)
    decoding_s = time.process_time() - start
    with TemporaryDirectory() as folder:
        rows.to_csv(table := Path(folder) / "truth.csv", index=False)
        print(
            f"1,000 crops: {cpu_s('measure', table):.1f} s, and {decoding_s:.2f} s to decode them"
        )
        for copy in range(5):
            for path in DATA.glob("dicom/ge-[cmx]*"):
                (Path(folder) / f"{copy}-{path.name}").symlink_to(path)
        scans = [*Path(folder).glob("?-*")]
        plain_s, whole_s = cpu_s("detect", *scans), cpu_s("detect", *scans, "--all-calcifications")
    print(f"{len(scans)} JPEG-lossless files: {plain_s:.1f} s, and {whole_s:.1f} s with the option")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for part in steadiness, worth, cost:
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
