"""Work through many recordings, a few at a time, and show the progress."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..._parallel import Pool
from .optional import import_audio_library


def in_jobs(
    function: Callable[[Any, Any], Any],
    common: Any,
    items: Sequence[Any],
    size: int,
    n_jobs: int | None,
    title: str | None = None,
) -> Iterator[Any]:
    """Yield ``function(common, part)`` for each part of `size` items.

    With a `title`, a bar on standard error counts the items.
    """
    jobs = [(items[k : k + size],) for k in range(0, len(items), size)]
    with Pool(n_jobs) as workers:
        results = workers.map(function, common, jobs)
        if title is None:
            yield from results
            return
        tqdm = import_audio_library("tqdm").tqdm
        with tqdm(desc=title, total=len(items), unit=" recordings") as bar:
            for (part,), result in zip(jobs, results, strict=True):
                bar.update(len(part))
                yield result
