"""How a worker writes one image's files, in a folder from which the run then takes them."""

import errno
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from microcalc import layout
from microcalc.batch.jobs import Job, Plan
from microcalc.readers import is_dicom
from microcalc.records import Mammogram
from microcalc.results.masks import write_crops, write_masks
from microcalc.results.overlay import write_overlay
from microcalc.results.rereading import check_unchanged, reread
from microcalc.results.store.files import NOT_APPLICABLE, Issued, Staged, Written

if TYPE_CHECKING:
    from microcalc.results.dicom.analysis import Analysis

# These would spoil the files of every other image too, so they stop the run.
_OUTPUT_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)


def write_files(job: Job, plan: Plan, image: Mammogram | None) -> tuple[Staged | None, str]:
    """Those of a known outcome's files that could be written, and why any others could not."""
    if not job.files:
        return None, ""
    folder, writer = plan.folder / layout.STAGING / uuid.uuid4().hex, _Writer(job, plan, image)
    files, failures = {}, defaultdict[str, list[str]](list)
    for kind, note in job.files.items():
        try:
            paths = writer.write(kind, folder / kind)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _OUTPUT_ERRORS:
                raise
            failures[str(error)].append(kind)
        else:
            names = [path.relative_to(folder / kind).as_posix() for path in paths]
            # A study, unlike a file that is no DICOM mammogram, may yet get a view to refer to.
            shows = note if names or kind == layout.STUDY else NOT_APPLICABLE
            files[kind] = Written(shows, names, writer.issued)
    problems = (f"no {', '.join(kinds)}: {cause}" for cause, kinds in failures.items())
    return Staged(folder, files), "; ".join(problems)


@dataclass
class _Writer:
    """It reads the pixels and the header at most once, and only if a file needs them."""

    job: Job
    plan: Plan
    image: Mammogram | None
    issued: Sequence[Issued] = ()
    """The reports on the study, once its new one is written."""

    def write(self, kind: str, folder: Path) -> list[Path]:
        if kind == layout.STUDY:
            return self._write_study(folder)
        if kind in layout.DICOM_OBJECTS:
            return self._write_object(kind, folder)
        findings = self.job.known and self.job.known.findings
        assert findings
        if kind == "masks":
            return write_masks(findings, self.job.image, folder)
        if kind == "crops":
            return write_crops(self._pixels(), findings, self.job.image, folder)
        return [write_overlay(self._pixels(), findings, self.job.image, folder)]

    def _pixels(self) -> Mammogram:
        assert self.job.known
        self.image = self.image or reread(self.job.known)
        return self.image

    @cached_property
    def _analysis(self) -> "Analysis | None":
        known, run, analysis = self.job.known, self.plan.run, None
        assert known
        if is_dicom(known.input.path):
            from microcalc.results.dicom.writer import View, analysis_of

            view = View(known.input.path, known.findings, known.facts.spacing)
            analysis = analysis_of(view, run.model_name, run.model_digest)
        # Last, since a file that has gone offline passes for one that is no DICOM mammogram.
        check_unchanged(known, self.job.stamp)
        return analysis

    def _write_object(self, kind: str, folder: Path) -> list[Path]:
        if not (analysis := self._analysis):
            return []
        from microcalc.results.dicom.writer import write_object

        if kind == "capture":
            analysis = replace(analysis, image=self._pixels())
        return [write_object(analysis, kind, folder)]

    def _write_study(self, folder: Path) -> list[Path]:
        from microcalc.results.dicom import View, write_study_report
        from microcalc.results.dicom.versions import issued_up_to

        study, run, views = self.job.study, self.plan.run, []
        assert study
        for view in study.views:
            assert view.known
            check_unchanged(view.known, view.stamp)
            views.append(View(view.input.path, view.known.findings, view.known.facts.spacing))
        path = write_study_report(
            views,
            folder,
            model_name=run.model_name,
            model_digest=run.model_digest,
            unreadable=study.unreadable,
            replaces=study.earlier,
        )
        self.issued = issued_up_to(path) if path else ()
        return [path] if path else []
