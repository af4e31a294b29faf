"""From an image file and its findings to result files."""

import hashlib
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

import xxhash
from pydicom import Dataset, dcmread
from pydicom.datadict import keyword_for_tag

from microcalc.errors import MicrocalcError
from microcalc.geometry import Spacing
from microcalc.readers import quietly
from microcalc.readers.dicom.acquisition import check_is_mammogram, describe
from microcalc.readers.dicom.parsing import split_file, text
from microcalc.records import Findings
from microcalc.results.dicom.analysis import Analysis
from microcalc.results.dicom.cad import cad_report
from microcalc.results.dicom.instance import seal
from microcalc.results.dicom.presentation import presentation_state
from microcalc.results.dicom.report import measurement_report

_BUILDERS = {"cad": cad_report, "report": measurement_report, "outlines": presentation_state}
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")


def write_dicom_results(
    source: Path,
    findings: Findings | None,
    folder: Path,
    *,
    model_name: str,
    model_digest: str,
    spacing: Spacing | None,
) -> list[Path]:
    """Write the results for the DICOM image `source` into `folder`, and return their paths.

    An analysed image gets a Mammography CAD SR, a TID 1500 report and a presentation state of
    `findings.clusters`. `findings=None` means that the image was refused or failed: it gets only a
    CAD SR that says so, or nothing if it is not a mammogram that a report can refer to. `spacing`
    is the pixel size that the analysis used, or None if it is unknown.

    Files are named by a hash of the source, so any number of processes may share `folder`. They
    replace that source's earlier results, and are left untouched if nothing has changed. Raises
    MicrocalcError if an analysed image lacks the UIDs by which results refer to it, or has an
    attribute that cannot be copied.
    """
    with quietly(), _quoting_nothing():
        try:
            header, key = _identify(source)
        except Exception:
            if findings is None:
                return []
            raise
        analysis = Analysis(
            source, header, describe(header), spacing, findings, model_name, model_digest
        )
        # The other two kinds could not tell a failure from a clear image.
        kinds = ["cad"] if findings is None else list(_BUILDERS)
        results = {kind: seal(_BUILDERS[kind](analysis)) for kind in kinds}
    with quietly():
        paths = {kind: folder / f"{key}-{kind}.dcm" for kind in _BUILDERS}
        for kind, path in paths.items():
            if kind in results:
                _save(results[kind], path)
            else:
                path.unlink(missing_ok=True)
    return [paths[kind] for kind in kinds]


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


def _identify(source: Path) -> tuple[Dataset, str]:
    """The image's header, and a key that is its own even if another file has the same UIDs."""
    header = Dataset()
    with source.open("rb") as file:
        split_file(file, header)
        check_is_mammogram(header)
        if missing := [keyword for keyword in _UIDS if not text(header, keyword)]:
            raise MicrocalcError(
                f"DICOM results cannot refer to an image without a {' or '.join(missing)}; "
                "restore the header, or leave out --dicom"
            )
        file.seek(0)
        return header, hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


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
