"""Run jobs on threads, or on the backend that ``joblib.parallel_config`` names."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, Self

from joblib import ParallelBackendBase, effective_n_jobs, parallel_config
from sklearn.utils.parallel import Parallel, delayed

from ._hmm.packed import Packed
from ._hmm.workers import Job, Workers

# Enough to keep a thread busy, and few enough that waiting results stay small.
_JOBS_AHEAD_PER_THREAD = 4


class Pool(Workers):
    """A context that keeps its workers, and their copy of the frames, between calls."""

    def __init__(self, n_jobs: int | None, verbose: int = 0, name: str = "") -> None:
        self._n_jobs, self._verbose, self._name = n_jobs, verbose, name
        self._started = time.perf_counter()
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        vars(self).pop("_map", None)
        self._exits.__exit__(*error)

    def report(self, message: str) -> None:
        if self._verbose:
            elapsed = time.perf_counter() - self._started
            print(f"[{self._name}] {elapsed:6.2f} s  {message}", flush=True)

    def map(
        self, function: Callable[..., Any], common: Any, jobs: Iterable[Job]
    ) -> Iterator[Any]:
        jobs = list(jobs)
        return (self._map if len(jobs) > 1 else super().map)(function, common, jobs)

    @cached_property
    def _map(self) -> Callable[..., Iterator[Any]]:
        """Start the workers, which small inputs never need."""
        with parallel_config() as config:
            backend = config["backend"]
        is_chosen = isinstance(backend, ParallelBackendBase)
        is_nested = is_chosen and backend.nesting_level > 0
        if is_chosen and not (is_nested or getattr(backend, "uses_threads", False)):
            form = "generator" if backend.supports_return_generator else "list"
            parallel = self._exits.enter_context(Parallel(self._n_jobs, return_as=form))
            return partial(_on_backend, parallel, getattr(backend, "client", None), {})
        # Inside a search's worker, the other processors are already busy.
        n_jobs = self._n_jobs or (1 if is_nested else None)
        with parallel_config(backend if is_chosen else "threading"):
            n_threads = effective_n_jobs(n_jobs)
        if n_threads == 1:
            return super().map
        # Not joblib's threads: it polls them every 10 ms, as long as a pass of EM.
        threads = ThreadPoolExecutor(n_threads)
        self._exits.callback(threads.shutdown, wait=False, cancel_futures=True)
        return partial(_on_threads, threads, _JOBS_AHEAD_PER_THREAD * n_threads)


def _on_threads(
    threads: ThreadPoolExecutor,
    n_ahead: int,
    function: Callable[..., Any],
    common: Any,
    jobs: list[Job],
) -> Iterator[Any]:
    results: deque[Future[Any]] = deque()
    for job in jobs:
        results.append(threads.submit(function, common, *job))
        if len(results) > n_ahead:
            yield results.popleft().result()
    while results:
        yield results.popleft().result()


def _on_backend(
    parallel: Parallel,
    dask_client: Any,
    sent: dict[int, tuple[Any, Any]],
    function: Callable[..., Any],
    common: Any,
    jobs: list[Job],
) -> Iterator[Any]:
    if dask_client is None or not isinstance(jobs[0][0], Packed):
        return iter(parallel(delayed(function)(common, *job) for job in jobs))
    # joblib maps the frames into its own processes once. Dask has to be told to.
    values = jobs[0][0].values
    if id(values) not in sent:
        future = dask_client.scatter(values, broadcast=True, hash=False)
        sent[id(values)] = values, future
    _, future = sent[id(values)]
    return iter(
        parallel(
            delayed(_rejoin)(function, common, future, (job.starts, job.lengths), *rest)
            for job, *rest in jobs
        )
    )


def _rejoin(
    function: Callable[..., Any], common: Any, values: Any, rows: Any, *rest: Any
) -> Any:
    """Run a job whose frames travelled apart from the rest of it."""
    return function(common, Packed(values, *rows), *rest)
