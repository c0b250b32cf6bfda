"""Coordinates for the Gaussian states around a likelihood estimate.

They are scaled by the Fisher information, so that half a point's squared length is
about the log-likelihood that it costs each Gaussian over a fixed number of frames.
Every point is a valid model.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ...kernels import matrices
from .states import GaussianStates, on_grid


class FisherCoordinates:
    """Moves mixture weights, intercepts and link weights. Covariances stay.

    `statistics` are those of the training data under `origin`, and each Gaussian
    resists being moved as if it had seen its state's `stiffness` frames.
    """

    def __init__(
        self, origin: GaussianStates, statistics: np.ndarray, stiffness: np.ndarray
    ) -> None:
        self.origin, self._used = origin, origin.weights > 0
        owners, (d, n_links) = np.nonzero(self._used)[0], origin.parents.shape[1:]
        self._shape = len(owners), d, 1 + n_links
        self.size = len(owners) * (1 + d * (1 + n_links))
        self._unit = 1 / np.sqrt(stiffness[owners])

        # Where each feature's regressors, 1 and its links, lie among the moments.
        moments = origin.moments(statistics, self._used)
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
        self._basis = matrices.inverse_roots(metric).mT
        units = self._unit[:, None] / np.sqrt(origin.precisions[self._used])
        self._basis *= units[..., None, None]
        self._basis[..., 1:, :] *= (origin.parents >= 0)[owners, :, :, None]

    def states_at(self, point: np.ndarray) -> GaussianStates:
        origin, used = self.origin, self._used
        steps, rows = np.split(point, [len(self._unit)])
        shifts = np.einsum("...ij,...j->...i", self._basis, rows.reshape(self._shape))
        shifts = on_grid(shifts, used)
        with np.errstate(divide="ignore"):
            logits = np.log(origin.weights) + on_grid(steps * self._unit, used)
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
        used, covariances = self._used, states.covariances[self._used]
        if states.is_full:
            moments = states.moments(statistics, used)[:, 0]
            pulls = np.linalg.solve(covariances, states.residual_rows[used] @ moments)
            slopes = pulls[:, np.arange(len(self._rows))[:, None], self._rows]
        else:
            sums = statistics[used.reshape(len(used), -1), 1:]
            sums = sums.reshape(len(sums), self._shape[-1], -1)
            # The kernel's residuals are in units of sqrt(2 * variance).
            slopes = sums.mT * np.sqrt(2 / covariances)[..., None]
        counts = states.counts(statistics)
        logits = counts - states.weights * counts.sum(axis=1, keepdims=True)
        rows = np.einsum("...ij,...i->...j", self._basis, slopes)
        return np.concatenate([logits[used] * self._unit, rows.ravel()])
