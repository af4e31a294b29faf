"""One run over many images: open its record, feed it what is left to do, and export it."""

import logging
import math
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from microcalc import layout
from microcalc.batch.backlog import completions, enrol, with_outcomes
from microcalc.batch.dispatch import check_scheduler, on_a_cluster, on_this_machine
from microcalc.batch.jobs import Job, Plan
from microcalc.batch.keeping import keywords_among, still_kept
from microcalc.batch.summary import Summary, summarise
from microcalc.datasets.gathering import Source, gather
from microcalc.datasets.regions import with_regions
from microcalc.errors import MicrocalcError
from microcalc.models import load_model
from microcalc.models.folder import SHIPPED
from microcalc.records import DEFAULT_MIN_SCORE
from microcalc.results import Record, Run, export
from microcalc.results.coco import write_coco

Progress = Callable[[int, int], None]


def detect_all(
    inputs: "Source | Iterable[Source]",
    out: str | PathLike[str],
    *,
    spacing_mm: float | None = None,
    invert: bool = False,
    model: str | PathLike[str] = "default",
    min_score: float = DEFAULT_MIN_SCORE,
    all_calcifications: bool = False,
    regions: bool = False,
    keep: str | Iterable[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    overlays: bool = False,
    masks: bool = False,
    crops: bool = False,
    dicom: bool = False,
    dicom_objects: str | Iterable[str] = (),
    timeout_s: float = 300,
    progress: Progress = lambda done, total: None,
) -> Summary:
    """Analyse many images into a results folder. This is `microcalc detect`.

    Whatever the folder already holds is kept, and an image that it holds is analysed again only if
    its file has changed or it failed.

    Args:
        inputs: An image, a folder, a table or a data frame with an `image` column, or several.
        out: The results folder, new or to go on with.
        spacing_mm: The pixel size in millimetres, for files that state none.
        invert: The images are negatives, with nothing in them to say so.
        model: `"default"`, `"paper"` or a model folder.
        min_score: The score, from 0 to 1, from which clusters are exported.
        all_calcifications: Also search each whole breast for those outside clusters.
        regions: Measure the `cluster` rows of the input tables, whatever their scores, in place of
            marking clusters. This is `microcalc measure`.
        keep: Columns of the input tables, and DICOM keywords, to copy into the results.
        workers: How many processes to use; by default one for each core.
        scheduler: The address of a Dask cluster to use instead.
        overlays: Draw a picture of each image's findings.
        masks: Write each image's mask of calcifications, and all outlines in COCO's format.
        crops: Cut out each cluster, with its mask.
        dicom: Write DICOM results, which hold patient details.
        dicom_objects: Write these instead of the usual `cad`, `report` and `outlines`: any of
            those, `segmentation`, `capture` and `study`. It needs no `dicom=True`.
        timeout_s: The seconds after which an image is given up.
        progress: Is told how many images are done, and of how many.

    Example:
        print(microcalc.detect_all("cohort.csv", "results", keep=["site", "StudyDate"]))
    """
    _check(spacing_mm, min_score, workers, scheduler, timeout_s)
    objects = _dicom_objects(dicom_objects) or layout.USUAL_DICOM_OBJECTS * dicom
    keep = tuple(dict.fromkeys(_several(keep)))
    sources = list(_several(inputs))
    root, found = gather(sources, spacing_mm, invert=invert, keep=keep)
    if regions:
        if all_calcifications:
            raise MicrocalcError("regions are measured by themselves; leave out all_calcifications")
        found, min_score = with_regions(found, sources), 0
    keywords = keywords_among(keep, found.values(), Path(out))
    asked = {"overlays": overlays, "masks": masks, "crops": crops, "dicom": bool(objects)}
    loaded = load_model(model)
    run = Run(
        root,
        loaded.name,
        model_digest=loaded.digest,
        model_source=str(model if model in SHIPPED else Path(model).resolve()),
        seen=loaded.seen,
        calibrated_on=loaded.calibration.kinds,
        spacing_mm=spacing_mm,
        invert=invert,
        min_score=min_score,
        keep=keep + still_kept(keep, found.values(), Path(out)),
        exports=tuple(name for name in asked if asked[name]),
        dicom_objects=objects,
        all_calcifications=all_calcifications,
        regions=regions,
    )
    with Record.create(Path(out), run) as record:
        feed = partial(
            _feed, workers=workers, scheduler=scheduler, timeout_s=timeout_s, progress=progress
        )
        jobs = enrol(record, found.values(), keywords)
        feed(record, jobs, tried := len(jobs))
        record.settle()
        # This also tries again any file that could not be written just now.
        jobs = completions(record, keywords)
        problems = feed(record, map(partial(with_outcomes, record), jobs), len(jobs))
        del jobs  # The tables need as much memory again.
        tables = export(record)
        if "masks" in record.run.exports:
            record.files.enter_coco()
            write_coco(record)
        if objects and not (problems or record.files.any_in("dicom")):
            logging.getLogger("microcalc").warning("No DICOM results: they need DICOM mammograms.")
        return summarise(record, tables, found.values(), tried, problems)


def _feed(
    record: Record,
    jobs: Iterable[Job],
    total: int,
    workers: int | None,
    scheduler: str | None,
    timeout_s: float,
    progress: Progress,
) -> dict[str, str]:
    """Hand out the jobs and save each result as it comes. Returns why any files are missing."""
    problems = {}
    # Dask sends the plan with every task, and no worker needs the model's long list of images.
    run = replace(record.run, seen=frozenset())
    plan = Plan(folder=record.folder, run=run, timeout_s=timeout_s)
    if scheduler and total:
        results = on_a_cluster(jobs, total, plan, scheduler)
    else:
        results = on_this_machine(jobs, total, plan, workers)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, record.folder / layout.STAGING, ignore_errors=True)
        stack.callback(results.close)
        if total:
            progress(0, total)
        for done, result in enumerate(results, 1):
            if result.outcome:
                record.save(result.outcome, result.staged, result.attributes)
            else:
                record.amend(result.image, result.staged, result.attributes)
            if result.problem:
                problems[result.image] = result.problem
            progress(done, total)
    return problems


def _several(given: Any) -> Iterable[Any]:
    """Text and data frames are iterable, but stand for one thing."""
    return [given] if isinstance(given, str | PathLike) or hasattr(given, "columns") else given


def _dicom_objects(given: str | Iterable[str]) -> tuple[str, ...]:
    """In a fixed order, so that another order is not another choice."""
    names = {name.strip().lower() for text in _several(given) for name in text.split(",")}
    if unknown := sorted(names - set(layout.DICOM_OBJECTS)):
        choices = ", ".join(layout.DICOM_OBJECTS)
        raise MicrocalcError(f"--dicom-objects takes some of {choices}; not {unknown[0]!r}")
    return tuple(name for name in layout.DICOM_OBJECTS if name in names)


def _check(
    spacing_mm: float | None,
    min_score: float,
    workers: int | None,
    scheduler: str | None,
    timeout_s: float,
) -> None:
    if spacing_mm is not None and not 0 < spacing_mm < math.inf:
        raise MicrocalcError(f"--spacing-mm must be above 0, not {spacing_mm}")
    if not 0 <= min_score <= 1:
        raise MicrocalcError(f"--min-score must be from 0 to 1, not {min_score}")
    if not 0 < timeout_s <= 1e6:
        raise MicrocalcError(f"--timeout must be from 0 to a million seconds, not {timeout_s}")
    if workers is not None and workers < 1:
        raise MicrocalcError(f"--workers must be at least 1, not {workers}")
    if workers and scheduler:
        raise MicrocalcError("--workers is for this machine; leave it out with --scheduler")
    if scheduler:
        check_scheduler(scheduler)
