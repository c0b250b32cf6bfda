"""Number the contexts of symbols, and the n-grams that end in them.

A context is a stream's latest symbols, and an n-gram is a context with the symbol that
follows. Only those that training saw have numbers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..immutable import Immutable
from ..packed import Packed, ranks_within


@dataclass(frozen=True, eq=False)
class NGrams(Immutable):
    """Sorted keys, each ``number * base + code``.

    The first contexts are the streams' empty ones. Any other is keyed by the context
    one shorter and the symbol before that, so shorter ones come first. An n-gram is
    keyed by its context and its symbol, so the first ones are the symbols themselves.
    """

    sizes: np.ndarray  # of each stream's alphabet
    context_keys: np.ndarray
    keys: np.ndarray
    order: int  # the most symbols in a context

    @cached_property
    def n_symbols(self) -> int:
        return int(self.sizes.sum())

    @property
    def base(self) -> int:
        """After the symbols' codes come unknown, missing, and a sequence's start."""
        return self.n_symbols + 3

    @cached_property
    def contexts(self) -> np.ndarray:
        """Each n-gram's context."""
        return self.keys // self.base

    @cached_property
    def shorter_contexts(self) -> np.ndarray:
        """Each context without its oldest symbol, or -1 for an empty one."""
        return self.context_keys // self.base

    @cached_property
    def shorter(self) -> np.ndarray:
        """Each n-gram without its oldest symbol. A lone symbol has none."""
        keys = self.shorter_contexts[self.contexts] * self.base + self.keys % self.base
        return np.searchsorted(self.keys, keys)

    @cached_property
    def levels(self) -> list[tuple[slice, slice]]:
        """The contexts and the n-grams that have one earlier symbol, two, and so on."""
        levels, begin = [], len(self.sizes)
        while (end := int(np.searchsorted(self.shorter_contexts, begin))) > begin:
            first, last = np.searchsorted(self.contexts, [begin, end]).tolist()
            levels.append((slice(begin, end), slice(first, last)))
            begin = end
        return levels

    def find(
        self, codes: np.ndarray, times: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the longest known n-gram and context of each code, or -1 if unknown.

        `codes` has shape (frames, streams), and `times` gives each frame's place in
        its sequence.
        """
        grams, is_known = codes.astype(np.int64), codes < self.n_symbols
        contexts = np.tile(np.arange(codes.shape[1]), (len(codes), 1))
        at = np.nonzero(is_known)
        for lag in range(1, self.order + 1):
            keys = contexts[at] * self.base + _earlier(codes, times, at, lag, self.base)
            places, found = search(self.context_keys, keys)
            at = at[0][found], at[1][found]
            contexts[at] = places[found]
            places, found = search(self.keys, contexts[at] * self.base + codes[at])
            grams[at] = np.where(found, places, grams[at])
        return np.where(is_known, grams, -1), np.where(is_known, contexts, -1)

    def spelled(self, codes: np.ndarray, n_symbols: int) -> Packed:
        """Return a sequence for each n-gram, in which only its own symbols are known.

        They are for another alphabet, of `n_symbols`, where ours have these `codes`.
        """
        missing, start = n_symbols + 1, self.base - 1
        recoded = np.r_[codes, missing, missing, missing]
        rows, width = np.arange(len(self.keys)), self.order + 2
        symbols, contexts = self.keys % self.base, self.contexts.copy()
        streams = np.searchsorted(self.sizes.cumsum(), symbols, side="right")
        depths = np.zeros(len(self.context_keys), dtype=int)
        for depth, (level, _) in enumerate(self.levels, 1):
            depths[level] = depth
        values = np.full((len(rows), width, len(self.sizes)), missing, dtype=np.intc)
        values[rows, -1, streams] = recoded[symbols]
        lengths = np.full(len(rows), width)
        while len(rows := rows[depths[contexts[rows]] > 0]):
            depth = depths[contexts[rows]]
            contexts[rows], oldest = np.divmod(
                self.context_keys[contexts[rows]], self.base
            )
            values[rows, -1 - depth, streams[rows]] = recoded[oldest]
            lengths[rows[oldest == start]] = depth[oldest == start]
        ends = width * np.arange(1, len(lengths) + 1)
        return Packed(values.reshape(-1, len(self.sizes)), ends - lengths, lengths)


def find_ngrams(packed: Packed, sizes: np.ndarray, order: int) -> NGrams:
    """Collect the n-grams in sequences of codes. None spans a missing symbol."""
    codes, times = packed.frames(), ranks_within(packed.lengths)
    n_symbols, streams = int(sizes.sum()), np.arange(len(sizes))
    base = n_symbols + 3
    context_keys = [np.full(len(sizes), -1)]
    keys = [np.repeat(streams, sizes) * base + np.arange(n_symbols)]
    at = np.nonzero(codes < n_symbols)
    contexts = at[1]
    for lag in range(1, order + 1):
        earlier = _earlier(codes, times, at, lag, base)
        is_known = (earlier < n_symbols) | (earlier == base - 1)  # or the start
        kept = is_known & (times[at[0]] >= lag - 1)
        at = at[0][kept], at[1][kept]
        distinct, contexts = np.unique(
            (contexts * base + earlier)[kept], return_inverse=True
        )
        contexts += sum(map(len, context_keys))
        context_keys.append(distinct)
        keys.append(np.unique(contexts * base + codes[at]))
    return NGrams(sizes, np.concatenate(context_keys), np.concatenate(keys), order)


def _earlier(
    codes: np.ndarray,
    times: np.ndarray,
    at: tuple[np.ndarray, ...],
    lag: int,
    base: int,
) -> np.ndarray:
    earlier = codes[np.maximum(at[0] - lag, 0), at[1]].astype(np.int64)
    return np.where(times[at[0]] >= lag, earlier, base - 1)


def search(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where the wanted are among sorted keys, and whether they are there."""
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return places, keys[places] == wanted
