"""Estimate Gaussians whose means are linear in their links.

Moments are matrices over ``(1, x, z)``, on the last two axes. With diagonal
covariances there is one per feature, over that feature and its own links. With
full covariances there is a single one, over all features and all their links.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...immutable import Immutable
from ...kernels import matrices

# Keeps collinear and absent links solvable. It is a share of the frames.
_JITTER = 1e-9
# Of a covariance's least eigenvalue to its greatest, so that it can be factorised.
_LEAST_RATIO = 1e-12


@dataclass(frozen=True, eq=False)
class Prior(Immutable):
    """What keeps estimates sane on little data, for standardised features."""

    floor: np.ndarray  # (d,) or one number, each feature's least variance
    variances: np.ndarray  # (S, d), what variances shrink toward
    strength: float  # in frames
    ridge: float  # in frames; pulls link weights toward zero

    @property
    def squares(self) -> np.ndarray:
        """The squared residuals that it adds, for arrays of shape (S, M, V, d)."""
        return self.strength * self.variances[:, None, None]


@lru_cache(maxsize=8)
def moment_index(n_values: int, step: int) -> np.ndarray:
    """Return where each moment lies among the kernel's statistics, groups last."""
    n = n_values // step
    group, a, b = np.ogrid[:step, :n, :n]
    diagonal_starts = 1 + np.cumsum([n_values, *range(n_values, step, -step)])
    index = np.zeros((step, n + 1, n + 1), dtype=np.intp)
    index[:, 1:, 1:] = diagonal_starts[abs(a - b)] + np.minimum(a, b) * step + group
    index[:, 0, 1:] = index[:, 1:, 0] = (1 + a * step + group)[..., 0]
    return np.moveaxis(index, 0, -1).copy()


def _centred(
    moments: np.ndarray, n_targets: int, ridge: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return counts, means, and scatter about the means with the ridge added."""
    counts = np.maximum(moments[..., 0, :1], 1e-100)
    means = moments[..., 0, 1:] / counts
    scatter = moments[..., 1:, 1:] - means[..., None] * moments[..., None, 0, 1:]
    links = np.einsum("...ii->...i", scatter)[..., n_targets:]  # a view
    links += ridge + _JITTER * counts + 1e-30
    return counts[..., 0], means, scatter


def fit_diagonal(
    moments: np.ndarray, prior: Prior
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return intercepts (..., d), link weights (..., d, K) and squared residuals."""
    _, means, scatter = _centred(moments, 1, prior.ridge)
    intercepts, squares = means[..., 0], scatter[..., 0, 0]
    weights = shared = scatter[..., 1:, 0]
    if shared.size:
        weights = matrices.solve(scatter[..., 1:, 1:], shared)
        squares = squares - np.vecdot(weights, shared)
        intercepts = intercepts - np.vecdot(weights, means[..., 1:])
    return intercepts, weights, squares


def fit_full(
    moments: np.ndarray, prior: Prior, covariances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `fit_diagonal`, with the residuals' products (..., d, d).

    Correlated residuals couple the features' regressions, so the links are fitted
    by generalised least squares under the present `covariances`.
    """
    d = covariances.shape[-1]
    counts, means, scatter = _centred(moments[..., 0, :, :], d, prior.ridge)
    owners = np.arange(scatter.shape[-1] - d) % d  # the feature of each link
    weights = np.zeros((*counts.shape, len(owners)))
    if len(owners):
        precisions = np.linalg.inv(covariances)[..., owners, :]
        system = precisions[..., owners] * scatter[..., d:, d:]
        target = np.vecdot(precisions, scatter[..., d:, :d])
        weights = np.linalg.solve(system, target[..., None])[..., 0]
    weights = weights.reshape(*counts.shape, -1, d).mT
    to_residuals = residual_map(weights)
    squares = to_residuals @ scatter @ to_residuals.mT
    return (to_residuals @ means[..., None])[..., 0], weights, squares


def residual_map(weights: np.ndarray) -> np.ndarray:
    """Return the matrix from ``(x, z)`` to ``x - B z``, for weights (..., d, K)."""
    *leading, d, _ = weights.shape
    blocks = np.concatenate([np.ones((*leading, d, 1)), -weights], axis=-1)
    return (blocks[..., None] * np.eye(d)[:, None]).reshape(*leading, d, -1)


def floored(covariances: np.ndarray, prior: Prior) -> np.ndarray:
    """Raise the covariances, in every direction, to the diagonal matrix of floors."""
    roots = np.sqrt(prior.floor * np.ones(covariances.shape[-1]))
    relative = covariances / np.outer(roots, roots)
    try:
        np.linalg.cholesky(relative - np.eye(len(roots)))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(relative)
        values = np.maximum(values, np.maximum(1.0, _LEAST_RATIO * values[..., -1:]))
        relative = (vectors * values[..., None, :]) @ vectors.mT
        covariances = relative * np.outer(roots, roots)
    return (covariances + covariances.mT) / 2
