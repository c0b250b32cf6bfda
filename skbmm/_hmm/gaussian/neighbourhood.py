"""Coordinates for the Gaussian states around a likelihood estimate.

They are scaled by the Fisher information, so that half a point's squared length is
about the log-likelihood that it gives up. Every point is a valid model.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from .regression import residual_map
from .states import GaussianStates


class Neighbourhood:
    """Moves intercepts, link weights, deviations and mixture weights.

    Correlations within a full covariance stay as they are. Each component resists
    as if it had seen `stiffness` frames, shaped (S, M, V).
    """

    def __init__(
        self, origin: GaussianStates, statistics: np.ndarray, stiffness: np.ndarray
    ) -> None:
        self.origin = origin
        d, n_links = origin.parents.shape[1:]
        self._shape = *origin.intercepts.shape, n_links + 2
        self.size = int(np.prod(self._shape)) + origin.weights.size
        self._unit = (origin.weights > 0) / np.sqrt(stiffness)

        # Where each feature's regressors, 1 and its links, lie among its moments.
        moments = origin.moments(statistics)
        if origin.is_full:
            self._regressors = 1 + np.arange(d)[:, None] + d * np.arange(n_links + 1)
            self._regressors[:, 0] = 0
            rows = self._regressors
            moments = moments[..., 0, rows[:, :, None], rows[:, None, :]]
            precisions = np.diagonal(np.linalg.inv(origin.covariances), 0, -2, -1)
        else:
            rows = np.delete(np.arange(n_links + 2), 1)
            moments = moments[..., rows[:, None], rows]
            precisions = 1 / origin.covariances
        counts = moments[..., :1, :1] + 1e-9
        ridge = np.diag([0.0] + [1.0] * n_links) * (origin.prior.ridge + 1e-3 * counts)
        metric = (moments + ridge + 1e-9 * np.eye(n_links + 1)) / counts
        self._basis = np.linalg.inv(np.linalg.cholesky(metric)).mT
        self._basis *= (self._unit[..., None] / np.sqrt(precisions))[..., None, None]

    def states_at(self, point: np.ndarray) -> GaussianStates:
        origin = self.origin
        logits, rows = np.split(point, [origin.weights.size])
        rows = rows.reshape(self._shape)
        shifts = np.einsum("...ij,...j->...i", self._basis, rows[..., 1:])
        # The floor holds here too, and the cap only keeps a wild trial finite.
        log_growth = np.minimum(rows[..., 0] * self._unit[..., None] * K["var"], 20.0)
        growth = np.exp(np.maximum(log_growth, -2.0))
        if origin.is_full:
            growth = np.sqrt(growth[..., None] * growth[..., None, :])
        with np.errstate(divide="ignore"):
            logits = np.log(origin.weights) + logits.reshape(self._unit.shape) * self._unit
        return replace(
            origin,
            weights=softmax(logits, axis=1),
            intercepts=origin.intercepts + shifts[..., 0],
            link_weights=origin.link_weights + shifts[..., 1:],
            covariances=origin.covariances * growth,
        )

    def gradient(self, states: GaussianStates, statistics: np.ndarray) -> np.ndarray:
        """Return the gradient of the weighted log-likelihood behind `statistics`."""
        moments = states.moments(statistics)
        counts = moments[..., 0, 0, 0]
        intercepts = -states.intercepts[..., None]
        if states.is_full:
            to_residuals = np.concatenate([intercepts, residual_map(states.link_weights)], -1)
            pulls = np.linalg.solve(states.covariances, to_residuals @ moments[..., 0, :, :])
            slopes = pulls[..., np.arange(len(self._regressors))[:, None], self._regressors]
        else:
            to_residuals = np.concatenate(
                [intercepts, np.ones_like(intercepts), -states.link_weights], axis=-1
            )
            pulls = np.einsum("...ij,...j->...i", moments, to_residuals)
            pulls /= states.covariances[..., None]
            slopes = np.delete(pulls, 1, axis=-1)
        rows = np.empty(self._shape)
        rows[..., 0] = (np.vecdot(pulls, to_residuals) - counts[..., None]) / 2
        rows[..., 0] *= self._unit[..., None] * K["var"]
        rows[..., 1:] = np.einsum("...ij,...i->...j", self._basis, slopes)
        logits = counts - states.weights * counts.sum(axis=1, keepdims=True)
        return np.concatenate([(logits * self._unit).ravel(), rows.ravel()])


K = dict(var=1.41)
