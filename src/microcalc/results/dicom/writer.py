"""From an image file and its findings to result files."""

import hashlib
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import xxhash
from pydicom import Dataset, dcmread
from pydicom.datadict import keyword_for_tag

from microcalc.errors import MicrocalcError
from microcalc.geometry import Spacing
from microcalc.layout import USUAL_DICOM_OBJECTS
from microcalc.readers import quietly, read
from microcalc.readers.dicom.acquisition import acquisition_of, check_is_mammogram
from microcalc.readers.dicom.parsing import split_file, text
from microcalc.records import Findings, Mammogram
from microcalc.results.dicom.analysis import Analysis
from microcalc.results.dicom.cad import cad_report, study_report
from microcalc.results.dicom.capture import secondary_capture
from microcalc.results.dicom.instance import UIDS, seal
from microcalc.results.dicom.presentation import presentation_state
from microcalc.results.dicom.report import measurement_report
from microcalc.results.dicom.segmentation import segmentation
from microcalc.results.dicom.versions import issued_up_to, sealed_after
from microcalc.results.store.files import Issued

_BUILDERS = {
    "cad": cad_report,
    "report": measurement_report,
    "outlines": presentation_state,
    "segmentation": segmentation,
    "capture": secondary_capture,
}


class View(NamedTuple):
    """One image of a study, with the arguments that `write_dicom_results` would take for it.

    Attributes:
        source: The image's file.
        findings: None if the image was refused or failed.
        spacing: The pixel size in millimetres that the analysis used, or None if it is unknown.

    Example:
        image = microcalc.read("scan.dcm")
        View(Path("scan.dcm"), microcalc.detect(image), image.spacing)
    """

    source: Path
    findings: Findings | None
    spacing: Spacing | None


def write_dicom_results(
    source: Path,
    findings: Findings | None,
    folder: Path,
    *,
    model_name: str,
    model_digest: str,
    spacing: Spacing | None,
    objects: Sequence[str] = USUAL_DICOM_OBJECTS,
    image: Mammogram | None = None,
) -> list[Path]:
    """Write the results for one DICOM image, and return their paths in the order of `objects`.

    Files are named by a hash of the source, so any number of processes may share `folder`. They
    replace that source's earlier results, and are left untouched if nothing has changed.

    Args:
        source: The image's file.
        findings: None means that the image was refused or failed. It then gets only a CAD SR that
            says so, or nothing if it is not a mammogram that a report can refer to.
        folder: Where to write. It is made if need be.
        model_name: The model's `name`, which the results state.
        model_digest: Its `digest`, which they state too.
        spacing: The pixel size in millimetres that the analysis used, or None if it is unknown.
        objects: Any of `cad`, `report`, `outlines`, `segmentation` and `capture`; by default the
            first three.
        image: The image as it was analysed, for `capture`. By default `source` is read.

    Raises:
        MicrocalcError: An analysed image lacks the UIDs by which results refer to it, or has an
            attribute that cannot be copied. The objects that do not suffer from it are written.

    Example:
        image, model = microcalc.read("scan.dcm"), microcalc.load_model()
        findings = microcalc.detect(image, model)
        about = {"model_name": model.name, "model_digest": model.digest, "spacing": image.spacing}
        write_dicom_results(Path("scan.dcm"), findings, Path("dicom"), **about)
    """
    if isinstance(objects, str) or not set(objects) <= set(_BUILDERS):
        raise MicrocalcError(f"objects must list some of {', '.join(_BUILDERS)}, not {objects!r}")
    if not (analysis := analysis_of(View(source, findings, spacing), model_name, model_digest)):
        return []
    if findings is None:
        objects = ["cad"]  # The others could not tell a failure from a clear image.
        for kind in _BUILDERS.keys() - objects:
            _path(analysis, kind, folder).unlink(missing_ok=True)
    elif "capture" in objects:
        analysis = replace(analysis, image=image or read(source, override_spacing_mm=spacing))
    paths, errors = [], []
    for kind in dict.fromkeys(objects):
        try:
            paths.append(write_object(analysis, kind, folder))
        except MicrocalcError as error:
            _path(analysis, kind, folder).unlink(missing_ok=True)
            errors.append(f"no {kind}: {error}")
    if errors:
        raise MicrocalcError("; ".join(errors))
    return paths


def analysis_of(view: View, model_name: str, model_digest: str) -> Analysis | None:
    """What `write_object` takes, or None for an unanalysed file to which no result can refer."""
    with quietly(), _quoting_nothing():
        try:
            _identify(view.source, header := Dataset())
            with view.source.open("rb") as file:
                # Not of its UIDs, which another file may have too.
                key = hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
        except Exception:
            if view.findings is None:
                return None
            raise
    return Analysis(
        path=view.source,
        header=header,
        spacing=view.spacing,
        findings=view.findings,
        model_name=model_name,
        model_digest=model_digest,
        key=key,
    )


def write_object(analysis: Analysis, kind: str, folder: Path) -> Path:
    with quietly(), _quoting_nothing():
        result = seal(_BUILDERS[kind](analysis))
    _save(result, path := _path(analysis, kind, folder))
    return path


def write_study_report(
    views: Iterable[View],
    folder: Path,
    *,
    model_name: str,
    model_digest: str,
    unreadable: int = 0,
    replaces: Sequence[Issued] = (),
) -> Path | None:
    """Write one Mammography CAD SR for all views of a study, in place of its earlier one.

    Args:
        views: The study's images. Those that are no mammograms, such as a CT, are left out.
        folder: Where to write. It is made if need be.
        model_name: The model's `name`, which the report states.
        model_digest: Its `digest`, which it states too.
        unreadable: How many more of its files could not be read at all.
        replaces: The series and instance UID of each earlier report on it, oldest first. By
            default these are the one in `folder`, and those that it replaced.

    Returns:
        Its path, or None if no view is a mammogram that a report can refer to.

    Raises:
        MicrocalcError: As `write_dicom_results`, or the views are of several studies.

    Example:
        image, model = microcalc.read("scan.dcm"), microcalc.load_model()
        views = [View(Path("scan.dcm"), microcalc.detect(image, model), image.spacing)]
        write_study_report(views, Path("dicom"), model_name=model.name, model_digest=model.digest)
    """
    analyses: dict[str, Analysis] = {}
    with quietly(), _quoting_nothing():
        # Of two files with one UID, the report can name only one: that with more to say.
        for source, findings, spacing in sorted(views, key=_best_score):
            try:
                _identify(source, header := Dataset())
            except Exception:
                if findings:
                    raise
                unreadable += acquisition_of(header).kind != "other"
                continue
            analyses[text(header, "SOPInstanceUID")] = Analysis(
                path=source,
                header=header,
                spacing=spacing,
                findings=findings,
                model_name=model_name,
                model_digest=model_digest,
            )
        studies = {text(analysis.header, "StudyInstanceUID") for analysis in analyses.values()}
        if len(studies) > 1:
            raise MicrocalcError("the views are of several studies; write a report for each")
        if not studies:
            return None
        path = folder / f"{xxhash.xxh3_128_hexdigest(studies.pop().encode())}-study.dcm"
        report = study_report([analyses[uid] for uid in sorted(analyses)], unreadable)
        report = sealed_after(report, replaces or issued_up_to(path))
    _save(report, path)
    return path


def _path(analysis: Analysis, kind: str, folder: Path) -> Path:
    return folder / f"{analysis.key}-{kind}.dcm"


def _best_score(view: View) -> float:
    return view.findings.score if view.findings else -1


@contextmanager
def _quoting_nothing() -> Iterator[None]:
    """pydicom's errors quote the value at fault, which may be a patient's. Give only its name."""
    try:
        yield
    except Exception as error:
        if isinstance(error, MicrocalcError | MemoryError) or getattr(error, "errno", None):
            raise
        tag = re.search(r"\(([0-9A-F]{4}),([0-9A-F]{4})\)", str(error))
        keyword = tag and keyword_for_tag(int(tag[1] + tag[2], 16))
        cause = f"cannot copy {keyword}" if keyword else "could not be made"
        raise MicrocalcError(
            f"DICOM results {cause} ({type(error).__name__}); check the image's header, "
            "or leave out --dicom"
        ) from None


def _identify(source: Path, header: Dataset) -> None:
    """Fill in the header, and check that it is a mammogram's, to which a result can refer."""
    with source.open("rb") as file:
        split_file(file, header)
    check_is_mammogram(header)
    if missing := [keyword for keyword in UIDS if not text(header, keyword)]:
        raise MicrocalcError(
            f"DICOM results cannot refer to an image without a {' or '.join(missing)}; "
            "restore the header, or leave out --dicom"
        )


@quietly()
def _save(result: Dataset, path: Path) -> None:
    content = BytesIO()
    result.save_as(content, enforce_file_format=True)
    with suppress(Exception):  # Whatever is missing or damaged is written anew.
        whole = path.stat().st_size == content.tell()
        if whole and dcmread(path).SOPInstanceUID == result.SOPInstanceUID:
            return
    path.parent.mkdir(parents=True, exist_ok=True)
    # Two workers may be writing the results of two copies of one file.
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content.getvalue())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
