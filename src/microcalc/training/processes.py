"""Long, independent jobs side by side, each in a process whose sums run on one thread."""

import logging
import os
import signal
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Future, as_completed
from contextlib import contextmanager, suppress
from itertools import islice
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread
from typing import TypeVar

import psutil
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from microcalc.errors import MicrocalcError

log = logging.getLogger("microcalc")

Result = TypeVar("Result")

# The order of a sum, and so the last digits of every weight, depends on the number of threads.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def side_by_side(jobs: Mapping[str, Callable[[], Result]], bytes_each: int) -> list[Result]:
    """Run as many jobs at once as the usable cores and the free memory allow.

    The first error, or Ctrl-C, ends them all. The calling script needs no `__main__` guard.

    Args:
        jobs: Each job under a name, which leads the lines that it logs.
        bytes_each: The memory that one job may need.

    Returns:
        The results, in the order of the jobs.

    Example:
        eight, nine = side_by_side({"A": partial(pow, 2, 3), "B": partial(pow, 3, 2)}, 10**8)
    """
    workers = max(min(len(jobs), cpu_count(), _free_bytes() // bytes_each), 1)
    share = str(cpu_count() // workers)
    environment = _ONE_THREAD | {"LOKY_MAX_CPU_COUNT": share, "OPENCV_FOR_THREADS_NUM": share}
    futures: list[Future[Result]] = []
    with _line_to_the_log() as line:
        pool = ProcessPoolExecutor(workers, initializer=_attach, initargs=(line,), env=environment)
        try:
            for name, job in jobs.items():
                # No job is queued, since loky cannot shut down cleanly while one waits.
                _wait(futures, until_left=workers - 1)
                futures.append(pool.submit(_run, name, job))
            _wait(futures, until_left=0)
        except BrokenExecutor as error:
            raise MicrocalcError(
                "a training process died, most likely for want of memory; free some, or set "
                "LOKY_MAX_CPU_COUNT=1 to train one model at a time"
            ) from error
        finally:
            pool.shutdown(kill_workers=True)
    return [future.result() for future in futures]


def _wait(futures: list[Future[Result]], until_left: int) -> None:
    """Raises a job's error as soon as it comes."""
    for future in islice(as_completed(futures), max(len(futures) - until_left, 0)):
        future.result()


def _free_bytes() -> int:
    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # Without a limit the file is missing, or says "max".
        free = min(free, int(_CONTAINER_MEMORY.read_text()))
    return free


@contextmanager
def _line_to_the_log() -> Iterator[Connection]:
    """One end of a pipe. What is sent into it is logged here."""
    near, far = Pipe()

    def relay() -> None:
        with near, suppress(EOFError, OSError):
            while True:
                log.log(*near.recv())

    listener = Thread(target=relay, daemon=True)
    listener.start()
    with far:
        yield far
    listener.join()


class _Sender(logging.Handler):
    def __init__(self, line: Connection) -> None:
        super().__init__()
        self._line = line

    def emit(self, record: logging.LogRecord) -> None:
        self._line.send((record.levelno, self.format(record)))


def _attach(line: Connection) -> None:
    """Tie a new worker to its parent, which takes its log and its Ctrl-C, and outlives it."""

    def end_with_the_parent() -> None:
        line.poll(None)  # The parent sends nothing, so this waits until its end closes.
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=end_with_the_parent, daemon=True).start()
    log.addHandler(_Sender(line))
    log.setLevel(logging.INFO)


def _run(name: str, job: Callable[[], Result]) -> Result:
    (sender,) = log.handlers
    sender.setFormatter(logging.Formatter(f"{name}: %(message)s"))
    return job()
