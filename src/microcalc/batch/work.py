"""What a worker does with one image."""

import errno
from dataclasses import replace
from pathlib import Path

from microcalc import layout
from microcalc.batch.jobs import Job, Plan, Result, Study, objects_per_image, what_files_show
from microcalc.batch.keeping import read_attributes
from microcalc.detection import detect
from microcalc.errors import Refusal
from microcalc.readers import is_dicom, read_header
from microcalc.records import Facts, Mammogram, Status
from microcalc.results import Input, Outcome
from microcalc.results.masks import write_crops, write_masks
from microcalc.results.overlay import write_overlay
from microcalc.results.rereading import reread
from microcalc.results.store import Stamp
from microcalc.results.store.files import Written
from microcalc.results.store.schema import values_of

# These would spoil the files of every other image too, so they stop the run.
_OUTPUT_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)


def perform(job: Job, plan: Plan) -> Result:
    if job.known:
        outcome, image, values = job.known, None, None
    else:
        outcome, image, opened = _analyse(job, plan)
        # A file that cannot be opened today may open tomorrow, without having changed.
        values = values_of(outcome, job.stamp if opened else None)
        if not values["findings"]:  # They may have held a NaN.
            outcome = replace(outcome, findings=None)
    files, problem = _export(job, plan, outcome, image)
    attributes = read_attributes(job.input.path, job.keywords)
    return Result(job.image, values, files=files, attributes=attributes, problem=problem)


def _analyse(job: Job, plan: Plan) -> tuple[Outcome, Mammogram | None, bool]:
    """The outcome, the image if it could be read, and whether its file could be opened."""
    model, image, opened = plan.model, None, True
    status: Status = "failed"
    if not (reason := job.failure):
        try:
            image = job.input.read()
            findings = detect(image, model, plan.min_score)
            return Outcome.analysed(job.input, image, findings), image, opened
        except Refusal as refusal:
            status, reason = "refused", str(refusal)
            opened = not isinstance(refusal.__cause__, OSError)
        except MemoryError:
            reason = "ran out of memory"
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
    facts = image.facts if image else _header_facts(job.input)
    return Outcome(job.input, status, reason, facts=facts), image, opened


def _header_facts(source: Input) -> Facts:
    """Whatever the header says, so that the image still belongs to its exam."""
    try:
        header = read_header(source.path, **source.options)
    except Exception:  # What broke the reading may break this too, and has been reported.
        return Facts()
    return Facts(header.acquisition, header.shape, header.spacing)


def _export(
    job: Job, plan: Plan, outcome: Outcome, image: Mammogram | None
) -> tuple[dict[str, Written], str]:
    """The files that were written, and why any were not."""
    findings, files, problem = outcome.findings, {}, ""
    clusters = len(findings.clusters) if findings else None
    for kind in job.kinds:
        folder, paths = plan.folder / layout.FOLDER_OF[kind], []
        try:
            if findings and not image and kind not in ("masks", layout.STUDY):
                image = reread(outcome)
            if job.study:
                paths = _write_study(job.study, plan, folder)
            elif kind == "dicom":
                paths = _write_dicom(outcome, image, plan, folder)
            elif findings and kind == "masks":
                paths = write_masks(findings, job.image, folder)
            elif findings and image and kind == "crops":
                paths = write_crops(image, findings, job.image, folder)
            elif findings and image:
                paths = [write_overlay(image, findings, job.image, folder)]
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _OUTPUT_ERRORS:
                raise
            missing = "no report on its study" if job.study else f"nothing in {kind}/"
            problem = f"{missing}: {error}"
        else:
            shows = (
                job.study.shows if job.study else what_files_show(kind, job.image, clusters, plan)
            )
            files[kind] = Written(shows, [path.relative_to(folder).as_posix() for path in paths])
    return files, problem


def _write_dicom(outcome: Outcome, image: Mammogram | None, plan: Plan, folder: Path) -> list[Path]:
    objects = objects_per_image(plan)
    if not (objects and is_dicom(outcome.input.path)):
        return []
    from microcalc.results.dicom import write_dicom_results

    return write_dicom_results(
        outcome.input.path,
        outcome.findings,
        folder,
        model_name=plan.model_name,
        model_digest=plan.model_digest,
        spacing=outcome.facts.spacing,
        objects=objects,
        image=image,
    )


def _write_study(study: Study, plan: Plan, folder: Path) -> list[Path]:
    from microcalc.results.dicom import View, write_study_report

    views = []
    for view in study.views:
        assert view.known
        if view.known.findings and Stamp.of(view.input.path) != view.stamp:
            reread(view.known)
        views.append(View(view.input.path, view.known.findings, view.known.facts.spacing))
    path = write_study_report(
        views,
        folder,
        model_name=plan.model_name,
        model_digest=plan.model_digest,
        unreadable=study.unreadable,
    )
    return [path] if path else []
