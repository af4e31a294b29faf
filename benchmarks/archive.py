"""Time `microcalc detect` on archives, beside the bare work that it wraps.

    python benchmarks/archive.py [rate] [scale] [dicom] [cold]

Films and DICOM come from ../shared/data where it exists; otherwise a phantom stands in for the
films. Whole commands are timed, start and exports included. Needs Linux or macOS, and psutil.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from itertools import count, cycle, islice
from pathlib import Path

import cv2
import psutil

import microcalc
from microcalc.simulation import phantom

DATA = Path(__file__).parents[2] / "shared" / "data"
COMMAND = Path(sys.executable).with_name("microcalc")
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
RUNS = count()

BARE_LOOP = """
import sys, pathlib, microcalc
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    microcalc.detect(microcalc.read(path, spacing_mm=0.2))
"""
FIRST_IMAGE = """
import gc, os, sys
getattr(gc, sys.argv[1])()
import microcalc
microcalc.detect(sys.argv[2], spacing_mm=0.2)
os._exit(0)
"""
BARE_DECODING = """
import sys, pathlib, imagecodecs, pydicom, pydicom.encaps
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    (frame,) = pydicom.encaps.generate_frames(pydicom.dcmread(path).PixelData, number_of_frames=1)
    imagecodecs.jpeg8_decode(frame)
"""


def timed(*words):
    """Seconds, and the peak memory in MB of the process itself, without its children."""
    start, sizes, quiet = time.perf_counter(), [0], subprocess.DEVNULL
    process = subprocess.Popen([*map(str, words)], env=ONE_THREAD, stdout=quiet, stderr=quiet)

    def watch():
        with suppress(psutil.Error):
            watched = psutil.Process(process.pid)
            while True:
                sizes.append(watched.memory_info().rss)
                time.sleep(0.1)

    threading.Thread(target=watch, daemon=True).start()
    assert process.wait() == 0, words
    return time.perf_counter() - start, max(sizes) / 2**20


def detect(source, workers=None, *options, out=None):
    out = out or SCRATCH / f"results{next(RUNS)}"
    options += ("--workers", workers) if workers else ()
    return timed(COMMAND, "detect", source, "--spacing-mm", 0.2, "--out", out, *options)


def links(files, number):
    folder = SCRATCH / f"links{next(RUNS)}"
    folder.mkdir()
    for index, file in zip(range(number), cycle(files)):
        (folder / f"{index:05}{file.suffix}").symlink_to(file)
    return folder


def films():
    if found := sorted(DATA.glob("mias/*.pgm")):
        return found
    cv2.imwrite(SCRATCH / "phantom.pgm", phantom(spacing_mm=0.2)[0].pixels)
    return [SCRATCH / "phantom.pgm"]


def show(what, value):
    print(f"{what:64} {value:8.2f}", flush=True)


def rate(seconds=15):
    costs = []
    for path in islice(cycle(films()), 20):
        began = time.thread_time()
        microcalc.detect(microcalc.read(path, 0.2))
        costs.append(time.thread_time() - began)
    number = round(seconds / statistics.median(costs))
    folder = links(films(), number)
    bare, _ = timed(sys.executable, "-c", BARE_LOOP, folder)
    (one, _), (two, _) = detect(folder, 1), detect(folder, 2)
    start, _ = detect(links(films(), 2), 1)
    print(f"{number} films: bare {bare:.1f} s, 1 worker {one:.1f} s, 2 workers {two:.1f} s")
    show("one worker's rate over a bare loop's", bare / one)
    show("two workers' rate over one's", one / two)
    show(f"  the same without the {start:.1f} s of starting", (one - start) / (two - start))


def scale():
    crop, pixels = SCRATCH / "crop.pgm", phantom(spacing_mm=0.2)[0].pixels
    middle = len(pixels) // 2
    cv2.imwrite(crop, pixels[middle : middle + 64, 60:124])
    large, out = links([crop], 20_000), SCRATCH / "large"
    (few_s, few_mb), (many_s, many_mb) = detect(links([crop], 2_000)), detect(large, out=out)
    print(f"2,000 crops: {few_s:.1f} s, {few_mb:.0f} MB; 20,000: {many_s:.1f} s, {many_mb:.0f} MB")
    show("the parent's MB on 20,000 inputs less those on 2,000", many_mb - few_mb)
    show("time on 20,000 inputs over that on 2,000", many_s / few_s)
    show("seconds to resume the finished 20,000", detect(large, out=out)[0])


def dicom(number=300):
    files = sorted(DATA.glob("dicom/ge-*"))
    if files := [file for file in files if file.stat().st_size > 2**20]:
        folder = links(files, number)
        bare, _ = timed(sys.executable, "-c", BARE_DECODING, folder)
        one, _ = detect(folder, 1)
        print(f"{number} JPEG-lossless files: bare {bare:.1f} s, 1 worker {one:.1f} s")
        show("the command's time over that of reading and decoding", one / bare)
        for options in ("--masks", "--dicom"), ("--overlays",):
            show(f"with {' '.join(options)}, over without", detect(folder, 1, *options)[0] / one)
        few = links(files, 2)
        bare -= timed(sys.executable, "-c", BARE_DECODING, few)[0]
        show("  the same without the start of either", (one - detect(few, 1)[0]) / bare)


def cold():
    imports = "import numpy, cv2, numba, onnxruntime"
    bare = min(timed(sys.executable, "-c", imports)[0] for _ in range(3))
    film = min(detect(films()[0])[0] for _ in range(3))
    print(f"cold start: imports {bare:.2f} s, one film {film:.2f} s")
    show("one film from a cold process over the imports", film / bare)
    on, off = (
        min(timed(sys.executable, "-c", FIRST_IMAGE, switch, films()[0])[0] for _ in range(3))
        for switch in ("enable", "disable")
    )
    show("a worker's start with the garbage collector, over without", on / off)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        SCRATCH = Path(scratch)
        cv2.setNumThreads(1)
        microcalc.detect(microcalc.read(films()[0], 0.2))  # Compiles the kernels if need be.
        for part in sys.argv[1:] or ("rate", "scale", "dicom", "cold"):
            {"rate": rate, "scale": scale, "dicom": dicom, "cold": cold}[part]()
