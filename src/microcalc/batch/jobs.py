"""What a run and its workers tell each other."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path

from microcalc import __version__
from microcalc.errors import MicrocalcError
from microcalc.models import Model, load_model
from microcalc.results import Input, Outcome, Run
from microcalc.results.store import Stamp
from microcalc.results.store.files import Issued, Notes, Staged
from microcalc.results.store.schema import Values, values_of


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What every worker must know of a run."""

    folder: Path
    run: Run
    timeout_s: float

    @cached_property
    def model(self) -> Model:
        """Only analysis needs it: findings are exported even if their model is gone."""
        model, digest = load_model(self.run.model_source), self.run.model_digest
        if (model.digest, __version__) != (digest, self.run.version):
            raise MicrocalcError(
                f"a worker has microcalc {__version__} and model {model.digest[:8]}, but the run "
                f"has {self.run.version} and {digest[:8]}; give both the same files"
            )
        return model


@dataclass(frozen=True, slots=True)
class Job:
    """Analyse one image, write its files, and read its DICOM attributes by `keywords`.

    One whose outcome is `known` is not analysed, and gets only the `files` that it lacks. With a
    `failure`, which is what killed an earlier attempt, only its header is read.
    """

    image: str
    input: Input
    _: KW_ONLY
    files: Notes = field(default_factory=dict)
    keywords: tuple[str, ...] = ()
    stamp: Stamp | None = None
    known: Outcome | None = None
    failure: str = ""
    study: "Study | None" = None


@dataclass(frozen=True, slots=True)
class Study:
    """One report's images, a count of its files that cannot be read, and the earlier reports."""

    views: tuple[Job, ...]
    unreadable: int
    earlier: list[Issued]


@dataclass(frozen=True, slots=True)
class Result:
    """`outcome` is None if it was known. `problem` says why a file could not be written."""

    image: str
    outcome: Values | None
    _: KW_ONLY
    staged: Staged | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    problem: str = ""


def give_up(job: Job, cause: str) -> Result:
    """The result of a job that no worker lived through."""
    if job.known:
        return Result(job.image, None, problem=cause)
    return Result(job.image, values_of(Outcome(job.input, "failed", cause)))
