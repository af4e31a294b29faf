"""Jobs in processes, from real scripts that have no `__main__` guard."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from microcalc import MicrocalcError
from microcalc.training.processes import side_by_side

WAITING = """
import logging, os, signal, time
from microcalc.training.processes import side_by_side

def wait():
    logging.getLogger("microcalc").info("%d", os.getpid())
    time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)
logging.basicConfig(format="%(message)s", level="INFO")
try:
    side_by_side(dict.fromkeys("ABCDEFG", wait), 2**60)
except KeyboardInterrupt:
    raise SystemExit(130)
"""


def test_results_keep_their_order_and_scarce_memory_leaves_one_process():
    jobs = {"a": os.getpid, "b": partial(os.getenv, "OMP_NUM_THREADS"), "c": os.getpid}
    first, threads, last = side_by_side(jobs, bytes_each=2**60)
    assert first == last != os.getpid()
    assert threads == "1"


@pytest.mark.parametrize(
    ("job", "error", "cause"),
    [(partial(int, "x"), ValueError, "'x'"), (partial(os._exit, 1), MicrocalcError, "memory")],
)
def test_a_failure_ends_the_other_jobs_and_gives_its_cause(job, error, cause):
    with pytest.raises(error, match=cause):
        side_by_side({"failing": job} | dict.fromkeys("abcdef", partial(time.sleep, 600)), 1)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_a_stopped_script(tmp_path, stop):
    (tmp_path / "script.py").write_text(WAITING)
    words = [sys.executable, tmp_path / "script.py"]
    script = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True)
    name, pid = script.stderr.readline().split(": ")
    assert name == "A"
    worker = psutil.Process(int(pid))
    (os.killpg if stop == signal.SIGINT else os.kill)(script.pid, stop)
    _, said = script.communicate(timeout=60)  # The pipe closes when its last holder has ended.
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
    assert stop == signal.SIGKILL or (script.returncode, said) == (130, "")
