"""Covariances that share their parameters: across features, or across states."""

from dataclasses import dataclass

import numpy as np

from ...immutable import Immutable
from .scaler import Scaler


@dataclass(frozen=True, eq=False)
class Sharing(Immutable):
    """By default, every Gaussian and every feature has its own."""

    # Whether a Gaussian has one variance, in the units of X, for all features.
    spherical: bool = False
    # (S,). All Gaussians of the states with one number have one full matrix.
    ties: np.ndarray | None = None

    def take(self, states: np.ndarray) -> "Sharing":
        return self if self.ties is None else Sharing(ties=self.ties[states])

    def prior_shares(self, used: np.ndarray) -> np.ndarray:
        """Return each Gaussian's share of a prior, which counts once for a matrix."""
        if self.ties is None:
            return np.ones(used.shape)
        sizes = np.bincount(self.ties, used.sum(axis=(1, 2)))
        return used / sizes[self.ties, None, None]

    def tied(self, values: np.ndarray) -> np.ndarray:
        """Sum an array of shape (S, M, V, ...) over the Gaussians that are tied."""
        if self.ties is None:
            return values
        totals = np.zeros((self.ties.max() + 1, *values.shape[3:]))
        np.add.at(totals, self.ties, values.sum(axis=(1, 2)))
        return np.broadcast_to(totals[self.ties, None, None], values.shape)

    def variances(
        self, squares: np.ndarray, counts: np.ndarray, floor: np.ndarray, scaler: Scaler
    ) -> np.ndarray:
        """Return standardised variances, from squared residuals and their numbers."""
        own, varies = np.maximum(squares / counts, floor), scaler.factor > 0
        if not (self.spherical and varies.any()):
            return own
        units = np.where(varies, scaler.scale / scaler.scale[varies].max(), 0.0) ** 2
        common = np.vecdot(squares, units) / np.vecdot(counts, varies)
        common = np.maximum(common, (floor * units).max())[..., None]
        return np.divide(common, units.clip(1e-30), out=own, where=varies)

    def n_parameters(self, used: np.ndarray, d: int, full: bool) -> int:
        n_matrices = used.sum() if self.ties is None else len(np.unique(self.ties))
        n_variances = 1 if self.spherical else d
        return int(n_matrices) * (d * (d + 1) // 2 if full else n_variances)
