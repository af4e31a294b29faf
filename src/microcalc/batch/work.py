"""The work on one image, which is the same in this process, in a worker and on a cluster."""

import errno
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2

from microcalc.batch.jobs import Job, Plan, Result, describe
from microcalc.detection import detect
from microcalc.errors import MicrocalcError, Refusal
from microcalc.models import Model
from microcalc.readers import is_dicom, read_header
from microcalc.records import Mammogram, Status
from microcalc.results import Input, Outcome
from microcalc.results.overlay import draw_overlay
from microcalc.results.schema import pack

# These would spoil the files of every other image too, so they stop the run.
_OUTPUT_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)


class _Analysis(NamedTuple):
    outcome: Outcome
    image: Mammogram | None = None
    retry: bool = False


def perform(job: Job, plan: Plan, model: Model) -> Result:
    outcome, image, retry = _Analysis(job.known) if job.known else _analyse(job, plan, model)
    packed = pack(outcome)
    if packed.outcome.status != "analysed":
        outcome = packed.outcome
    clusters = len(outcome.findings.clusters) if outcome.findings else None
    files, problem = {}, ""
    for kind in job.kinds:
        shows = describe(kind, job.image, clusters, plan.min_score)
        try:
            if outcome.findings and not image:
                image = _read_again(outcome)
            if kind == "overlays":
                files[kind] = shows, _write_overlay(job.image, outcome, image, plan.folder / kind)
            else:
                files[kind] = shows, _write_dicom(outcome, model, plan.folder / kind)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _OUTPUT_ERRORS:
                raise
            problem = f"nothing in {kind}/: {error}"
    return Result(job.image, None if job.known else packed, retry, files, problem)


def _analyse(job: Job, plan: Plan, model: Model) -> _Analysis:
    if job.failure:
        return _Analysis(_unanalysed(job.input, "failed", job.failure))
    try:
        image = job.input.read()
        findings = detect(image, model, plan.min_score)
        return _Analysis(Outcome.analysed(job.input, image, findings), image)
    except Refusal as refusal:
        # A file that cannot be opened today may open tomorrow, without having changed.
        retry = isinstance(refusal.__cause__, OSError)
        return _Analysis(_unanalysed(job.input, "refused", str(refusal)), retry=retry)
    except MemoryError:
        reason = "ran out of memory"
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
    return _Analysis(_unanalysed(job.input, "failed", reason))


def _unanalysed(source: Input, status: Status, reason: str) -> Outcome:
    """With whatever the header says, so that the image still belongs to its exam."""
    outcome = Outcome(source, status, reason)
    try:
        header = read_header(source.path, **source.options)
    except MemoryError:
        return outcome
    return replace(
        outcome, acquisition=header.acquisition, shape=header.shape, spacing=header.spacing
    )


def _write_overlay(name: str, outcome: Outcome, image: Mammogram | None, folder: Path) -> list[str]:
    if outcome.findings is None or image is None:
        return []
    path = folder / f"{name}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", draw_overlay(image, outcome.findings, name))[1].data)
    return [f"{name}.png"]


def _read_again(outcome: Outcome) -> Mammogram:
    """Old findings must not be drawn on, or filed under, another image."""
    image = outcome.input.read()
    if image.pixel_hash != outcome.pixel_hash:
        raise MicrocalcError("the file has changed; name it as an input to analyse it again")
    return image


def _write_dicom(outcome: Outcome, model: Model, folder: Path) -> list[str]:
    source = outcome.input.path
    if not is_dicom(source):
        return []
    from microcalc.results.dicom import write_dicom_results

    paths = write_dicom_results(
        source,
        outcome.findings,
        folder,
        model_name=model.name,
        model_digest=model.digest,
        spacing=outcome.spacing,
    )
    return [path.relative_to(folder).as_posix() for path in paths]
