"""The work on one image, which is the same in this process, in a worker and on a cluster."""

import errno
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from microcalc import __version__
from microcalc.detection import detect
from microcalc.errors import MicrocalcError, Refusal
from microcalc.models import Model, load_model
from microcalc.readers import is_dicom, read_header
from microcalc.records import Mammogram, Status
from microcalc.results import Input, Outcome
from microcalc.results.schema import Packed, pack

# These would spoil the files of every other image too, so they stop the run.
_OUTPUT_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)


@dataclass(frozen=True)
class Plan:
    """What every worker must know of a run."""

    folder: Path
    model_source: str
    model_digest: str
    min_score: float
    timeout_s: float
    version: str = __version__

    def load_model(self) -> Model:
        model = load_model(self.model_source)
        if (model.digest, __version__) != (self.model_digest, self.version):
            raise MicrocalcError(
                f"a worker has microcalc {__version__} and model {model.digest[:8]}, but the run "
                f"has {self.version} and {self.model_digest[:8]}; give both the same files"
            )
        return model


@dataclass(frozen=True, slots=True)
class Job:
    """Analyse one image and write its `kinds` of files; or, if it is `known`, only write them.

    With a `failure`, which is what killed an earlier attempt, only its header is read.
    """

    image: str
    input: Input
    kinds: tuple[str, ...] = ()
    size: int = 0
    known: Outcome | None = None
    failure: str = ""


@dataclass(frozen=True, slots=True)
class Result:
    """`packed` is None if the outcome was known. `problem` says why a file could not be written."""

    image: str
    packed: Packed | None
    retry: bool = False
    files: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    problem: str = ""


class _Analysis(NamedTuple):
    outcome: Outcome
    image: Mammogram | None = None
    retry: bool = False


def describe(image: str, clusters: int | None) -> str:
    """What an image's files show. A new threshold that leaves this as it is leaves them too."""
    return f"{clusters} {image}"


def perform(job: Job, plan: Plan, model: Model) -> Result:
    outcome, image, retry = _Analysis(job.known) if job.known else _analyse(job, plan, model)
    packed = pack(outcome)
    if packed.outcome.status != "analysed":
        outcome = packed.outcome
    shows = describe(job.image, len(outcome.findings.clusters) if outcome.findings else None)
    files, problem = {}, ""
    for kind in job.kinds:
        try:
            if kind == "overlays":
                files[kind] = shows, _write_overlay(job.image, outcome, image, plan.folder / kind)
            else:
                files[kind] = shows, _write_dicom(outcome, model, plan.folder / kind)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _OUTPUT_ERRORS:
                raise
            problem = f"nothing in {kind}/: {error}"
    return Result(job.image, None if job.known else packed, retry, files, problem)


def give_up(job: Job, cause: str) -> Result:
    """The result of a job that no worker lived through."""
    if job.known:
        return Result(job.image, None, problem=cause)
    return Result(job.image, pack(Outcome(job.input, "failed", cause)))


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
    import cv2

    from microcalc.results.overlay import draw_overlay

    if outcome.findings is None:
        return []
    image = image or _read_again(outcome)
    path = folder / f"{name}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", draw_overlay(image, outcome.findings, name))[1].data)
    return [f"{name}.png"]


def _read_again(outcome: Outcome) -> Mammogram:
    image = outcome.input.read()
    if image.pixel_hash != outcome.pixel_hash:
        raise MicrocalcError("the file has changed; name it as an input to analyse it again")
    return image


def _write_dicom(outcome: Outcome, model: Model, folder: Path) -> list[str]:
    source = outcome.input.path
    if outcome.findings and not source.exists():
        raise MicrocalcError("the file is no longer there")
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
