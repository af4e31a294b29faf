"""Processor time and memory for a long table, from reading it to the rows of exams and breasts.

python benchmarks/cohort.py

The findings are made up, so that only the work on the table is timed. Each size has a process.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from microcalc.batch.backlog import enrol
from microcalc.batch.summary import summarise
from microcalc.datasets import gather
from microcalc.records import Calcification, Cluster, Facts, Findings
from microcalc.results import Outcome, Record, Run, export

SPECKS = (Calcification(1, 1, 0.9, 0.3, 9, area_mm2=0.1),) * 8
MARKED = Findings((Cluster(1, 1, 0.9, 5, "grouped", (), SPECKS, 4.0),), shape=(9, 9))
CLEAR = Findings((), shape=(9, 9))


def cost(rows: int) -> tuple[float, float]:
    """Seconds and megabytes. One file in a hundred is missing."""
    with TemporaryDirectory() as scratch:
        table = Path(scratch, "cohort.csv")
        lines = (f"{n}.png,{n // 4},{'LR'[n // 2 % 2]},{('CC', 'MLO')[n % 2]}" for n in range(rows))
        table.write_text("\n".join(["image,patient_id,laterality,view", *lines]))
        start_s, start_kb = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        root, found = gather([table])
        with Record.create(Path(scratch, "out"), Run(root, "made up")) as record:
            enrol(record, found.values(), ())
            for n, source in enumerate(found.values()):
                findings = CLEAR if n % 5 else MARKED
                analysed = Outcome(source, "analysed", "", findings, Facts(shape=(9, 9)))
                record.add(analysed if n % 100 else Outcome(source, "refused", "missing"))
            record.settle()
            summary = summarise(record, export(record), found.values(), rows, {})
        assert sum(summary.exams.values()) == rows // 4
    peak_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - start_s, (peak_kb - start_kb) / 1000


if __name__ == "__main__":
    for rows in 10_000, 100_000:
        with ProcessPoolExecutor(1) as process:
            print(
                "{:,} rows: {:.1f} s, {:.0f} MB".format(rows, *process.submit(cost, rows).result())
            )
