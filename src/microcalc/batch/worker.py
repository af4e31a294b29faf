"""A worker process: it takes lists of jobs on standard input, and answers each job as it ends.

It stops when its parent does, since the pipes then close.
"""

import faulthandler
import gc
import logging
import os
import pickle
import sys
from contextlib import suppress

from microcalc.batch.work import perform

MEMORY_LIMIT_BYTES = 8 * 2**30
"""Over twice what the largest image needs, so that a runaway decoder leaves the machine alive."""


def serve() -> None:
    # Whatever a library prints must not end up among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(message: object) -> None:
        answers.write(pickle.dumps(message))
        answers.flush()

    class Forward(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send(record.getMessage())

    logging.getLogger("microcalc").addHandler(Forward())
    logging.getLogger("microcalc").setLevel(logging.INFO)
    _limit_memory()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        try:
            plan, nowhere = pickle.load(sys.stdin.buffer), os.open(os.devnull, os.O_WRONLY)
            send(None)
            while True:
                for job in pickle.load(sys.stdin.buffer):
                    # This watchdog needs no interpreter, so it also ends a loop in a C decoder.
                    faulthandler.dump_traceback_later(plan.timeout_s, file=nowhere, exit=True)
                    result = perform(job, plan)
                    faulthandler.cancel_dump_traceback_later()
                    send(result)
                    if not gc.isenabled():  # The first image has loaded all that is here to stay.
                        gc.freeze()
                        gc.enable()
        except (ValueError, OSError) as error:
            send(error)
    os._exit(0)


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, hard))
