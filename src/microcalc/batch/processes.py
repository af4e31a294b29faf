"""Starting and ending a worker's process. This file imports nothing that takes time."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

Process = subprocess.Popen[bytes]

_ONE_THREAD = dict.fromkeys(
    (
        *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
        *("NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    ),
    "1",
)
# Imports make no garbage, yet the collector would search them again and again. That takes a tenth
# of a worker's start, as `benchmarks/archive.py cold` shows. `serve` turns it on again.
_PROGRAM = "import gc; gc.disable(); from microcalc.batch.worker import serve; serve()"

_launched_early: list[Process] = []


def launch() -> Process:
    """A worker that has not yet been told anything."""
    with suppress(IndexError):
        return _launched_early.pop()
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C is for the parent alone.
    )


@contextmanager
def early_launch() -> Iterator[None]:
    """Launch the first worker now, so that it loads the detector while this process loads too."""
    _launched_early.append(launch())
    try:
        yield
    finally:
        while _launched_early:
            unused = _launched_early.pop()
            unused.kill()
            wait_for_exit(unused)


def wait_for_exit(worker: Process) -> int:
    """Close its pipes, and return its exit status."""
    for pipe in filter(None, (worker.stdin, worker.stdout)):
        with suppress(OSError):
            pipe.close()
    return worker.wait()
