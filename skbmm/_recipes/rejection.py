"""Confidence that a sequence is any known word, against a model of anything at all."""

import numpy as np

from .._hmm.graphs import WordGraphs, build_graphs
from .._hmm.model import Model, Purpose, States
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

    The background is the mean of three, since each explains one kind of stranger.
    Every frame may choose its state: known sounds in an unknown order. One state may
    take all frames: steady noise. One broad state: what no other state explains.
    """
    states, n_states = fitted.model.states, fitted.model.graphs.n_states

    def under(pool: States, size: int, algorithm: str) -> np.ndarray:
        model = Model(_loops(size), pool)
        return log_likelihoods(model, packed, algorithm, Purpose.DECIDING, workers)[
            :, 0
        ]

    scores = fitted.scores(packed, algorithm, Purpose.DECIDING, workers)
    free = under(states, n_states, "any-path")
    if fitted.calibration.biases is None:
        return _as_in_version_1(scores, free, packed.lengths, n_states)
    steady, broad = (
        under(states, n_states, "forward"),
        under(states.broadest(), 1, "forward"),
    )
    wild = _WILD_COST * states.count_wild(packed).sum(axis=1)
    return (scores.max(axis=1) - (free + steady + broad) / 3 - wild) / packed.lengths


def _loops(n_states: int) -> WordGraphs:
    """Return states that all start and only loop. Any-path makes them a mixture."""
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
