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

        A job starts with the `Packed` sequences that it works on.
        """
        return (function(common, *job) for job in jobs)

    def report(self, message: str) -> None:
        """Take note of progress."""


def run_job(
    function: Callable[..., Any], common: Any, values: Any, rows: Any, *rest: Any
) -> Any:
    """Run a job whose frames travelled apart from the rest of it."""
    return function(common, Packed(values, *rows), *rest)
