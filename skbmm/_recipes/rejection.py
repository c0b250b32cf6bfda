"""Confidence that a sequence is any known word."""

import numpy as np

from .._hmm.graphs import build_graphs
from .._hmm.model import Model
from .._hmm.packed import Packed
from .._hmm.scoring import log_likelihoods
from .._hmm.topology import Unit
from .._hmm.workers import Workers


def confidence(
    model: Model, packed: Packed, scores: np.ndarray, workers: Workers
) -> np.ndarray:
    """Return minus the best word's misfit, over its lead on the other words.

    An unknown word fits known states in a wrong order, so the best word falls far
    short of what free choice among all states would score. Noise fits all words
    alike, so none has a lead.
    """
    states = np.arange(model.graphs.n_states)
    # Any-path through states that all start and only loop is their equal mixture.
    free = build_graphs(
        [Unit(len(states), states, states, states, states)], [[0]], False
    )
    bound = log_likelihoods(Model(free, model.states), packed, "any-path", workers)[
        :, 0
    ]
    best, n_words = scores.max(axis=1), scores.shape[1]
    misfit = (bound - best) / packed.lengths + np.log(len(states))
    if n_words == 1:
        return -misfit
    lead = (best - scores.mean(axis=1)) / packed.lengths * n_words / (n_words - 1)
    return -(misfit + 1e-3) / (lead + 1e-3)
