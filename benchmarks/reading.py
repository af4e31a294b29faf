"""Time reading beside bare decoding, and measure its memory, on one thread.

    python benchmarks/reading.py

The images are phantoms. Each time is the best of several runs.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate, get_frame

import microcalc
from microcalc.readers import find_images, read_header
from microcalc.simulation import phantom

PIXELS = phantom(spacing_mm=0.1)[0].pixels
RAW = {"PresentationIntentType": "FOR PROCESSING"}


def best(work, repeats=7):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def report(what, figure, target=""):
    print(f"{what:<64}{figure:>8.2f}  {target}", flush=True)


def save(path, megapixels, compressed=True, **attributes):
    """The phantom's 180 x 130 mm, in this many pixels."""
    zoom = (megapixels * 1e6 / PIXELS.size) ** 0.5
    pixels = cv2.resize(PIXELS, None, fx=zoom, fy=zoom)
    if attributes == RAW:
        pixels = (4000 * np.exp(np.arange(4096) / -900)).astype(np.uint16)[pixels]
    dataset = pydicom.Dataset()
    dataset.set_pixel_data(pixels, "MONOCHROME2", 12)
    dataset.SOPClassUID = uid.DigitalMammographyXRayImageStorageForPresentation
    dataset.update({"Modality": "MG", "PixelSpacing": [f"{0.1 / zoom:.5f}"] * 2, **attributes})
    if compressed:
        stream = imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1, bitspersample=12)
        dataset.PixelData = encapsulate([stream])
        dataset.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    dataset.save_as(path, enforce_file_format=True)
    return path


def in_new_process(path):
    """The seconds that reading and detecting take, and the whole process's peak in MB."""
    code = """if True:
        import sys, time, microcalc
        try:
            start = time.perf_counter()
            microcalc.detect(microcalc.read(sys.argv[1]))
        except microcalc.Refusal:
            pass
        print(time.perf_counter() - start)
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    seconds, peak_kb = subprocess.check_output([sys.executable, "-c", code, path]).split()
    return float(seconds), int(peak_kb) / 1000


def speed(folder):
    path = save(folder / "image", 7.3)
    bare = best(lambda: imagecodecs.jpeg8_decode(get_frame(pydicom.dcmread(path).PixelData, 0)))
    ours = best(lambda: microcalc.read(path))
    report("JPEG lossless, 7 MP: time over pydicom and imagecodecs", ours / bare, "about 1")
    report("  its header alone, over the same", best(lambda: read_header(path)) / bare)
    save(path, 7.3, **RAW)
    report("  a raw image, over the same", best(lambda: microcalc.read(path)) / bare)
    save(path, 7.3, compressed=False)
    ours, bare = best(lambda: microcalc.read(path)), best(lambda: pydicom.dcmread(path).pixel_array)
    report("Uncompressed, 7 MP: time over pydicom", ours / bare, "at most 1")


def size(folder):
    path, seconds = folder / "image", {}
    for megapixels in (26, 118):
        save(path, megapixels)
        seconds[megapixels] = best(lambda: microcalc.detect(microcalc.read(path)), 3) / megapixels
        target = "under 600" if megapixels == 26 else ""
        report(f"{megapixels} MP: peak MB to read and detect", in_new_process(path)[1], target)
    report("  time per pixel over that at 26 MP", seconds[118] / seconds[26], "about 1")
    report("26 MP, raw: peak MB", in_new_process(save(path, 26, **RAW))[1], "under 600")
    save(path, 1, compressed=False, Rows=60000, Columns=60000)
    report("3600 MP claimed: seconds to refuse, cold", in_new_process(path)[0], "under 1")


def search(folder):
    source = save(folder / "image", 0.1)
    for name, suffix in (("named", ".dcm"), ("unnamed", "")):
        (folder / name).mkdir()
        for number in range(20_000):
            os.link(source, folder / name / f"IM{number}{suffix}")
        seconds = best(lambda name=name: list(find_images(folder / name)), 3)
        report(f"20,000 files, {name}: seconds to find", seconds)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        for part in (speed, size, search):
            part(Path(scratch))
