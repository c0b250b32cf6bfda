"""Keep a stage's result on disk, so that a search over later ones runs it once."""

import os
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import joblib
import numpy as np
from sklearn.utils.validation import check_memory

from .._hmm.packed import Packed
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

    def __reduce__(self) -> tuple[Any, ...]:
        """Stay behind when a trial goes to another process, or machine."""
        return Cache, (None,)

    def __call__(
        self, stage: Callable[..., Result], arguments: tuple[Any, ...], workers: Workers
    ) -> Result:
        """Return ``stage(*arguments, workers)``. The workers change no result."""
        if self._is_off:
            return stage(*arguments, workers)
        key = [_without_frames(a) if isinstance(a, Task) else a for a in arguments]
        return self._run([__version__, *key], stage, arguments, workers)


def _without_frames(task: Task) -> tuple[Any, ...]:
    """Return what tells a task from others, hashing its frames once for all stages."""
    corpus = task.corpus
    digests = corpus.once("digests", lambda: _digests(corpus.packed))
    return _fields(task, but="corpus"), _fields(corpus, but="packed"), digests


def _fields(record: Any, but: str) -> list[Any]:
    return [getattr(record, part.name) for part in fields(record) if part.name != but]


def _digests(packed: Packed) -> list[str]:
    return [
        joblib.hash((np.asarray(chunk.frames()), chunk.lengths), hash_name="sha1")
        for _, chunk in packed.chunks()
    ]


def _run(
    key: list[Any],
    stage: Callable[..., Any],
    arguments: tuple[Any, ...],
    workers: Workers,
) -> Any:
    return stage(*arguments, workers)


NO_CACHE = Cache(None)
