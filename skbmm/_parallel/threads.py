"""Share jobs between the calling thread and some helpers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from .._hmm.workers import Job, Workers
from .ahead import JOBS_AHEAD_PER_THREAD


class Threads(Workers):
    """Not joblib's threads: it polls them every 10 ms, as long as a pass of EM."""

    def __init__(self, n_threads: int) -> None:
        self._n_threads, self._helpers = n_threads, ThreadPoolExecutor(n_threads - 1)

    def close(self) -> None:
        self._helpers.shutdown(wait=False, cancel_futures=True)

    def map(
        self, function: Callable[..., Any], common: Any, jobs: Iterable[Job]
    ) -> Iterator[Any]:
        due: deque[list[Any]] = deque()
        for job in jobs:
            # The caller's context, which has NumPy's error settings, holds in all jobs.
            future = self._helpers.submit(copy_context().run, function, common, *job)
            due.append([future, job])
            if len(due) > JOBS_AHEAD_PER_THREAD * self._n_threads:
                yield _first_result(due, function, common)
        while due:
            yield _first_result(due, function, common)


def _first_result(
    due: deque[list[Any]], function: Callable[..., Any], common: Any
) -> Any:
    """Wait for the first job, and meanwhile do any that no helper has started.

    A thread that slept instead would take as long to wake as a small job takes.
    """
    for entry in due:
        if due[0][0].done():
            break
        if entry[0].cancel():
            entry[0] = Future()
            try:
                entry[0].set_result(function(common, *entry[1]))
            except Exception as error:  # the earlier jobs' errors come first
                entry[0].set_exception(error)
    return due.popleft()[0].result()
