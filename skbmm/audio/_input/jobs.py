"""Work through many recordings, a few at a time, and show the progress."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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
    with (
        Pool(n_jobs) as workers,
        progress_bar(title, len(items), "recordings") as advance,
    ):
        results = workers.map(function, common, jobs)
        for (part,), result in zip(jobs, results, strict=True):
            advance(len(part))
            yield result


@contextmanager
def progress_bar(
    title: str | None, total: float | None, unit: str
) -> Iterator[Callable[[float], Any]]:
    """Yield a function that moves a bar on, or without a `title` does nothing."""
    if title is None:
        yield lambda _: None
        return
    tqdm = import_audio_library("tqdm").tqdm
    scaled = isinstance(total, float | None)
    with tqdm(
        desc=title, total=total, unit=f" {unit}", unit_scale=scaled, leave=None
    ) as bar:
        yield bar.update
