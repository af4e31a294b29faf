"""Another detector's two tables, made into a record.

Decisions go by pixel hash, so every image has to be read once. The record is therefore kept in the
user's cache, for as long as the tables and the images stay as they are.
"""

import logging
import os
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import xxhash
from joblib import Parallel, delayed
from platformdirs import user_cache_path

from microcalc import __version__
from microcalc.datasets import Input, read_inputs
from microcalc.errors import MicrocalcError, Refusal
from microcalc.evaluation.marks import Marked, Results, read_results
from microcalc.evaluation.paths import pair_images
from microcalc.geometry import is_on_image
from microcalc.records import Cluster, Findings, Status
from microcalc.results import Outcome, Record, Run
from microcalc.results.store.entries import Stamp

_THREADS = 4


def record_of(folder: Path, images: Path, spacing_mm: float | None) -> Record:
    """`images` is the folder from which the tables name their images, or a table of them."""
    inputs = _inputs(read_results(folder), images.resolve(), spacing_mm)
    files = [folder / "images.csv", folder / "clusters.csv", *(i.path for i in inputs.values())]
    state = (
        __version__,
        [(i, i.patient, i.exam) for i in inputs.values()],
        list(map(Stamp.of, files)),
    )
    home = user_cache_path("microcalc", appauthor=False) / "tables" / _hash(folder)
    if not (kept := home / _hash(state)).exists():
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(mode=0o700, parents=True)
        with TemporaryDirectory(dir=home) as scratch:  # A stopped start must not pass for whole.
            _write(Path(scratch, "record"), inputs)
            Path(scratch, "record").rename(kept)
    return Record.open(kept)


def _inputs(results: Results, images: Path, spacing_mm: float | None) -> dict[Marked, Input]:
    listed: dict[Marked, Input] = {}
    if images.is_file():
        table = {each.path: each for each in read_inputs(images, spacing_mm)}
        paired = pair_images(list(table), images.parent, results)
        listed, images = {marked: table[path] for path, marked in paired.items()}, images.parent
    inputs = {}
    for marked in results.images:
        source = listed.get(marked) or Input(
            Path(os.path.normpath(images / marked.name)), spacing_mm
        )
        if (stated := marked.facts.spacing) and not source.override_spacing_mm:
            y_mm, x_mm = stated
            source = replace(source, override_spacing_mm=x_mm if x_mm == y_mm else (y_mm, x_mm))
        patient, exam = source.patient or marked.patient, source.exam or marked.exam
        inputs[marked] = replace(source, patient=patient, exam=exam)
    if not any(source.path.exists() for source in inputs.values()):
        raise MicrocalcError(
            f"none of the images that {results.folder} names is in {images}; "
            "give their folder, or a table of them, with --images"
        )
    return inputs


def _write(folder: Path, inputs: dict[Marked, Input]) -> None:
    logging.getLogger("microcalc").info("Reading each of %d images once.", len(inputs))
    root = Path(os.path.commonpath([source.path.parent for source in inputs.values()]))
    reading = Parallel(_THREADS, prefer="threads", return_as="generator")
    with Record.create(folder, Run(root, "of another detector")) as record:
        for outcome in reading(delayed(_outcome)(*pair) for pair in inputs.items()):
            record.add(outcome)


def _outcome(marked: Marked, source: Input) -> Outcome:
    if marked.status != "analysed":
        return Outcome(source, cast(Status, marked.status), marked.reason)
    try:
        image = source.read()
    except Refusal as refusal:
        return Outcome(source, "refused", str(refusal))
    height, width = image.pixels.shape
    marks = sorted(marked.marks.tolist(), key=lambda mark: -mark[2])
    for x_px, y_px, _ in marks:
        if not is_on_image(x_px, y_px, image.shape):
            cause = f"its mark at ({x_px:g}, {y_px:g}) is outside its {width} x {height} pixels"
            return Outcome(source, "refused", f"{cause}; give marks in pixels of the stored image")
    points = (
        Cluster(x, y, score=score, size_mm=0.0, extent="grouped", outline=(), calcifications=())
        for x, y, score in marks
    )
    return Outcome.analysed(source, image, Findings(tuple(points)))


def _hash(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(value).encode())
