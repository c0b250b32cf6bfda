"""Move Gaussian states toward new frames. Their links stay as they are.

A new state starts as a copy of the old one that fits its frames best, shifted onto
them. A few examples could not give it mixtures, variances and links that compete.
"""

from dataclasses import replace

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.scaler import Scaler
from ..._hmm.emissions.gaussian.sharing import Sharing
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.model import Model
from ..._hmm.scoring import state_scores
from ..._hmm.training import Paths, gather
from ..._hmm.workers import Workers
from ..fitted import FittedModel
from ..survey import survey
from .growing import Grown

_BORROWED_FRAMES = 20.0  # what a copied state's shape counts as


class GaussianLearner:
    """Holds the states to start from, each of which counts as so many `past` frames."""

    def __init__(
        self,
        fitted: FittedModel,
        grown: Grown,
        past: np.ndarray,
        corpus: Corpus,
        workers: Workers,
    ) -> None:
        old = fitted.model.states
        self._is_new = grown.old_states < 0
        scaler = old.scaler
        if self._is_new.any():
            scaler = _widened(scaler, survey(corpus, workers).scaler)
        self._old = replace(old, scaler=scaler)
        self._n_to_copy = fitted.model.graphs.n_states - fitted.model.graphs.silence
        self._past = np.where(self._is_new, _BORROWED_FRAMES, past + 1e-3)
        self.sources = grown.old_states.clip(0)
        self._units = grown.graphs.state_units
        self.states = self._copies()

    def _copies(self) -> GaussianStates:
        copies = self._old.take(self.sources)
        if copies.sharing.ties is None:
            return copies
        return replace(copies, sharing=Sharing(ties=self._units))

    @property
    def scaler(self) -> Scaler:
        return self.states.scaler

    def started(
        self, model: Model, corpus: Corpus, paths: Paths, workers: Workers
    ) -> GaussianStates:
        graphs = model.graphs
        fits = np.zeros((graphs.n_states, self._n_to_copy))
        for (word, chunk), path in zip(corpus.chunks, paths, strict=True):
            scores = state_scores(self._old, chunk.packed, workers).values
            states = graphs.states[graphs.nodes(word)][path]
            np.add.at(fits, states, scores[:, : self._n_to_copy])
        self.sources[self._is_new] = fits[self._is_new].argmax(axis=1)
        copies = self._copies()

        statistics = gather(Model(graphs, copies), corpus, workers, paths=paths).states
        counts, *sums, _ = copies.residuals(statistics)
        share = self._is_new[:, None] / np.maximum(counts.sum(axis=(1, 2)), 1e-300)
        shifts = [(s.sum(axis=(1, 2)) * share)[:, None, None] for s in sums]
        self.states = _shifted(copies, *shifts)
        return self.states

    def updated(self, statistics: np.ndarray) -> GaussianStates:
        origin, n_frames = self.states, self.states.counts(statistics)
        counts, sums, unlinked_sums, squares = origin.residuals(statistics)
        past = self._past[:, None, None] * origin.weights / origin.weights.shape[2]
        weights = np.where(origin.weights > 0, past + n_frames, 0.0)
        totals = past[..., None] + counts + 1e-300
        shifts = sums / totals

        # The old frames spread around the old mean, which the shift leaves behind.
        firmness = past[..., None] + origin.prior.strength + 1e-3
        firmness = firmness * np.ones_like(counts)
        if origin.is_full:
            squares = squares - sums[..., None] * shifts[..., None, :]
            squares += firmness[..., None] * origin.covariances
        else:
            squares = squares - sums * shifts + firmness * origin.covariances
        return replace(
            _shifted(origin, shifts, unlinked_sums / totals),
            weights=weights / weights.sum(axis=1, keepdims=True),
            covariances=origin.covariances_of(squares, firmness + counts),
        )

    def finished(self, model: Model, corpus: Corpus, workers: Workers) -> Model:
        return model


def _shifted(
    states: GaussianStates, shifts: np.ndarray, unlinked_shifts: np.ndarray
) -> GaussianStates:
    unlinked = states.unlinked
    if unlinked is not None:
        unlinked = np.array([unlinked[0] + unlinked_shifts, unlinked[1]])
    return replace(states, intercepts=states.intercepts + shifts, unlinked=unlinked)


def _widened(old: Scaler, new: Scaler) -> Scaler:
    """Make room for a new word, whose values would otherwise be wild or ignored."""
    away = abs(new.center - old.center)
    away[away <= 1e-6 * abs(old.center)] = 0.0  # mere rounding
    spread = np.maximum(away, np.where(new.factor > 0, new.scale, 0.0))
    factor = np.divide(
        1, spread, out=old.factor.copy(), where=(old.factor == 0) & (spread > 0)
    )
    ends = new.center + np.array([new.low, new.high]) * new.scale * (new.factor > 0)
    low, high = (ends - old.center) * factor + np.outer([-1, 1], new.factor == 0)
    return Scaler(
        old.center, factor, np.minimum(old.low, low), np.maximum(old.high, high)
    )
