"""From the features' own units to the standardised ones that states work in."""

from dataclasses import dataclass

import numpy as np

from ...immutable import Immutable
from ...kernels import vectorised
from ...packed import Packed


@dataclass(frozen=True, eq=False)
class Scaler(Immutable):
    """Standardises frames. Each array has shape (d,)."""

    center: np.ndarray
    factor: np.ndarray  # zero for a constant feature, which is thus ignored
    low: np.ndarray  # standardised values outside these are wild
    high: np.ndarray

    @classmethod
    def identity(cls, n_features: int) -> "Scaler":
        """Return a scaler that changes no value, and finds none wild."""
        ones = np.ones(n_features)
        return cls(0 * ones, ones, -np.inf * ones, np.inf * ones)

    @property
    def scale(self) -> np.ndarray:
        return 1 / np.where(self.factor > 0, self.factor, 1.0)

    def standardise(self, values: np.ndarray) -> np.ndarray:
        """Return frames of shape (n, d) as the kernels see them: NaN where wild."""
        with np.errstate(over="ignore"):
            z = (values - self.center) * self.factor
        z[(z < self.low) | (z > self.high)] = np.nan
        return z

    def restore(self, z: np.ndarray) -> np.ndarray:
        """Return standardised frames of shape (..., d) in the units of X."""
        return z * self.scale + self.center

    def count_gaps(self, packed: Packed) -> np.ndarray:
        """Count wild values and missing ones, as (2, sequences, features)."""
        low = np.where(self.factor > 0, self.restore(self.low), -np.inf)
        high = np.where(self.factor > 0, self.restore(self.high), np.inf)
        shape = 2, len(packed), len(low)
        counts = np.empty(shape, np.int32)
        for part, chunk in packed.chunks():
            counts[:, part] = vectorised.count_outside(*chunk.floats(), low, high)
        return counts
