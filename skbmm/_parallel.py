"""Run the engine's jobs on joblib's active backend."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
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
            return partial(_on_threads, threads, 4 * n_workers)
        form = "generator" if backend.supports_return_generator else "list"
        parallel = self._exits.enter_context(Parallel(n_workers, return_as=form))
        return partial(_on_processes, parallel, getattr(backend, "client", None), {})


def _on_threads(
    threads: ThreadingBackend,
    window: int,
    function: Callable[..., Any],
    common: Any,
    jobs: list[Job],
) -> Iterator[Any]:
    # Parallel polls for results every 10 ms, which is as long as a pass of EM.
    # Its backend can be waited on directly.
    pending: deque[Any] = deque()
    for job in jobs:
        pending.append(threads.submit(partial(function, common, *job)))
        if len(pending) > window:
            yield threads.retrieve_result_callback(pending.popleft().get())
    while pending:
        yield threads.retrieve_result_callback(pending.popleft().get())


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
