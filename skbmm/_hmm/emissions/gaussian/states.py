"""The parameters of Gaussian states, for standardised features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...immutable import Immutable
from ...kernels import vectorised
from ...packed import Packed
from .regression import (
    Prior,
    fit_diagonal,
    fit_full,
    floored,
    moment_index,
    residual_map,
)
from .sampling import draw_frames
from .scaler import Scaler
from .sharing import Sharing

# Keeps every component of a mixture possible, in frames.
_PSEUDO_COUNT = 1e-3
# A component that saw less than this share of its state keeps its parameters.
_UNSEEN = 1e-9
# In decisions, no standardised value has a log-density below this: that of a value six
# deviations out. It is the same in every state, so an outlier to all favours none.
LEAST_LOG_DENSITY = -19.0
_LOG_ROOT_PI = np.log(np.pi) / 2
_NO_LIMIT = 1e18  # its square is still finite in single precision
_NO_SHARING = Sharing()


@dataclass(frozen=True, eq=False)
class GaussianStates(Immutable):
    """S states of M components for each of V context classes, with K links a feature.

    A weight of zero marks an unused component, and a parent of -1 an unused link.
    """

    scaler: Scaler
    prior: Prior
    weights: np.ndarray  # (S, M, V), summing to 1 over M
    intercepts: np.ndarray  # (S, M, V, d)
    link_weights: np.ndarray  # (S, M, V, d, K)
    covariances: np.ndarray  # (S, M, V, d), or (S, M, V, d, d)
    parents: np.ndarray  # (S, d, K)
    lags: np.ndarray  # (S, d, K)
    # With V > 1, one state of V diagonal components. Their posterior, given the
    # previous frame, is the probability of each context class.
    gate: "GaussianStates | None" = None
    # (2, S, M, V, d): each feature's mean and variance where a value that it links to
    # is missing. By default, those of all frames.
    unlinked: np.ndarray | None = None
    least_log_density: float = LEAST_LOG_DENSITY
    sharing: Sharing = _NO_SHARING

    @property
    def is_full(self) -> bool:
        return self.covariances.ndim == 5

    @property
    def variances(self) -> np.ndarray:
        if self.is_full:
            return np.diagonal(self.covariances, 0, -2, -1)
        return self.covariances

    @property
    def precisions(self) -> np.ndarray:
        """The diagonals of the inverse covariances."""
        if self.is_full:
            return np.diagonal(np.linalg.inv(self.covariances), 0, -2, -1)
        return 1 / self.covariances

    @cached_property
    def log_jacobian(self) -> float:
        return -float(np.log(self.scaler.scale).sum())

    @cached_property
    def lag_range(self) -> tuple[int, int]:
        before = -self.lags.min(initial=0)
        before += vectorised.LONGEST_BRIDGE if before else self.gate is not None
        return int(before), int(self.lags.max(initial=0))

    def arrays(self, packed: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return packed.floats()

    def count_wild(self, packed: Packed) -> np.ndarray:
        return self.scaler.count_gaps(packed)[0]

    def log_jacobians(self, packed: Packed) -> np.ndarray:
        if not any(np.isnan(chunk.frames().min()) for _, chunk in packed.chunks()):
            return packed.lengths * self.log_jacobian
        missing = self.scaler.count_gaps(packed)[1]
        spared = np.vecdot(missing, np.log(self.scaler.scale))
        return packed.lengths * self.log_jacobian + spared

    def broadest(self) -> "GaussianStates":
        return standard_states(self.scaler, self.prior.floor, 1, full=False)

    @cached_property
    def compiled(self) -> Any:
        squares = self._squares()
        if self.gate is not None:
            squares = tuple(map(_stack, squares, self.gate._squares()))
        coefficients, safeguards, constants = squares
        return vectorised.Gaussians(
            self.scaler.center,
            self.scaler.factor,
            self.scaler.low,
            self.scaler.high,
            self.parents,
            self.lags,
            coefficients,
            safeguards,
            constants,
            self.weights.shape[2],
            self.is_full,
        )

    def _squares(self) -> tuple[np.ndarray, ...]:
        """Write each log-density as a constant minus squares, as the kernel wants.

        For one feature, log N(x; m, v) = log(r / sqrt(pi)) - (r (x - m))**2 with the
        root r = 1 / sqrt(2 v). A full covariance has a triangle of roots.
        """
        n_states, d, _ = self.parents.shape
        coefficients = _residual_terms(self.intercepts, self.link_weights)
        if self.is_full:
            whitening = np.linalg.inv(np.linalg.cholesky(2 * self.covariances))
            roots = np.diagonal(whitening, 0, -2, -1)
            mixed = whitening[..., None] * coefficients[..., None, :, :]
            terms = mixed[..., 1:].reshape(*roots.shape, -1)
            coefficients = np.concatenate([mixed[..., :1].sum(axis=-2), terms], axis=-1)
        else:
            roots = np.sqrt(0.5 / self.covariances)
            coefficients *= roots[..., None]
        peaks = np.log(roots) - _LOG_ROOT_PI
        with np.errstate(divide="ignore"):
            constants = np.log(self.weights) + peaks.sum(axis=-1)
        return (
            coefficients.reshape(n_states, -1, *coefficients.shape[-2:]),
            self._safeguards(peaks).reshape(n_states, -1, d, 6),
            constants.reshape(n_states, -1),
        )

    def _safeguards(self, peaks: np.ndarray) -> np.ndarray:
        """Return the kernel's `Safeguards`, for features of these top log-densities."""
        means, variances = (0.0, 1.0) if self.unlinked is None else self.unlinked
        roots = 1 / np.sqrt(2 * variances)
        plain_peaks = np.log(roots) - _LOG_ROOT_PI
        guards = np.empty((*peaks.shape, 6), dtype=np.float32)
        for k, top in enumerate([peaks, plain_peaks]):
            room = np.maximum(top - self.least_log_density, 0)
            guards[..., k] = np.minimum(np.sqrt(room), _NO_LIMIT)
        guards[..., 2], guards[..., 3] = roots, -roots * means
        guards[..., 4], guards[..., 5] = peaks - plain_peaks, peaks
        return guards

    def with_links(
        self, parents: np.ndarray, lags: np.ndarray, ridge: float
    ) -> "GaussianStates":
        """Add links, of shape (S, d, K), whose weights of zero change no score."""
        return replace(
            self,
            prior=replace(self.prior, ridge=ridge),
            link_weights=np.zeros((*self.intercepts.shape, parents.shape[-1])),
            parents=parents,
            lags=lags,
            unlinked=np.array([self.intercepts, self.variances]),
        )

    def moments(self, statistics: np.ndarray, chosen: Any = ...) -> np.ndarray:
        """Unpack the kernel's statistics into matrices (S, M, V, groups, n, n).

        Each group's are over the frames in which it has no missing value. `chosen`
        indexes the first three axes.
        """
        _, d, n_links = self.parents.shape
        n_groups = 1 if self.is_full else d
        statistics = statistics.reshape(*self.weights.shape, -1)[chosen]
        moments = statistics.take(moment_index(d * (n_links + 1), n_groups), axis=-1)
        # The groups stay adjacent in memory, which gives NumPy long inner loops.
        moments = moments.swapaxes(-1, -3)
        if (lost := statistics[..., -n_groups:]).any():
            moments[..., 0, 0] -= lost
            is_rounding = abs(moments[..., 0, 0]) < _UNSEEN * abs(lost)
            moments[is_rounding] = 0.0
        return moments

    def counts(self, statistics: np.ndarray) -> np.ndarray:
        """Return the frames of each component, of shape (S, M, V)."""
        return statistics[..., 0].reshape(self.weights.shape)

    @property
    def residual_rows(self) -> np.ndarray:
        """What takes the values behind `moments` to each feature's residual."""
        if not self.is_full:
            return _residual_terms(self.intercepts, self.link_weights)
        constants = -self.intercepts[..., None]
        return np.concatenate([constants, residual_map(self.link_weights)], -1)

    def residuals(self, statistics: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return each feature's number of frames, and three sums over them.

        They are of its residuals, of its deviations from the unlinked means, and of the
        residuals' squares, which are shaped like `covariances`.
        """
        moments, rows = self.moments(statistics), self.residual_rows
        if self.is_full:
            moments = moments[..., 0, :, :]
            products, counts = rows @ moments, moments[..., 0, :1]
            squares = products @ rows.mT
            totals = moments[..., 0, 1 : 1 + rows.shape[-2]]
        else:
            products = np.einsum("...ij,...j->...i", moments, rows)
            squares = np.vecdot(products, rows)
            counts, totals = moments[..., 0, 0], moments[..., 0, 1]
        means = 0.0 if self.unlinked is None else self.unlinked[0]
        return counts, products[..., 0], totals - counts * means, squares

    def take(self, states: np.ndarray) -> "GaussianStates":
        return replace(
            self,
            prior=replace(self.prior, variances=self.prior.variances[states]),
            unlinked=None if self.unlinked is None else self.unlinked[:, states],
            sharing=self.sharing.take(states),
            weights=self.weights[states],
            intercepts=self.intercepts[states],
            link_weights=self.link_weights[states],
            covariances=self.covariances[states],
            parents=self.parents[states],
            lags=self.lags[states],
        )

    def updated(
        self, statistics: np.ndarray, *, move_means: bool = True
    ) -> "GaussianStates":
        """Return the states that maximise the penalised likelihood."""
        prior, used = self.prior, self.weights > 0
        moments, counts = self.moments(statistics, used), self.counts(statistics)
        seen = on_grid(moments[..., 0, 0], used)
        frames = np.maximum(seen, 1e-100)
        if move_means:
            estimates = (
                fit_full(moments, prior, self.covariances[used])
                if self.is_full
                else fit_diagonal(moments, prior)
            )
            intercepts, link_weights, squares = (on_grid(a, used) for a in estimates)
        else:
            intercepts, link_weights = self.intercepts, self.link_weights
            squares = self.residuals(statistics)[-1]

        shares = self.sharing.prior_shares(used)[..., None]
        added = shares * prior.squares
        if self.is_full:
            added = added[..., None] * np.eye(added.shape[-1])
        covariances = self.covariances_of(
            squares + added, frames + shares * prior.strength
        )

        least = _UNSEEN * counts.sum(axis=(1, 2), keepdims=True)
        unseen = seen <= least[..., None]
        unseen = unseen[..., 0] if self.is_full else unseen
        if move_means:
            intercepts[unseen] = self.intercepts[unseen]
            link_weights[unseen] = self.link_weights[unseen]
        if self.sharing.ties is None:
            kept = unseen.all(axis=-1) if self.sharing.spherical else unseen
            covariances[kept] = self.covariances[kept]
        weights = np.where(used, counts + _PSEUDO_COUNT, 0.0)
        return replace(
            self,
            weights=weights / weights.sum(axis=1, keepdims=True),
            intercepts=intercepts,
            link_weights=link_weights,
            covariances=covariances,
        )

    def covariances_of(self, squares: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """Divide sums of squares by their frames, under the sharing and the floor."""
        sharing = self.sharing
        if self.is_full:
            return floored(
                sharing.tied(squares) / sharing.tied(frames)[..., None], self.prior
            )
        return sharing.variances(squares, frames, self.prior.floor, self.scaler)

    def log_prior(self) -> float:
        prior, used = self.prior, self.weights > 0
        penalty = _PSEUDO_COUNT * np.log(self.weights[used]).sum()
        if not (prior.strength or prior.ridge):
            return float(penalty)
        if self.is_full:
            log_determinants = np.linalg.slogdet(self.covariances)[1]
        else:
            log_determinants = np.log(self.covariances).sum(axis=-1)
        shares, links = self.sharing.prior_shares(used), self.link_weights
        squares = shares[..., None] * prior.squares
        squares = squares + prior.ridge * np.vecdot(links, links)
        costs = np.vecdot(squares, self.precisions)
        costs += shares * prior.strength * log_determinants
        penalty -= costs[used].sum() / 2
        return float(penalty)

    def n_parameters(self) -> int:
        (n_states, d, _), used = self.parents.shape, self.weights > 0
        per_component = 1 + d + (self.parents >= 0).sum(axis=(1, 2))
        count = (used.sum(axis=(1, 2)) * per_component).sum()
        count += self.sharing.n_parameters(used, d, self.is_full)
        count -= n_states * self.weights.shape[2]
        return int(count) + (self.gate.n_parameters() if self.gate else 0)

    def sample(
        self, states: np.ndarray, lengths: np.ndarray, random: np.random.RandomState
    ) -> np.ndarray:
        return draw_frames(self, states, lengths, random)


def standard_states(
    scaler: Scaler, floor: np.ndarray, n_states: int, *, full: bool
) -> GaussianStates:
    """Return states of one Gaussian, with the mean and variances of all frames."""
    d = len(scaler.center)
    unit = np.eye(d) if full else np.ones(d)
    return GaussianStates(
        scaler,
        Prior(floor, np.ones((n_states, d)), strength=0.0, ridge=0.0),
        weights=np.ones((n_states, 1, 1)),
        intercepts=np.zeros((n_states, 1, 1, d)),
        link_weights=np.zeros((n_states, 1, 1, d, 0)),
        covariances=np.broadcast_to(unit, (n_states, 1, 1, *unit.shape)),
        parents=np.zeros((n_states, d, 0), dtype=np.intc),
        lags=np.zeros((n_states, d, 0), dtype=np.intc),
    )


def on_grid(values: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Spread a row for each used component over all of them, with zeros elsewhere."""
    grid = np.zeros(used.shape + values.shape[1:])
    grid[used] = values
    return grid


def _residual_terms(intercepts: np.ndarray, link_weights: np.ndarray) -> np.ndarray:
    """Return the weights of 1, of a feature and of its links, in its residual."""
    terms = np.ones((*intercepts.shape, 2 + link_weights.shape[-1]))
    terms[..., 0], terms[..., 2:] = -intercepts, -link_weights
    return terms


def _stack(states: np.ndarray, gate: np.ndarray) -> np.ndarray:
    """Append the gate to an array over states, padding it to their shape."""
    padding = [
        (0, a - b) for a, b in zip(states.shape[1:], gate.shape[1:], strict=True)
    ]
    return np.concatenate([states, np.pad(gate, [(0, 0), *padding])])
