"""One run over many images: find what is left to do, hand it out, and save what comes back."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from microcalc.batch.dispatch import check_scheduler, in_this_process, on_a_cluster, on_this_machine
from microcalc.batch.jobs import Job, Plan, describe
from microcalc.batch.summary import Summary, summarise
from microcalc.errors import MicrocalcError
from microcalc.models import load_model
from microcalc.models.folder import SHIPPED
from microcalc.records import DEFAULT_MIN_SCORE
from microcalc.results import Input, Outcome, Record, Run, export, gather
from microcalc.results.entries import PENDING
from microcalc.results.inputs import EXPORTED_TABLES, name_of

if TYPE_CHECKING:
    from microcalc.results.writer import Writer

Place = str | PathLike[str]

_TIMEOUT_S = 300


def detect_all(
    inputs: Place | Iterable[Place],
    out: Place,
    *,
    spacing_mm: float | None = None,
    invert: bool = False,
    model: Place = "default",
    min_score: float = DEFAULT_MIN_SCORE,
    workers: int | None = None,
    scheduler: str | None = None,
    overlays: bool = False,
    dicom: bool = False,
    timeout_s: float = _TIMEOUT_S,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    """Analyse images, folders and CSV tables of images into the results folder `out`.

    This is `microcalc detect`. Whatever `out` already holds is kept, and an image that it holds
    is analysed again only if its file has changed or it failed. `workers` defaults to every core;
    `scheduler` is the address of a Dask cluster to use instead. `progress` is told how many images
    are done, and of how many.
    """
    _check(spacing_mm, min_score, workers, scheduler, timeout_s)
    sources = [inputs] if isinstance(inputs, str | PathLike) else inputs
    root, found = gather(map(Path, sources), spacing_mm, invert=invert)
    loaded = load_model(model)
    source = str(model if model in SHIPPED else Path(model).resolve())
    about = loaded.name, loaded.digest, source, loaded.seen, loaded.calibration.kinds
    with Record.create(Path(out), Run(root, *about, spacing_mm, invert, min_score)) as record:
        named = {name_of(item.path, record.run.root): item for item in found.values()}
        # Only a worker can be timed out, or survive a crash.
        guarded = scheduler or timeout_s != _TIMEOUT_S or record.count(status="failed")
        stamps = record.enrol(named)
        # Files that an earlier run wrote are kept up to date, whether asked for again or not.
        asked = {"overlays": overlays, "dicom": dicom}
        kinds = tuple(kind for kind in asked if asked[kind] or record.has_files(kind))
        outdated = _outdated(record, kinds, stamps)
        # Whatever is about to change is withdrawn first, in case this run is stopped.
        for image, needed in outdated.items():
            record.add_files(image, dict.fromkeys(needed, ("", ())))
        for table in EXPORTED_TABLES:
            (record.folder / table).unlink(missing_ok=True)

        plan = Plan(record.folder, source, loaded.digest, min_score, timeout_s)
        jobs, total = _jobs(record, named, stamps, kinds, outdated), len(stamps) + len(outdated)
        if total == 0:
            results = in_this_process(jobs, plan)
        elif record.count() == 1 and not guarded:
            # A lone image spares the start of a worker. If it crashes, it leaves this `failed` row.
            export(record)
            results = in_this_process(jobs, plan)
        elif scheduler:
            results = on_a_cluster(jobs, total, plan, scheduler)
        else:
            results = on_this_machine(jobs, total, plan, workers)

        problems = {}
        progress(0, total)
        with closing(results):
            for done, result in enumerate(results, 1):
                if result.packed:
                    stamp = "" if result.retry else stamps[result.image]
                    record.add(result.packed, stamp, result.files)
                else:
                    record.add_files(result.image, result.files)
                if result.problem:
                    problems[result.image] = result.problem
                progress(done, total)
        record.sweep()
        if dicom and not (record.folder / "dicom").exists():
            logging.getLogger("microcalc").warning("No DICOM results: they need DICOM mammograms.")
        return summarise(record, export(record), named, len(named) - len(stamps), problems)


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


def _outdated(
    record: "Writer", kinds: tuple[str, ...], stamps: Mapping[str, str]
) -> dict[str, tuple[str, ...]]:
    """The images that need no analysis but new files, and which kinds of file."""
    outdated = {}
    for entry in record.entries() if kinds else ():
        about = entry.image, entry.clusters, record.run.min_score
        needed = tuple(k for k in kinds if record.shown(entry.image, k) != describe(k, *about))
        if needed and entry.image not in stamps and entry.reason != PENDING:
            outdated[entry.image] = needed
    return outdated


def _jobs(
    record: "Writer",
    inputs: Mapping[str, Input],
    stamps: Mapping[str, str],
    kinds: tuple[str, ...],
    outdated: Mapping[str, tuple[str, ...]],
) -> Iterator[Job]:
    for image, stamp in stamps.items():
        yield Job(image, inputs[image], kinds, size=int(stamp.partition(" ")[0] or 0))
    for image, needed in outdated.items():
        entry = record.entry(image)
        facts = entry.acquisition, entry.shape, entry.spacing, entry.pixel_hash
        known = Outcome(entry.input, entry.status, entry.reason, record.findings(image), *facts)
        yield Job(image, entry.input, needed, known=known)
