"""Worker processes, watched one by one, so that a death is charged to the image that caused it.

A pool from the standard library cannot do that, needs a `__main__` guard in the caller's script,
and cannot be started from within a Dask worker.
"""

import logging
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from microcalc.batch.jobs import Job, Plan, Result, give_up
from microcalc.batch.processes import Process, launch, wait_for_exit
from microcalc.errors import MicrocalcError

_START_ATTEMPTS = 3


class _Died(Exception):
    """The worker is gone. The message says how."""


class WorkerPool:
    """One worker process for each thread that calls `perform`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._workers: dict[int, Process] = {}
        self._logged: set[str] = set()
        self._lock, self._closed = threading.Lock(), False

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

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers.values():
                worker.kill()
            for worker in self._workers.values():
                wait_for_exit(worker)

    def _start(self) -> Process:
        for _ in range(_START_ATTEMPTS):
            with self._lock:
                if self._closed:
                    raise MicrocalcError("the run has been stopped")
                worker = self._workers[threading.get_ident()] = launch()
            try:
                _send(worker, self._plan)
                self._receive(worker)
                return worker
            except _Died as death:
                cause = death
        raise MicrocalcError(f"no worker could start: {cause}")

    def _receive(self, worker: Process) -> Any:
        assert worker.stdout
        while True:
            try:
                message = pickle.load(worker.stdout)
            except (EOFError, ValueError, pickle.UnpicklingError):
                with self._lock:
                    del self._workers[threading.get_ident()]
                raise _Died(_cause(wait_for_exit(worker))) from None
            if isinstance(message, Exception):
                raise message
            if not isinstance(message, str):
                return message
            if message not in self._logged:
                self._logged.add(message)
                logging.getLogger("microcalc").info("%s", message)


def _send(worker: Process, message: object) -> None:
    assert worker.stdin
    # The death of a worker shows when its answer is read.
    with suppress(OSError, ValueError):
        worker.stdin.write(pickle.dumps(message))
        worker.stdin.flush()


def _cause(exit_status: int) -> str:
    if exit_status >= 0:
        return f"the worker crashed (exit status {exit_status})"
    if -exit_status == signal.SIGKILL:
        return "the worker was killed, most likely for want of memory"
    return f"the worker crashed ({signal.strsignal(-exit_status)})"
