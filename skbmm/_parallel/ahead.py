"""Keep workers busy without handing out every job at once."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

# Enough to keep a thread busy, and few enough that waiting results stay small.
JOBS_AHEAD_PER_THREAD = 4


def in_order(futures: Iterable[Any], n_threads: int) -> Iterator[Any]:
    """Yield the results of futures, which are submitted as they are drawn."""
    waiting: deque[Any] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) > JOBS_AHEAD_PER_THREAD * n_threads:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
