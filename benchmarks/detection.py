"""Time `microcalc.detect` and the command's start, on one thread, beside their yardsticks.

python benchmarks/detection.py
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import psutil
import pydicom
from pydicom.encaps import generate_frames
from threadpoolctl import threadpool_limits

import microcalc
from microcalc.detection.prepare import prepare
from microcalc.simulation import phantom
from microcalc.simulation.benign import artery
from microcalc.simulation.lobes import draw, lobes
from microcalc.simulation.planting import Placed, expose

SHARED = Path(__file__).parents[2] / "shared"
FILMS = sorted((SHARED / "data" / "mias").glob("*.pgm"))
COMMAND = Path(sys.executable).with_name("microcalc")


def best(work, repeats=7):
    return min(timeit.repeat(work, number=1, repeat=repeats))


def run(*words, **variables):
    subprocess.run([*map(str, words)], env=os.environ | variables, capture_output=True, check=True)


def peak_mb(*words):
    """That of the largest process: the command itself, or its worker."""
    quiet, peak = subprocess.DEVNULL, 0
    command = psutil.Popen([*map(str, words)], stdout=quiet, stderr=quiet)
    while command.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, *(each.memory_info().rss for each in (command, *command.children())))
        time.sleep(0.001)
    return peak / 2**20


def crowded(image):
    """The phantom with 5,000 calcifications."""
    rng, pixels = np.random.default_rng(0), image.pixels.astype(np.float32)
    xy_mm = rng.uniform((2, 35), (75, 145), (5000, 2))
    draw(pixels, lobes(xy_mm, 0.1, 0.1, 0, 250), *image.spacing, 0.06)
    return replace(image, pixels=pixels.astype(np.uint16))


def arterial(image):
    """The phantom with 30 calcified arteries."""
    rng, tissue = np.random.default_rng(0), prepare(image)
    sites = tissue.to_working(rng.uniform((10, 45), (65, 135), (30, 2)) / image.spacing_mm)
    pixels = expose(tissue, [Placed("artery", "", artery(rng), site) for site in sites])[0].pixels
    return replace(image, pixels=pixels.astype(np.uint16))


def main(scratch):
    words = sys.executable, SHARED / "baseline.py", *FILMS[3::14]
    ratio = subprocess.check_output(words, env=os.environ | {"OMP_NUM_THREADS": "1"}, text=True)
    print(f"baseline.py: {' '.join(ratio.split())}")

    for name in "ge-cc-large.dcm", "ge-mlo-lossless.dcm":
        path = SHARED / "data" / "dicom" / name
        (frame,) = generate_frames(pydicom.dcmread(path).PixelData, number_of_frames=1)
        image = microcalc.read(path)
        decoding = best(lambda frame=frame: imagecodecs.jpeg8_decode(frame))
        detecting = best(lambda image=image: microcalc.detect(image))
        print(f"{name}, detect over decode: {detecting / decoding:.2f}")

    film = microcalc.read(FILMS[50], 0.2)
    images = {
        "a film": film,
        "a 256 x 256 crop": replace(film, pixels=phantom(0, 0.2)[0].pixels[320:576, :256]),
        "7 megapixels": phantom(0, 0.058, clusters=0)[0],
        "7 megapixels, 5,000 calcifications": crowded(phantom(0, 0.058)[0]),
        "7 megapixels, 30 arteries": arterial(phantom(0, 0.058)[0]),
        "26 megapixels": phantom(0, 0.03)[0],
        "104 megapixels": phantom(0, 0.015)[0],
    }
    unit = best(lambda: microcalc.detect(film))
    print(f"a film: {1000 * unit:.1f} ms")
    for number, (name, image) in enumerate(images.items()):
        path, out = scratch / f"{number}.pgm", scratch / str(number)
        cv2.imwrite(path, image.pixels)
        memory = peak_mb(COMMAND, "detect", path, "--spacing-mm", image.spacing_mm, "--out", out)
        seconds = best(lambda image=image: microcalc.detect(image))
        print(f"{name}: {seconds / unit:.2f} times a film; the command peaks at {memory:.0f} MB")

    imports = best(lambda: run(sys.executable, "-c", "import numpy, cv2, numba, onnxruntime"))
    print(f"--help over the imports: {best(lambda: run(COMMAND, '--help')) / imports:.2f}")
    first = best(
        lambda: run(COMMAND, "demo", "--out", scratch / "d", NUMBA_CACHE_DIR=str(scratch)), 1
    )
    print(f"the first demo, with compilation: {first:.1f} s")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        main(Path(folder))
