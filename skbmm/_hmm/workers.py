"""How the engine hands out work. The estimators supply a parallel version."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

Job = tuple[Any, ...]


class Workers:
    """Runs jobs one after another."""

    def map(
        self, function: Callable[..., Any], common: Any, jobs: Iterable[Job]
    ) -> Iterator[Any]:
        """Yield ``function(common, *job)`` for each job, in order.

        A job on sequences starts with them, as `Packed`, so that a cluster can keep
        their frames between calls.
        """
        return (function(common, *job) for job in jobs)

    def report(self, message: str) -> None:
        """Take note of progress."""
