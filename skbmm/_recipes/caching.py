"""Keep a stage's result on disk, so that a search over later ones runs it once."""

import os
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import joblib
from sklearn.utils.validation import check_memory

from .._hmm.workers import Workers
from .._version import __version__
from .task import Task

Result = TypeVar("Result")


class Cache:
    """Wraps an estimator's `memory` parameter. With None, it keeps nothing."""

    def __init__(self, memory: Any) -> None:
        folder = os.fspath(memory) if isinstance(memory, os.PathLike) else memory
        self._is_off = memory is None
        self._run = check_memory(folder).cache(_run, ignore=["arguments", "workers"])
        self._digests: WeakKeyDictionary[Task, Any] = WeakKeyDictionary()

    def __call__(
        self, stage: Callable[..., Result], arguments: tuple[Any, ...], workers: Workers
    ) -> Result:
        """Return ``stage(*arguments, workers)``. The workers change no result."""
        if self._is_off:
            return stage(*arguments, workers)
        key = [self._digest(a) if isinstance(a, Task) else a for a in arguments]
        return self._run([__version__, *key], stage, arguments, workers)

    def _digest(self, task: Task) -> str:
        """Hash the frames once for all stages."""
        if task not in self._digests:
            self._digests[task] = joblib.hash(task, hash_name="sha1")
        return self._digests[task]


def _run(
    key: list[Any],
    stage: Callable[..., Any],
    arguments: tuple[Any, ...],
    workers: Workers,
) -> Any:
    return stage(*arguments, workers)
