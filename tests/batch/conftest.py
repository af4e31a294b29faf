"""Small archives, and real faults that strike when a file of a certain name is opened."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import pytest
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, generate_uid

import microcalc
from microcalc.layout import TABLES
from microcalc.simulation import phantom

FAULTS = """
import ctypes, logging, os, sys, time

def strike(event, arguments):
    if event != "open" or not isinstance(arguments[0], (str, os.PathLike)):
        return
    path = os.fspath(arguments[0])
    name = os.path.basename(path)
    if name.startswith("talk"):
        logging.getLogger("microcalc").info("Please wait.")
    if name.startswith("slow"):
        time.sleep(0.02)
    if name == "gate.png" and not os.path.exists(path + ".open"):
        with open(os.path.join(os.path.dirname(path), ".waiting"), "a") as file:
            print(os.getpid(), file=file)
        while not os.path.exists(path + ".open"):
            time.sleep(0.01)
    # The others strike in the decoder, so that the header can still be read.
    frame, callers = sys._getframe(), set()
    while frame := frame.f_back:
        callers.add(frame.f_code.co_name)
    if "read" in callers:
        if name.startswith("crash"):
            ctypes.string_at(0)
        if name.startswith("hang"):
            ctypes.PyDLL(None).sleep(600)  # It keeps the interpreter's lock, as a C loop would.
        if name.startswith("greedy"):
            import numpy
            numpy.empty(12 * 2**30, "u1")

sys.addaudithook(strike)
"""


@pytest.fixture(scope="session")
def crops():
    """Squares of 0.2 mm pixels, each around one planted cluster."""
    found = []
    for seed in range(3):
        image, circles = phantom(seed, spacing_mm=0.2)
        for circle in circles:
            top, left = (max(0, round(px) - 64) for px in (circle.y_px, circle.x_px))
            found.append(image.pixels[top : top + 128, left : left + 128].copy())
    microcalc.detect(microcalc.Mammogram(found[0], 0.2))  # No worker then waits for the compiler.
    return found


@pytest.fixture
def archive(tmp_path, crops):
    """Writes PNG files of the given names into one folder."""

    def write(*names, folder=tmp_path / "images"):
        for index, name in enumerate(names):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(cv2.imencode(".png", crops[index % len(crops)])[1])
        return folder

    return write


@pytest.fixture
def dicom(crops):
    """Writes one view of an exam."""

    def write(path, study="1.2.826.0.1.777.1", crop=0, **tags):
        file = Dataset()
        file.file_meta = FileMetaDataset()
        file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file.SOPClassUID = "1.2.840.10008.5.1.4.1.1.1.2"
        file.set_pixel_data(crops[crop], "MONOCHROME2", 16)
        usual = {
            "StudyInstanceUID": study,
            "SeriesInstanceUID": generate_uid(),
            "Modality": "MG",
            "PatientID": "MRN4711",
            "PatientName": "Secret^Name",
            "ImageLaterality": "L",
            "ViewPosition": "CC",
            "ImagerPixelSpacing": [0.2, 0.2],
        }
        for keyword, value in (usual | tags).items():
            setattr(file, keyword, value)
        path.parent.mkdir(parents=True, exist_ok=True)
        file.save_as(path, enforce_file_format=True)
        return path

    return write


@pytest.fixture
def faults(tmp_path, monkeypatch):
    """Arms the faults in every process started from now on. Deleting the file disarms them."""
    path = tmp_path / "site" / "sitecustomize.py"
    path.parent.mkdir()
    path.write_text(FAULTS)
    monkeypatch.setenv("PYTHONPATH", str(path.parent), prepend=os.pathsep)
    monkeypatch.syspath_prepend(path.parent)
    return path


@pytest.fixture
def start():
    """Starts a program of this environment, and stops it when the test ends."""
    started = []

    def run(program, *arguments, **options):
        words = [Path(sys.executable).with_name(program), *map(str, arguments)]
        started.append(subprocess.Popen(words, text=True, **options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def until():
    def wait(condition):
        deadline = time.monotonic() + 90
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return value

    return wait


@pytest.fixture(scope="session")
def tables():
    return lambda folder: {name: (folder / name).read_bytes() for name in TABLES}


@pytest.fixture(scope="session")
def rows():
    def read(path):
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return read
