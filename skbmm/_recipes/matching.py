"""How well every part of a word matches a sequence.

A likelihood hides a part that is missing, since the path spends only one frame in each
of its states: "for" fits "four" and "forward". So here each state counts the same.
"""

import numpy as np

from .._hmm import scoring
from .._hmm.model import Model, States
from .._hmm.packed import Packed, offsets_of
from .._hmm.workers import Workers

_SCORES_AT_ONCE = 1 << 22


def matches(
    model: Model[States], packed: Packed, words: np.ndarray, workers: Workers
) -> np.ndarray:
    """Return by how many nats the word's average state beats a background, a frame."""
    budget = _SCORES_AT_ONCE * packed.values.shape[1] // model.graphs.n_states
    jobs = [(chunk, words[part]) for part, chunk in packed.chunks(budget)]
    return np.concatenate(list(workers.map(_matches, model, jobs)))


def _matches(model: Model[States], packed: Packed, words: np.ndarray) -> np.ndarray:
    graphs, workers = model.graphs, Workers()
    nodes = np.concatenate(scoring.best_paths(model, packed, words, workers))
    owners = np.repeat(np.arange(len(packed)), packed.lengths)
    states = graphs.states[graphs.node_offsets[words][owners] + nodes]
    scores = scoring.state_scores(model.states, packed, workers).values
    broad = scoring.state_scores(model.states.broadest(), packed, workers).values[:, 0]
    own = scores[np.arange(len(states)), states]
    gains = own - broad

    # Silence is no part of the word, unless the path had no time for anything else.
    is_silent = graphs.silence & (states == graphs.n_states - 1)
    keys = owners * graphs.largest + nodes
    shares = np.where(is_silent, 1e-9, 1.0) / np.bincount(keys)[keys]
    firsts = offsets_of(packed.lengths)
    return np.add.reduceat(shares * gains, firsts) / np.add.reduceat(shares, firsts)
