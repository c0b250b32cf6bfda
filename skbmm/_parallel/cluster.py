"""Spread the frames over a Dask cluster, and send each job to where its frames are.

Each chunk that training passes over is kept by one worker. Other jobs cut the data
differently, but always by length, so chunks of like lengths share a worker. What a
job's worker lacks travels with the job, and is dropped after it.
"""

from collections.abc import Callable, Container, Iterator
from functools import partial
from typing import Any

import numpy as np

from .._hmm.packed import Packed, offsets_of, ranks_within
from .._hmm.workers import Job
from .ahead import in_order

_NOWHERE = -1
_PATIENCE = 1.0  # seconds, after which a task's worker is looked for


def is_on_worker() -> bool:
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True


class Cluster:
    def __init__(self, client: Any) -> None:
        client.wait_for_workers(1)
        threads = client.nthreads()
        self._client, self._addresses = client, sorted(threads)
        self._n_threads = sum(threads.values())
        self._stores: dict[int, _Store] = {}

    def keep(self, chunks: list[Packed]) -> None:
        """Deal out the sequences that no worker has yet, in equal shares."""
        values = chunks[0].values
        store = self._stores.setdefault(id(values), _Store(values))
        new = [chunk.take(store.find(chunk)[0] == _NOWHERE) for chunk in chunks]
        new = sorted(filter(len, new), key=lambda chunk: chunk.lengths.mean())
        sizes = np.array([chunk.lengths.sum() for chunk in new], dtype=int)
        middles = offsets_of(sizes) + sizes // 2
        homes = middles * len(self._addresses) // max(sizes.sum(), 1)
        futures = [
            self._client.scatter(
                np.array(chunk.frames()), workers=[self._addresses[home]], hash=False
            )
            for chunk, home in zip(new, homes, strict=True)
        ]
        if new:
            store.add(new, homes, futures)

    def map(
        self, function: Callable[..., Any], common: Any, jobs: list[Job]
    ) -> Iterator[Any]:
        """Run jobs that start with their sequences."""
        (shared,) = self._client.scatter([_Box(common)], broadcast=True, hash=False)
        alive = self._client.nthreads()
        plans = [self._plan(job[0], alive) for job in jobs]
        # Neighbouring jobs have one home, so the workers get theirs in turn. The
        # results still come in order, which keeps their sums the same.
        homes = np.array([plan[-1] for plan in plans])
        turns = np.empty(len(jobs), dtype=int)
        turns[np.argsort(homes, kind="stable")] = ranks_within(
            np.unique_counts(homes).counts
        )
        order = np.argsort(turns, kind="stable").tolist()
        futures = (self._submit(function, shared, jobs[k], *plans[k]) for k in order)
        done, due = {}, 0
        for k, result in zip(order, in_order(futures, self._n_threads), strict=True):
            done[k] = result
            while due in done:
                yield done.pop(due)
                due += 1

    def _plan(
        self, packed: Packed, alive: Container[str]
    ) -> tuple["_Store", np.ndarray, np.ndarray, int]:
        """Return the piece and row of each sequence on the worker that has the most."""
        store = self._stores.get(id(packed.values)) or _Store(packed.values)
        pieces, rows = store.find(packed)
        homes = np.append(store.homes, _NOWHERE)[pieces]
        is_kept = pieces != _NOWHERE
        if not is_kept.any():
            return store, pieces, rows, _NOWHERE
        home = int(np.bincount(homes[is_kept], packed.lengths[is_kept]).argmax())
        pieces = np.where(homes == home, pieces, _NOWHERE)
        return store, pieces, rows, home if self._addresses[home] in alive else _NOWHERE

    def _submit(
        self,
        function: Callable[..., Any],
        shared: Any,
        job: Job,
        store: "_Store",
        pieces: np.ndarray,
        rows: np.ndarray,
        home: int,
    ) -> Any:
        packed, is_stray = job[0], pieces == _NOWHERE
        strays = np.array(packed.take(is_stray).frames())
        rows[is_stray] = offsets_of(packed.lengths[is_stray])
        used = np.unique(pieces[~is_stray]).tolist()
        sources = np.where(is_stray, len(used), np.searchsorted(used, pieces))
        submit = partial(
            self._client.submit,
            _run,
            _Box((function, sources, rows, packed.lengths, strays, job[1:])),
            shared,
            [store.futures[piece] for piece in used],
            pure=False,
        )
        if home == _NOWHERE:
            return submit()
        return _Pinned(self._client, submit, self._addresses[home])


class _Pinned:
    """A task for one worker, or for any once that one has retired.

    A mere preference would let idle workers take tasks, and copies of their frames.
    """

    def __init__(self, client: Any, submit: Callable[..., Any], address: str) -> None:
        self._client, self._submit, self._address = client, submit, address
        self._future = submit(workers=[address])

    def result(self) -> Any:
        while True:
            try:
                return self._future.result(timeout=_PATIENCE)
            except TimeoutError:
                if self._address not in self._client.nthreads():
                    return self._submit().result()


class _Store:
    """Where the kept sequences of one array of frames are."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values  # held, so that no other array takes its id
        self.futures: list[Any] = []  # a piece for each chunk
        self.homes = np.empty(0, dtype=int)
        # A column for each sequence, by start: its start, end, piece, and row there.
        self._table = np.array([[-1], [-1], [_NOWHERE], [0]])

    def add(self, chunks: list[Packed], homes: np.ndarray, futures: list[Any]) -> None:
        columns = [
            [c.starts, c.starts + c.lengths, np.full(len(c), k), offsets_of(c.lengths)]
            for k, c in enumerate(chunks, len(self.futures))
        ]
        table = np.hstack([self._table, *columns])
        self._table = table[:, np.lexsort(table[1::-1])]
        self.futures += futures
        self.homes = np.append(self.homes, homes)

    def find(self, packed: Packed) -> tuple[np.ndarray, np.ndarray]:
        """Return each sequence's piece, if it has one, and its first row there."""
        nearest = np.searchsorted(self._table[0], packed.starts, side="right") - 1
        starts, ends, pieces, rows = self._table[:, nearest]
        is_inside = packed.starts + packed.lengths <= ends
        return np.where(is_inside, pieces, _NOWHERE), rows + packed.starts - starts


class _Box:
    """Hides its contents from Dask, which would search them for futures."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


def _run(job: _Box, common: _Box, pieces: list[np.ndarray]) -> Any:
    function, sources, rows, lengths, strays, rest = job.contents
    order = np.argsort(sources, kind="stable")
    values = [
        Packed(piece, rows, lengths).take(sources == k).frames()
        for k, piece in enumerate([*pieces, strays])
    ]
    starts = offsets_of(lengths[order])[np.argsort(order)]
    return function(
        common.contents, Packed(np.concatenate(values), starts, lengths), *rest
    )
