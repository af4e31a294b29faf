"""What a worker does with one image."""

from dataclasses import replace

from microcalc.batch.exports import files_of
from microcalc.batch.jobs import Job, Plan, Result
from microcalc.batch.keeping import read_attributes
from microcalc.batch.writing import write_files
from microcalc.detection import detect, measure
from microcalc.errors import Refusal
from microcalc.models import Model
from microcalc.readers import read_header
from microcalc.records import Facts, Findings, Mammogram, Status
from microcalc.results import Input, Outcome, Run
from microcalc.results.store.moves import sample_hash_of
from microcalc.results.store.schema import values_of


def perform(job: Job, plan: Plan) -> Result:
    image = values = None
    if not job.known:
        outcome, image, opened = _analyse(job, plan)
        # A file that cannot be opened today may open tomorrow, without having changed.
        stamp = job.stamp if opened else None
        values = values_of(outcome, stamp) | {"sample_hash": sample_hash_of(job.input.path, stamp)}
        findings = outcome.findings if values["findings"] else None  # They may have held a NaN.
        files = files_of(job.image, len(findings.clusters) if findings else None, plan.run)
        job = replace(job, known=replace(outcome, findings=findings), stamp=stamp, files=files)
    staged, problem = write_files(job, plan, image)
    attributes = read_attributes(job.input.path, job.keywords)
    return Result(job.image, values, staged=staged, attributes=attributes, problem=problem)


def _analyse(job: Job, plan: Plan) -> tuple[Outcome, Mammogram | None, bool]:
    """The outcome, the image if it could be read, and whether its file could be opened."""
    model, image, opened = plan.model, None, True
    status: Status = "failed"
    if not (reason := job.failure):
        try:
            image = job.input.read()
            return (
                Outcome.analysed(job.input, image, _findings(image, job.input, model, plan.run)),
                image,
                opened,
            )
        except Refusal as refusal:
            status, reason = "refused", str(refusal)
            opened = not isinstance(refusal.__cause__, OSError)
        except MemoryError:
            reason = "ran out of memory"
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
    facts = image.facts if image else _header_facts(job.input)
    return Outcome(job.input, status, reason, facts=facts), image, opened


def _findings(image: Mammogram, source: Input, model: Model, run: Run) -> Findings:
    if run.regions:
        return measure(image, source.regions, model)
    return detect(image, model, run.min_score, all_calcifications=run.all_calcifications)


def _header_facts(source: Input) -> Facts:
    """Whatever the header says, so that the image still belongs to its exam."""
    try:
        header = read_header(source.path, **source.options)
    except Exception:  # What broke the reading may break this too, and has been reported.
        return Facts()
    return Facts(header.acquisition, header.shape, header.spacing)
