"""What a run and its workers tell each other."""

from dataclasses import dataclass, field
from pathlib import Path

from microcalc import __version__
from microcalc.errors import MicrocalcError
from microcalc.models import Model, load_model
from microcalc.results import Input, Outcome
from microcalc.results.schema import Packed, pack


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


def describe(kind: str, image: str, clusters: int | None, min_score: float) -> str:
    """What an image's files of one kind show. They are written again when this changes."""
    states_threshold = kind == "dicom" and clusters is not None
    return f"{clusters} {min_score if states_threshold else image}"


def give_up(job: Job, cause: str) -> Result:
    """The result of a job that no worker lived through."""
    if job.known:
        return Result(job.image, None, problem=cause)
    return Result(job.image, pack(Outcome(job.input, "failed", cause)))
