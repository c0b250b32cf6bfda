"""Coordinates for the Gaussian states around a likelihood estimate.

They are scaled by the Fisher information, so that half a point's squared length is
about the log-likelihood that it costs each Gaussian over a fixed number of frames.
Every point is a valid model.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from .states import GaussianStates


class FisherCoordinates:
    """Moves mixture weights, intercepts and link weights. Covariances stay.

    `statistics` are those of the training data under `origin`, and each Gaussian
    resists being moved as if it had seen its state's `stiffness` frames.
    """

    def __init__(
        self, origin: GaussianStates, statistics: np.ndarray, stiffness: np.ndarray
    ) -> None:
        self.origin = origin
        d, n_links = origin.parents.shape[1:]
        self._shape = *origin.intercepts.shape, 1 + n_links
        self.size = origin.weights.size + int(np.prod(self._shape))
        self._unit = (origin.weights > 0) / np.sqrt(stiffness)[:, None, None]

        # Where each feature's regressors, 1 and its links, lie among the moments.
        moments = origin.moments(statistics)
        if origin.is_full:
            rows = 1 + np.arange(d)[:, None] + d * np.arange(1 + n_links)
            rows[:, 0] = 0
            moments = moments[..., 0, rows[:, :, None], rows[:, None, :]]
        else:
            rows = np.delete(np.arange(2 + n_links), 1)
            moments = moments[..., rows[:, None], rows]
        self._rows = rows
        counts = moments[..., :1, :1] + 1e-9
        ridge = np.diag([0.0] + [1.0] * n_links) * (origin.prior.ridge + 1e-3 * counts)
        metric = (moments + ridge + 1e-9 * np.eye(1 + n_links)) / counts
        self._basis = np.linalg.inv(np.linalg.cholesky(metric)).mT
        self._basis *= (self._unit[..., None] / np.sqrt(origin.precisions))[
            ..., None, None
        ]
        self._basis[..., 1:, :] *= (origin.parents >= 0)[:, None, None, :, :, None]

    def states_at(self, point: np.ndarray) -> GaussianStates:
        origin = self.origin
        logits, rows = np.split(point, [origin.weights.size])
        shifts = np.einsum("...ij,...j->...i", self._basis, rows.reshape(self._shape))
        with np.errstate(divide="ignore"):
            logits = (
                np.log(origin.weights) + logits.reshape(self._unit.shape) * self._unit
            )
        return replace(
            origin,
            weights=softmax(logits, axis=1),
            intercepts=origin.intercepts + shifts[..., 0],
            link_weights=origin.link_weights + shifts[..., 1:],
        )

    def gradient(self, states: GaussianStates, statistics: np.ndarray) -> np.ndarray:
        """Return the gradient of the weighted log-likelihood behind `statistics`.

        Those of diagonal covariances are the kernel's slopes.
        """
        if states.is_full:
            moments = states.moments(statistics)[..., 0, :, :]
            pulls = np.linalg.solve(states.covariances, states.residual_rows @ moments)
            slopes = pulls[..., np.arange(len(self._rows))[:, None], self._rows]
        else:
            sums = statistics[..., 1:].reshape(*states.weights.shape, self._shape[-1], -1)
            # The kernel's residuals are in units of sqrt(2 * variance).
            slopes = sums.mT * np.sqrt(2 / states.covariances)[..., None]
        counts = states.counts(statistics)
        logits = counts - states.weights * counts.sum(axis=1, keepdims=True)
        rows = np.einsum("...ij,...i->...j", self._basis, slopes)
        return np.concatenate([(logits * self._unit).ravel(), rows.ravel()])
