"""Run jobs on threads, or on the backend that ``joblib.parallel_config`` names."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cached_property
from typing import Any, Self

from joblib import ParallelBackendBase, effective_n_jobs, parallel_config
from sklearn.utils.parallel import Parallel, delayed

from .._hmm.packed import Packed
from .._hmm.workers import Job, Workers
from .cluster import Cluster, is_on_worker
from .threads import Threads


class Pool(Workers):
    """A context that keeps its workers, and their copy of the frames, between calls."""

    def __init__(self, n_jobs: int | None, verbose: int = 0, name: str = "") -> None:
        self._n_jobs, self._verbose, self._name = n_jobs, verbose, name
        self._started = time.perf_counter()
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        for name in ("_workers", "_cluster"):
            vars(self).pop(name, None)
        self._exits.__exit__(*error)

    def report(self, message: str) -> None:
        if self._verbose:
            elapsed = time.perf_counter() - self._started
            print(f"[{self._name}] {elapsed:6.2f} s  {message}", flush=True)

    def threads(self) -> Workers:
        return self._workers if isinstance(self._workers, Threads) else Workers()

    def keep(self, chunks: list[Packed]) -> None:
        if len(chunks) > 1 and self._cluster:
            self._cluster.keep(chunks)

    def map(
        self, function: Callable[..., Any], common: Any, jobs: Iterable[Job]
    ) -> Iterator[Any]:
        jobs = list(jobs)
        if len(jobs) < 2:
            return super().map(function, common, jobs)
        if jobs[0] and isinstance(jobs[0][0], Packed) and self._cluster:
            return self._cluster.map(function, common, jobs)
        return self._workers.map(function, common, jobs)

    @cached_property
    def _cluster(self) -> Cluster | None:
        """joblib maps the frames into its own processes once. Dask has to be told."""
        client = getattr(_active_backend(), "client", None)
        return Cluster(client) if client else None

    @cached_property
    def _workers(self) -> Workers:
        """Start the workers, which small inputs never need."""
        backend = _active_backend()
        is_chosen = isinstance(backend, ParallelBackendBase)
        is_nested = is_chosen and backend.nesting_level > 0
        if is_chosen and not (is_nested or getattr(backend, "uses_threads", False)):
            form = "generator" if backend.supports_return_generator else "list"
            parallel = self._exits.enter_context(Parallel(self._n_jobs, return_as=form))
            return _OnBackend(parallel)
        # Inside a search's worker, the other processors are already busy.
        n_jobs = self._n_jobs or (1 if is_nested or backend is None else None)
        with parallel_config(backend if is_chosen else "threading"):
            n_threads = effective_n_jobs(n_jobs)
        if n_threads == 1:
            return Workers()
        return self._exits.enter_context(closing(Threads(n_threads)))


def _active_backend() -> Any:
    """Return joblib's backend, or None within a task of a Dask cluster."""
    with parallel_config() as config:
        backend = config["backend"]
    if hasattr(backend, "client") and is_on_worker():
        return None  # a fit within a search would wait for the workers that it fills
    return backend


class _OnBackend(Workers):
    def __init__(self, parallel: Parallel) -> None:
        self._parallel = parallel

    def map(
        self, function: Callable[..., Any], common: Any, jobs: Iterable[Job]
    ) -> Iterator[Any]:
        return iter(self._parallel(delayed(function)(common, *job) for job in jobs))
