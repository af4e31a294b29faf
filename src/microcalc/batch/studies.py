"""The CAD reports on whole studies, which are written once all images are done."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from xxhash import xxh3_128_hexdigest

from microcalc import layout
from microcalc.batch.backlog import with_outcome
from microcalc.batch.jobs import Job, Study
from microcalc.results import Record
from microcalc.results.exams import group_exams
from microcalc.results.store.files import Written


@dataclass(frozen=True)
class Studies:
    """The jobs for the reports that are missing or out of date, each under its first image."""

    record: Record
    jobs: list[Job]

    def __len__(self) -> int:
        return len(self.jobs)

    def __iter__(self) -> Iterator[Job]:
        for job in self.jobs:
            assert job.study
            views = tuple(with_outcome(self.record, view) for view in job.study.views)
            yield replace(job, known=views[0].known, study=replace(job.study, views=views))


def enrol_studies(record: Record, wanted: bool) -> Studies:
    """Withdraw the reports that no longer hold, and list those to write."""
    if not wanted:
        record.files.outdate_kind(layout.STUDY)
        return Studies(record, [])
    jobs = []
    for images, unreadable in group_exams(record.all_entries()):
        views = tuple(Job(each.image, each.input, stamp=each.stamp) for each in images)
        state = [(each.image, each.stamp, each.status, each.score) for each in images]
        shows = xxh3_128_hexdigest(repr((state, unreadable, record.run.min_score)).encode())
        if record.files.shown(views[0].image, layout.STUDY) != shows:
            for view in views:
                record.amend(view.image, {layout.STUDY: Written()}, {})
            jobs.append(
                replace(views[0], kinds=(layout.STUDY,), study=Study(views, unreadable, shows))
            )
    return Studies(record, jobs)
