"""Confidence that a sequence is any known word, against a model of anything at all."""

import numpy as np

from .._hmm.graphs import WordGraphs, build_graphs
from .._hmm.model import Model, Purpose
from .._hmm.packed import Packed
from .._hmm.scoring import log_likelihoods
from .._hmm.topology import Unit
from .._hmm.workers import Workers
from .fitted import FittedModel

# How much likelier the background finds a wild value or an unknown symbol, in nats.
_WILD_COST = 10.0


def confidence(
    fitted: FittedModel, packed: Packed, algorithm: str, workers: Workers
) -> np.ndarray:
    """Return the best word's score over the background's, a frame.

    The background is the better of two models. One lets every frame choose among all
    states, and so explains known sounds in an unknown order. The other knows only the
    range of the frames, and so explains what no state does.
    """
    states, lengths = fitted.model.states, packed.lengths
    scores = fitted.scores(packed, algorithm, Purpose.DECIDING, workers)
    free, broad = (
        log_likelihoods(model, packed, "any-path", Purpose.DECIDING, workers)[:, 0]
        for model in (
            Model(_mixture(fitted.model.graphs.n_states), states),
            Model(_mixture(1), states.broadest()),
        )
    )
    if fitted.calibration.biases is None:
        return _as_in_version_1(scores, free, lengths, fitted.model.graphs.n_states)
    wild = _WILD_COST * states.count_wild(packed).sum(axis=1)
    return (scores.max(axis=1) - np.maximum(free, broad) - wild) / lengths


def _mixture(n_states: int) -> WordGraphs:
    """Any-path through states that all start and only loop is their equal mixture."""
    states = np.arange(n_states)
    return build_graphs([Unit(n_states, states, states, states, states)], [[0]], False)


def _as_in_version_1(
    scores: np.ndarray, free: np.ndarray, lengths: np.ndarray, n_states: int
) -> np.ndarray:
    """Score a model saved by release 0.1.0 on the scale of its user's threshold."""
    best, n_words = scores.max(axis=1), scores.shape[1]
    misfit = (free - best) / lengths + np.log(n_states)
    if n_words == 1:
        return -misfit
    lead = (best - scores.mean(axis=1)) / lengths * n_words / (n_words - 1)
    return -(misfit + 1e-3) / (lead + 1e-3)
