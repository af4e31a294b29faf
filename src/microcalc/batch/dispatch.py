"""Where jobs run: on this machine or on a Dask cluster, in any order."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from queue import SimpleQueue

from microcalc.batch.jobs import Job, Plan, Result
from microcalc.batch.pool import WorkerPool
from microcalc.errors import MicrocalcError

Results = Generator[Result, None, None]

# Small images travel together, to spread the cost of a message; but little work is ever unsaved.
_CHUNK_IMAGES, _CHUNK_BYTES = 8, 8 * 2**20
# The chunks under way: for each worker here, and on a whole cluster, which may still grow.
_AHEAD, _AHEAD_ON_A_CLUSTER = 4, 1000


def on_this_machine(jobs: Iterable[Job], count: int, plan: Plan, workers: int | None) -> Results:
    if workers is None and count > 1:
        from joblib import cpu_count  # It knows about affinity and containers' quotas.

        workers = cpu_count()
    pool, workers = WorkerPool(plan), workers or 1
    with ThreadPoolExecutor(workers) as threads:
        try:
            chunks = _chunks(jobs, count, workers)
            yield from _stream(lambda c: threads.submit(pool.perform, c), chunks, _AHEAD * workers)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            pool.close()


def check_scheduler(address: str) -> None:
    """Dask itself would wait for a minute before rejecting a mistyped address."""
    try:
        from distributed.comm.addressing import get_address_host_port

        if not address.startswith("inproc://"):  # A cluster within this process has no port.
            get_address_host_port(address)
    except ImportError:
        raise MicrocalcError("--scheduler needs Dask: pip install 'microcalc[dask]'") from None
    except ValueError:
        raise MicrocalcError(f"--scheduler must be like tcp://HOST:PORT, not {address}") from None


def on_a_cluster(jobs: Iterable[Job], count: int, plan: Plan, scheduler: str) -> Results:
    """Dask moves a dead worker's tasks to another. Each of its threads runs a worker of ours."""
    from distributed import Client, KilledWorker

    with Client(scheduler, set_as_default=False) as client:  # type: ignore[no-untyped-call]
        workers = sum(client.nthreads().values())
        if not workers:
            logging.getLogger("microcalc").info("Waiting for workers to join %s.", scheduler)
        executor = client.get_executor(pure=False)

        def submit(chunk: Sequence[Job]) -> Future[list[Result]]:
            future: Future[list[Result]] = executor.submit(partial(_perform, plan, chunk))
            return future

        try:
            yield from _stream(submit, _chunks(jobs, count, workers or 1), _AHEAD_ON_A_CLUSTER)
        except (CancelledError, KilledWorker) as error:
            raise MicrocalcError(
                f"lost the Dask cluster at {scheduler} ({type(error).__name__}); "
                "the same command goes on where this one stopped"
            ) from error
        finally:
            if client.status == "running":
                with suppress(OSError, CancelledError):
                    executor.shutdown(wait=False)
                    client.run(partial(_close_pool, plan), on_error="ignore")


def _stream(
    submit: Callable[[Sequence[Job]], Future[list[Result]]],
    chunks: Iterator[Sequence[Job]],
    ahead: int,
) -> Iterator[Result]:
    """Results as they come, with at most `ahead` chunks under way, so that memory stays flat."""
    finished: SimpleQueue[Future[list[Result]]] = SimpleQueue()
    waiting = 0
    while True:
        for chunk in islice(chunks, ahead - waiting):
            submit(chunk).add_done_callback(finished.put)
            waiting += 1
        if not waiting:
            return
        yield from finished.get().result()
        waiting -= 1


def _chunks(jobs: Iterable[Job], count: int, workers: int) -> Iterator[Sequence[Job]]:
    """Chunks shrink towards the end, so that all workers finish together."""
    chunk, size = [], 0
    for done, job in enumerate(jobs):
        chunk.append(job)
        size += job.stamp.size if job.stamp else 0
        most = min(_CHUNK_IMAGES, (count - done) // (_AHEAD * workers))
        if size >= _CHUNK_BYTES or len(chunk) >= most:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


# On a Dask worker: the pool of each run that it serves.
_pools: dict[Plan, WorkerPool] = {}


def _perform(plan: Plan, jobs: Sequence[Job]) -> list[Result]:
    if plan.run.exports and not plan.folder.exists():
        raise MicrocalcError(f"a Dask worker cannot see {plan.folder}; use a shared file system")
    return _pools.setdefault(plan, WorkerPool(plan)).perform(jobs)


def _close_pool(plan: Plan) -> None:
    if pool := _pools.pop(plan, None):
        pool.close()
