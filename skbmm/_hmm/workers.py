"""How the engine hands out work. The estimators supply a parallel version."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .packed import Packed

Job = tuple[Any, ...]


class Workers:
    """Runs jobs one after another."""

    def map(
        self, function: Callable[..., Any], common: Any, jobs: Iterable[Job]
    ) -> Iterator[Any]:
        """Yield ``function(common, *job)`` for each job, in order.

        A job on sequences starts with them, as `Packed`, and reads no other frames.
        A cluster then sends it to where they are.
        """
        return (function(common, *job) for job in jobs)

    def threads(self) -> "Workers":
        """Return silent workers for very small jobs, which only threads can share."""
        return Workers()

    def keep(self, chunks: list[Packed]) -> None:
        """Take note that many jobs on these chunks of one array will follow."""

    def report(self, message: str) -> None:
        """Take note of progress."""
