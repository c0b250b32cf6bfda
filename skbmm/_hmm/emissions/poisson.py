"""States that emit counts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import xlogy

from ..immutable import Immutable
from ..kernels import vectorised
from ..packed import Packed

_PSEUDO_FRAMES = 1e-3  # at the usual rate, so that no count becomes impossible


@dataclass(frozen=True, eq=False)
class PoissonStates(Immutable):
    """Each feature is an independent count. NaN is left out."""

    rates: np.ndarray  # (states, features)
    usual: np.ndarray  # (features,), the rates of a state that gets no frames

    log_jacobian = 0.0
    lag_range = (0, 0)

    @cached_property
    def compiled(self) -> Any:
        return vectorised.Counts(self.rates)

    def arrays(self, packed: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return packed.arrays(np.float64)

    def count_wild(self, packed: Packed) -> np.ndarray:
        return np.zeros((len(packed), len(self.usual)), dtype=np.int64)

    def log_jacobians(self, packed: Packed) -> np.ndarray:
        return np.zeros(len(packed))

    def broadest(self) -> "PoissonStates":
        return replace(self, rates=self.usual[None])

    def take(self, states: np.ndarray) -> "PoissonStates":
        return replace(self, rates=self.rates[states])

    def updated(self, statistics: np.ndarray) -> "PoissonStates":
        sums, frames = np.split(statistics[:, 0], 2, axis=1)
        rates = (sums + _PSEUDO_FRAMES * self.usual) / (frames + _PSEUDO_FRAMES)
        return replace(self, rates=rates)

    def log_prior(self) -> float:
        logs = xlogy(self.usual, self.rates) - self.rates
        return _PSEUDO_FRAMES * float(logs.sum())

    def n_parameters(self) -> int:
        return self.rates.size

    def sample(
        self, states: np.ndarray, lengths: np.ndarray, random: np.random.RandomState
    ) -> np.ndarray:
        return random.poisson(self.rates[states])
