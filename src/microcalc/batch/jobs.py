"""What a run and its workers tell each other."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path

from microcalc import __version__, layout
from microcalc.errors import MicrocalcError
from microcalc.models import Model, load_model
from microcalc.results import Input, Outcome, Run
from microcalc.results.store import Stamp
from microcalc.results.store.files import Written
from microcalc.results.store.schema import Values, values_of


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What every worker must know of a run."""

    folder: Path
    model_name: str
    model_source: str
    model_digest: str
    min_score: float
    dicom_objects: tuple[str, ...]
    timeout_s: float
    version: str = __version__

    @cached_property
    def model(self) -> Model:
        """Only analysis needs it: findings are exported even if their model is gone."""
        model = load_model(self.model_source)
        if (model.digest, __version__) != (self.model_digest, self.version):
            raise MicrocalcError(
                f"a worker has microcalc {__version__} and model {model.digest[:8]}, but the run "
                f"has {self.version} and {self.model_digest[:8]}; give both the same files"
            )
        return model


@dataclass(frozen=True, slots=True)
class Job:
    """Analyse one image, write its `kinds` of files, and read its DICOM attributes by `keywords`.

    One whose outcome is `known` is not analysed. With a `failure`, which is what killed an earlier
    attempt, only its header is read.
    """

    image: str
    input: Input
    _: KW_ONLY
    kinds: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    stamp: Stamp | None = None
    known: Outcome | None = None
    failure: str = ""
    study: "Study | None" = None


@dataclass(frozen=True, slots=True)
class Study:
    """The images of one report, a count of its files that cannot be read, and a note of both."""

    views: tuple[Job, ...]
    unreadable: int
    shows: str


@dataclass(frozen=True, slots=True)
class Result:
    """`outcome` is None if it was known. `problem` says why a file could not be written."""

    image: str
    outcome: Values | None
    _: KW_ONLY
    files: dict[str, Written] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    problem: str = ""


def what_files_show(kind: str, image: str, clusters: int | None, run: Run | Plan) -> str:
    """A note on an image's files of one kind. They are written again when it changes."""
    states_threshold = kind == "dicom" and clusters is not None
    note = f"{clusters} {run.min_score if states_threshold else image}"
    if kind == "dicom" and (objects := objects_per_image(run)) != layout.USUAL_DICOM_OBJECTS:
        return f"{note} {objects}"
    return note


def objects_per_image(run: Run | Plan) -> tuple[str, ...]:
    chosen = run.dicom_objects or layout.USUAL_DICOM_OBJECTS
    return tuple(name for name in chosen if name != layout.STUDY)


def give_up(job: Job, cause: str) -> Result:
    """The result of a job that no worker lived through."""
    if job.known:
        return Result(job.image, None, problem=cause)
    return Result(job.image, values_of(Outcome(job.input, "failed", cause)))
