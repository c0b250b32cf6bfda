"""Run the engine's jobs on joblib's active backend."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from threading import Semaphore
from typing import Any, Self

from joblib import effective_n_jobs
from joblib.parallel import ThreadingBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from ._hmm.workers import Job, Workers, run_job


class JoblibWorkers(Workers):
    """A context that keeps its workers, and their copy of the frames, between calls."""

    def __init__(self, n_jobs: int | None, verbose: int = 0, name: str = "") -> None:
        self._n_jobs, self._verbose, self._name = n_jobs, verbose, name
        self._started = time.perf_counter()
        self._exits = ExitStack()
        self._map: Callable[..., Iterator[Any]] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._exits.__exit__(*error)

    def report(self, message: str) -> None:
        if self._verbose:
            elapsed = time.perf_counter() - self._started
            print(f"[{self._name}] {elapsed:6.2f} s  {message}", flush=True)

    def map(
        self, function: Callable[..., Any], common: Any, jobs: Iterable[Job]
    ) -> Iterator[Any]:
        jobs = list(jobs)
        if len(jobs) < 2:
            return super().map(function, common, jobs)
        if self._map is None:
            self._map = self._start()
        return self._map(function, common, jobs)

    def _start(self) -> Callable[..., Iterator[Any]]:
        backend, _ = get_active_backend(prefer="threads")
        # Inside a search's worker, the other processes are already busy.
        nested = bool(backend.nesting_level)
        n_workers = effective_n_jobs(self._n_jobs or (1 if nested else None))
        if n_workers == 1:
            return super().map
        if nested or getattr(backend, "uses_threads", False):
            threads = ThreadingBackend()
            threads.configure(n_workers)
            self._exits.callback(threads.terminate)
            return partial(_on_threads, threads, n_workers)
        form = "generator" if backend.supports_return_generator else "list"
        parallel = self._exits.enter_context(Parallel(n_workers, return_as=form))
        return partial(_on_processes, parallel, getattr(backend, "client", None), {})


def _on_threads(
    threads: ThreadingBackend,
    n_workers: int,
    function: Callable[..., Any],
    common: Any,
    jobs: list[Job],
) -> Iterator[Any]:
    """Share the jobs between this thread and joblib's.

    `Parallel` polls for results every 10 ms, which is as long as a pass of EM. Here
    every thread takes its next job itself.
    """
    results: deque[Future[Any]] = deque(Future() for _ in jobs)
    waiting = deque(zip(jobs, results, strict=True))
    room = Semaphore(4 * n_workers)  # bounds the results held at once

    def work(may_wait: bool) -> bool:
        if not room.acquire(may_wait):
            return False
        try:
            job, result = waiting.popleft()
        except IndexError:
            return False
        try:
            result.set_result(function(common, *job))
        except Exception as error:
            result.set_exception(error)
        return True

    def keep_working() -> None:
        while work(True):
            pass

    for _ in range(n_workers - 1):
        threads.submit(keep_working)
    try:
        while results:
            while not results[0].done() and work(False):
                pass
            yield results.popleft().result()
            room.release()
    finally:
        waiting.clear()
        room.release(n_workers)


def _on_processes(
    parallel: Parallel,
    dask_client: Any,
    sent: dict[int, tuple[Any, Any]],
    function: Callable[..., Any],
    common: Any,
    jobs: list[Job],
) -> Iterator[Any]:
    # joblib maps the frames into its own processes once. Dask has to be told to.
    values = jobs[0][0].values
    if dask_client is not None:
        if id(values) not in sent:
            future = dask_client.scatter(values, broadcast=True, hash=False)
            sent[id(values)] = values, future
        _, values = sent[id(values)]
    return iter(
        parallel(
            delayed(run_job)(function, common, values, (job.starts, job.lengths), *rest)
            for job, *rest in jobs
        )
    )
