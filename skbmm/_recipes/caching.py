"""Keep a stage's result on disk, so that a search over later ones runs it once."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

from sklearn.utils.validation import check_memory

from .._hmm.workers import Workers
from .._version import __version__

Result = TypeVar("Result")


class Cache:
    """Wraps an estimator's `memory` parameter. With None, it keeps nothing."""

    def __init__(self, memory: Any) -> None:
        folder = os.fspath(memory) if isinstance(memory, os.PathLike) else memory
        self._run = check_memory(folder).cache(_run, ignore=["workers"])

    def __call__(
        self, stage: Callable[..., Result], arguments: tuple[Any, ...], workers: Workers
    ) -> Result:
        """Return ``stage(*arguments, workers)``. The workers change no result."""
        return self._run(__version__, stage, arguments, workers)


def _run(
    version: str,
    stage: Callable[..., Any],
    arguments: tuple[Any, ...],
    workers: Workers,
) -> Any:
    return stage(*arguments, workers)
