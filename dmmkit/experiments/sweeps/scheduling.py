"""Running a sweep's trials in this process, on all cores through joblib, or on a Dask cluster.

A `Job` holds what the trials of one cell (a target, learner and size) need, and trial `t` of job
`j` has the number `t * len(jobs) + j`. Trials go out in batches, and only a few batches are out at
once, so that neither the cost of a message nor the length of the sweep matters. When a worker dies,
the trials that were out are run again one by one, so that only the one that killed it fails.
`Finished` is a list of trials that have ended, each as its number and its outcome.
"""

import math
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from dmmkit.errors import UsageError
from dmmkit.experiments.sweeps.trials import Finished, Job, Outcome, run_packed, run_trials
from dmmkit.support import progress

Client = Any  # Dask's, which is an optional library.
Workers = Callable[[Iterator[list[int]]], Iterator[Finished]]
"""Runs batches of trials. It yields nothing for a batch that is lost, and may then end early."""
_CRASHED = "The trial ended its worker's process: it crashed, or ran out of memory."
_BATCH_SECONDS = 0.2
"""A batch takes about this long: much longer than a message, and little to lose in a crash."""
_LARGEST_BATCH = 200
"""This bounds a batch when one very quick trial has made its cell look cheaper than it is."""
_BATCHES_PER_THREAD = 3
"""Each thread of a cluster has this many batches waiting, so that it is never idle."""
_CONNECT_SECONDS = 10
"""A scheduler that has not answered by now is taken to be at another address."""


class Backlog:
    """The trials still to run, and those that are out with workers."""

    def __init__(self, jobs: tuple[Job, ...], numbers: Iterable[int]) -> None:
        self.jobs, self._numbers = jobs, iter(numbers)
        self.in_flight: set[int] = set()
        self._seconds = [_BATCH_SECONDS] * len(jobs)  # How long each job's last trial took.

    def batches(self) -> Iterator[list[int]]:
        """Yield batches of trials, sized by how long the last trial of each cell took."""
        batch, seconds = [], 0.0
        for number in self._numbers:
            self.in_flight.add(number)
            batch.append(number)
            seconds += self._seconds[number % len(self.jobs)]
            if seconds >= _BATCH_SECONDS or len(batch) == _LARGEST_BATCH:
                yield batch
                batch, seconds = [], 0.0
        if batch:
            yield batch

    def returned(self, finished: Finished) -> Finished:
        for number, outcome in finished:
            self.in_flight.discard(number)
            self._seconds[number % len(self.jobs)] = outcome.seconds or _BATCH_SECONDS
        return finished

    def run_by(self, workers: Workers) -> Iterator[Finished]:
        """Yield the outcome of every trial, and a failure for each that kills its worker."""
        while True:
            yield from map(self.returned, workers(self.batches()))
            if not self.in_flight:
                return
            for number in sorted(self.in_flight):  # Running each alone shows which was to blame.
                trial, cell = divmod(number, len(self.jobs))
                crashed = [(number, Outcome(self.jobs[cell].seed(trial), failure=_CRASHED))]
                retried = list(workers(iter([[number]])))
                yield from map(self.returned, retried or [crashed])


def results(backlog: Backlog, left: int, workers: int | None, client: Client) -> Iterator[Finished]:
    """Yield the outcomes of the `left` trials of a backlog, in whatever order they finish."""
    if left and client is not None:
        return _on_cluster(backlog, client)
    if workers is None:
        from joblib import cpu_count

        workers = cpu_count()
    if (workers := min(workers, left)) > 1:
        return backlog.run_by(partial(_on_cores, pickle.dumps(backlog.jobs), workers))
    return backlog.run_by(lambda batches: (run_trials(backlog.jobs, batch) for batch in batches))


def _on_cores(packed: bytes, workers: int, batches: Iterator[list[int]]) -> Iterator[Finished]:
    from joblib import Parallel, delayed

    options = {"batch_size": 1, "initializer": _start_worker, "initargs": (os.getpid(),)}
    parallel = Parallel(workers, backend="loky", return_as="generator_unordered", **options)
    with suppress(BrokenExecutor):  # A worker died, and took the pool with it.
        yield from parallel(delayed(run_packed)(packed, batch) for batch in batches)


def _start_worker(parent: int) -> None:
    """Make a worker silent, and make it end if the sweep's own process is killed."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    progress.silence()
    threading.Thread(target=end_with_parent, daemon=True).start()


def connect(address: str) -> Client:
    """Return a client of the Dask scheduler at this address. It is a context manager."""
    try:
        import distributed
    except ImportError:
        raise UsageError(
            '--scheduler needs Dask: run pip install ".[dask]" in a clone of dmmkit.'
        ) from None
    if not isinstance(address, str) or not address.strip():
        raise UsageError(f"A scheduler's address is text such as tcp://HOST:8786, not {address!r}.")
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(f"Cannot reach a Dask scheduler at {address}: {error}") from None


def _on_cluster(backlog: Backlog, client: Client) -> Iterator[Finished]:
    """Run the trials on Dask. It retries what a lost worker held, until several have been lost."""
    from distributed import KilledWorker, as_completed

    def outcomes(batches: Iterator[list[int]]) -> Iterator[Finished]:
        running = as_completed(loop=client.loop)
        most_batches, counted_at = 0, -math.inf
        while True:
            if time.monotonic() > counted_at + 1:  # Workers come and go, so count each second.
                most_batches = _BATCHES_PER_THREAD * max(1, sum(client.nthreads().values()))
                counted_at = time.monotonic()
            for batch in islice(batches, max(0, most_batches - running.count())):
                running.add(client.submit(run_packed, packed, batch, pure=False))
            if running.is_empty():
                return
            with suppress(KilledWorker):
                yield next(running).result()

    try:
        # The jobs are sent once, and each batch refers to the cluster's copy.
        packed = client.submit(bytes, pickle.dumps(backlog.jobs))
        yield from backlog.run_by(outcomes)
    except Exception as error:
        if isinstance(error, OSError | CancelledError) or client.status != "running":
            raise UsageError(
                "The connection to the Dask scheduler was lost. The finished trials are kept, and "
                "the same command runs the rest."
            ) from error
        raise UsageError(
            f"The cluster cannot run the trials: {error!r}. Its workers need this dmmkit and the "
            "same plugins. The finished trials are kept."
        ) from error
