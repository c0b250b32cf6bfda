"""Grow mixtures by splitting Gaussians, which needs nothing random."""

from dataclasses import replace

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.model import Model
from ..._hmm.training import gather, updated
from ..._hmm.workers import Workers
from ..settings import Mixtures
from ..sizing import auto_n_mix
from ..survey import Survey
from .variances import with_prior

_PASSES_PER_SIZE = 2  # of EM: enough to part the halves before they split again
_LEAST_FRAMES_TO_SPLIT = 4.0  # two for each half, to have a variance
_MEAN_OF_HALF = 0.8  # sqrt(2 / pi): where half a Gaussian lies, in its deviations


def grow_mixtures(
    model: Model[GaussianStates],
    counts: np.ndarray,
    corpus: Corpus,
    workers: Workers,
    survey: Survey,
    mixtures: Mixtures,
    pooling: str,
    e_step: str,
) -> Model[GaussianStates]:
    """Double the Gaussians up to their final number, for states of `counts` frames."""
    targets = mixtures.n_mix or auto_n_mix(
        counts, model.graphs, corpus.n_features, mixtures
    )
    size, largest = 1, int(np.max(targets))
    if mixtures.floor is None or largest > 1:
        for _ in range(_PASSES_PER_SIZE):
            statistics = gather(model, corpus, workers, e_step)
            if mixtures.floor is None:  # the first alignment inflated the variances
                model = Model(
                    model.graphs, with_prior(model, statistics.states, survey, pooling)
                )
            model = updated(model, statistics)
    while size < largest:
        size = min(2 * size, largest)
        workers.report(f"growing to {size} Gaussians a state")
        wanted = np.minimum(targets, np.full(model.graphs.n_states, size))
        model = Model(
            model.graphs, _split(model.states, statistics.states[..., 0], wanted)
        )
        for _ in range(_PASSES_PER_SIZE if size < largest else 0):
            statistics = gather(model, corpus, workers, e_step)
            model = updated(model, statistics)
    return model


def _split(
    states: GaussianStates, counts: np.ndarray, wanted: np.ndarray
) -> GaussianStates:
    """Halve each state's busiest components across their widest feature.

    `counts` has shape (S, M), and `wanted` (S,). One feature rather than a diagonal,
    so that no feature's sign matters.
    """
    n_used = (states.weights[..., 0] > 0).sum(axis=1)
    ranks = np.argsort(np.argsort(-counts.round(6), axis=1, kind="stable"), axis=1)
    splits = (ranks < (wanted - n_used)[:, None]) & (counts >= _LEAST_FRAMES_TO_SPLIT)
    state, old = np.nonzero(splits)
    new = n_used[state] + ranks[state, old]
    sources = np.zeros((len(counts), wanted.max()), dtype=np.intp)
    sources[:, : counts.shape[1]] = np.arange(counts.shape[1])
    sources[state, new] = old
    copied = np.arange(len(counts))[:, None], sources

    weights = np.zeros((*sources.shape, 1))
    weights[:, : counts.shape[1]] = states.weights
    weights[state, new] = weights[state, old] = weights[state, old] / 2
    variances = states.variances[state, old, 0]
    widest = variances.round(6).argmax(axis=1)
    shift = _MEAN_OF_HALF * np.sqrt(variances.max(axis=1))
    intercepts = states.intercepts[copied]
    intercepts[state, old, 0, widest] -= shift
    intercepts[state, new, 0, widest] += shift
    return replace(
        states,
        weights=weights,
        intercepts=intercepts,
        link_weights=states.link_weights[copied],
        covariances=states.covariances[copied],
        unlinked=None if states.unlinked is None else states.unlinked[:, *copied],
    )
