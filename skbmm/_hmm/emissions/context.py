"""States whose symbols depend on the symbols before them: a buried model's idea.

After context h, with h' the same without its oldest symbol,

    P(x | h) = probabilities[h, x]          if training saw x after h
             = backoffs[h] * P(x | h')      if not

With W(h) the product of the back-off weights of h, h', and so on, that is
``probabilities[g] / W(g's context) * W(h)`` for the longest known n-gram g and context
h. So the kernel scores two look-ups a stream, as if they were two plain symbols.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..kernels import vectorised
from ..packed import Packed, offsets_of, ranks_within
from .discrete import DiscreteStates
from .ngrams import NGrams, search


@dataclass(frozen=True, eq=False)
class ContextStates(DiscreteStates):
    """The inherited `probabilities` are those after no context at all."""

    ngrams: NGrams
    longer: np.ndarray  # (states, n-grams that are not lone symbols)
    backoffs: np.ndarray  # (states, contexts)
    counts: np.ndarray  # (states, n-grams), of the longest at each frame, to add to

    @property
    def lag_range(self) -> tuple[int, int]:
        return self.ngrams.order, 0

    @cached_property
    def _columns(self) -> np.ndarray:
        """The kernel's table: (states, n-grams + contexts)."""
        ngrams, weights = self.ngrams, np.log(self.backoffs)
        for contexts, _ in ngrams.levels:
            weights[:, contexts] += weights[:, ngrams.shorter_contexts[contexts]]
        logs = np.log(np.hstack([self.probabilities, self.longer]))
        return np.hstack([logs - weights[:, ngrams.contexts], weights])

    @cached_property
    def compiled(self) -> Any:
        return vectorised.Symbols(self._columns, 2 * len(self.sizes))

    def arrays(self, packed: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        grams, contexts = self.ngrams.find(
            packed.frames(), ranks_within(packed.lengths)
        )
        contexts[contexts >= 0] += len(self.ngrams.keys)
        columns = np.hstack([grams, contexts]).astype(np.intc)
        return columns, offsets_of(packed.lengths), packed.lengths

    def n_parameters(self) -> int:
        return super().n_parameters() + self.longer.size

    def sample(
        self, states: np.ndarray, lengths: np.ndarray, random: np.random.RandomState
    ) -> np.ndarray:
        codes = np.zeros((len(states), len(self.sizes)), dtype=np.intp)
        starts, firsts = offsets_of(lengths), offsets_of(self.sizes)
        for t in range(lengths.max()):
            rows = starts[lengths > t] + t
            for stream, size in enumerate(self.sizes):
                odds = self._next(codes[:, stream], rows, t, stream, states[rows])
                totals = odds.cumsum(axis=1)
                drawn = random.random_sample((len(rows), 1)) * totals[:, -1:]
                symbols = (totals <= drawn).sum(axis=1).clip(max=size - 1)
                codes[rows, stream] = firsts[stream] + symbols
        return codes

    def _next(
        self,
        codes: np.ndarray,
        rows: np.ndarray,
        t: int,
        stream: int,
        states: np.ndarray,
    ) -> np.ndarray:
        """Return the probability of each symbol of one stream, at these rows."""
        ngrams, first = self.ngrams, int(self.sizes[:stream].sum())
        symbols = first + np.arange(self.sizes[stream])
        odds = self.probabilities[states[:, None], symbols]
        contexts, alive = np.full(len(rows), stream), np.arange(len(rows))
        for lag in range(1, min(ngrams.order, t + 1) + 1):
            earlier = codes[rows[alive] - lag] if lag <= t else ngrams.base - 1
            keys = contexts * ngrams.base + earlier
            contexts, found = search(ngrams.context_keys, keys)
            contexts, alive = contexts[found], alive[found]
            odds[alive] *= self.backoffs[states[alive], contexts, None]
            keys = contexts[:, None] * ngrams.base + symbols
            grams, found = search(ngrams.keys, keys)
            row, column = np.nonzero(found)
            longer = grams[found] - ngrams.n_symbols
            odds[alive[row], column] = self.longer[states[alive[row]], longer]
        return odds


def without_evidence(states: DiscreteStates, ngrams: NGrams) -> ContextStates:
    """Return states that know the n-grams, and still score as `states` do."""
    symbols = ngrams.keys[ngrams.n_symbols :] % ngrams.base
    return ContextStates(
        states.probabilities,
        states.sizes,
        states.alpha,
        ngrams,
        longer=states.probabilities[:, symbols],
        backoffs=np.ones((len(states.probabilities), len(ngrams.context_keys))),
        counts=np.zeros((len(states.probabilities), len(ngrams.keys)), np.float32),
    )
