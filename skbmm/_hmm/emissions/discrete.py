"""States that emit symbols."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import xlogy

from ..immutable import Immutable
from ..kernels import vectorised
from ..packed import Packed, offsets_of


@dataclass(frozen=True, eq=False)
class DiscreteStates(Immutable):
    """A table of probabilities per state and stream.

    The streams' alphabets lie side by side, and a frame holds one column index per
    stream. The index after the last column is an unknown symbol, and the one after
    that a missing one. Both are left out.
    """

    probabilities: np.ndarray  # (states, symbols)
    sizes: np.ndarray  # of each stream's alphabet
    alpha: np.ndarray  # added to the counts: one number, or one for each

    log_jacobian = 0.0

    @property
    def lag_range(self) -> tuple[int, int]:
        return 0, 0

    @cached_property
    def compiled(self) -> Any:
        with np.errstate(divide="ignore"):
            return vectorised.Symbols(np.log(self.probabilities), len(self.sizes))

    def arrays(self, packed: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return packed.arrays(np.intc)

    def count_wild(self, packed: Packed) -> np.ndarray:
        unknown = packed.frames() == self.probabilities.shape[1]
        return np.add.reduceat(unknown, offsets_of(packed.lengths), dtype=np.int64)

    def log_jacobians(self, packed: Packed) -> np.ndarray:
        return np.zeros(len(packed))

    def broadest(self) -> "DiscreteStates":
        return even_states(self.sizes, 1, 0.0)

    def take(self, states: np.ndarray) -> "DiscreteStates":
        alpha = self.alpha[states] if self.alpha.ndim else self.alpha
        return DiscreteStates(self.probabilities[states], self.sizes, alpha)

    def updated(self, statistics: np.ndarray) -> "DiscreteStates":
        counts = statistics[:, 0] + self.alpha
        totals = np.add.reduceat(counts, offsets_of(self.sizes), axis=1)
        return replace(self, probabilities=counts / np.repeat(totals, self.sizes, 1))

    def log_prior(self) -> float:
        return float(xlogy(self.alpha, self.probabilities).sum())

    def n_parameters(self) -> int:
        return len(self.probabilities) * int((self.sizes - 1).sum())

    def streams(self, states: np.ndarray) -> list[np.ndarray]:
        """Return these states' table for each stream."""
        return np.split(self.probabilities[states], np.cumsum(self.sizes)[:-1], axis=1)

    def sample(
        self, states: np.ndarray, lengths: np.ndarray, random: np.random.RandomState
    ) -> np.ndarray:
        codes = np.empty((len(states), len(self.sizes)), dtype=np.intp)
        order = np.argsort(states, kind="stable")
        used, firsts = np.unique(states[order], return_index=True)
        places = np.split(order, firsts[1:])
        tables = zip(self.streams(used), offsets_of(self.sizes), strict=True)
        for stream, (table, offset) in enumerate(tables):
            for row, at in zip(table.cumsum(axis=1), places, strict=True):
                draws = random.random_sample(len(at)) * row[-1]
                codes[at, stream] = offset + row.searchsorted(draws, side="right")
        return codes


def even_states(sizes: np.ndarray, n_states: int, alpha: float) -> DiscreteStates:
    """Return states in which all the symbols of a stream are equally likely."""
    table = np.tile(np.repeat(1 / sizes, sizes), (n_states, 1))
    return DiscreteStates(table, sizes, np.array(alpha))
