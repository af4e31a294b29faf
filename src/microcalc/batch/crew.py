"""Worker processes, watched one by one, so that a death is charged to the image that caused it.

A pool from the standard library cannot do that, needs a `__main__` guard in the caller's script,
and cannot be started from within a Dask worker.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from microcalc.batch.jobs import Job, Plan, Result, give_up
from microcalc.errors import MicrocalcError

_ONE_THREAD = dict.fromkeys(
    (
        *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
        *("NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    ),
    "1",
)
# By default glibc hands each large array back, and the next image pays for its pages again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
_START_ATTEMPTS = 3


class _Died(Exception):
    """The worker is gone. The message says how."""


class Crew:
    """One worker process for each thread that calls `perform`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._workers: dict[int, subprocess.Popen[bytes]] = {}
        self._said: set[str] = set()
        self._lock, self._dismissed = threading.Lock(), False

    def perform(self, jobs: Sequence[Job]) -> list[Result]:
        """A result for every job, whatever becomes of the processes."""
        left, results, suspected = deque(jobs), list[Result](), False
        while left:
            worker = self._workers.get(threading.get_ident()) or self._start()
            try:
                _send(worker, list(left))
                while left:
                    started = time.monotonic()
                    results.append(self._receive(worker))
                    left.popleft()
                    suspected = False
            except _Died as death:
                hung = time.monotonic() - started >= self._plan.timeout_s
                cause = f"not done within {self._plan.timeout_s:g} s" if hung else str(death)
                if left[0].failure or (left[0].known and (suspected or hung)):
                    results.append(give_up(left[0], left[0].failure or cause))
                    left.popleft()
                    suspected = False
                elif suspected or hung:
                    left[0] = replace(left[0], failure=cause)
                else:
                    # One death proves nothing: the worker may have been killed from outside.
                    suspected = True
        return results

    def dismiss(self) -> None:
        with self._lock:
            self._dismissed = True
            for worker in self._workers.values():
                worker.kill()
            for worker in self._workers.values():
                _bury(worker)

    def _start(self) -> subprocess.Popen[bytes]:
        # Imports make no garbage, yet the collector would search them again and again.
        code = "import gc; gc.disable(); from microcalc.batch.worker import serve; serve()"
        places = {"PYTHONPATH": os.pathsep.join(sys.path)}
        for _ in range(_START_ATTEMPTS):
            with self._lock:
                if self._dismissed:
                    raise MicrocalcError("the run has been stopped")
                worker = self._workers[threading.get_ident()] = subprocess.Popen(
                    [sys.executable, "-P", "-c", code],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=_KEEP_MEMORY | dict(os.environ) | _ONE_THREAD | places,
                    start_new_session=True,  # Ctrl-C is for the parent alone.
                )
            try:
                _send(worker, self._plan)
                self._receive(worker)
                return worker
            except _Died as death:
                cause = death
        raise MicrocalcError(f"no worker could start: {cause}")

    def _receive(self, worker: subprocess.Popen[bytes]) -> Any:
        assert worker.stdout
        while True:
            try:
                message = pickle.load(worker.stdout)
            except (EOFError, ValueError, pickle.UnpicklingError):
                with self._lock:
                    del self._workers[threading.get_ident()]
                raise _Died(_cause(_bury(worker))) from None
            if isinstance(message, Exception):
                raise message
            if not isinstance(message, str):
                return message
            if message not in self._said:
                self._said.add(message)
                logging.getLogger("microcalc").info("%s", message)


def _send(worker: subprocess.Popen[bytes], message: object) -> None:
    assert worker.stdin
    # The death of a worker shows when its answer is read.
    with suppress(OSError, ValueError):
        worker.stdin.write(pickle.dumps(message))
        worker.stdin.flush()


def _bury(worker: subprocess.Popen[bytes]) -> int:
    for pipe in filter(None, (worker.stdin, worker.stdout)):
        with suppress(OSError):
            pipe.close()
    return worker.wait()


def _cause(exit_status: int) -> str:
    if exit_status >= 0:
        return f"the worker crashed (exit status {exit_status})"
    if -exit_status == signal.SIGKILL:
        return "the worker was killed, most likely for want of memory"
    return f"the worker crashed ({signal.strsignal(-exit_status)})"
