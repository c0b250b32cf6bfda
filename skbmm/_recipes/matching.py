"""How well every part of a word matches a sequence.

A likelihood hides a part that is missing, since the path spends only one frame in each
of its states: "for" fits "four" and "forward". So here each state counts the same.
"""

from collections.abc import Sequence

import numpy as np

from .._hmm import scoring
from .._hmm.corpus import make_corpus
from .._hmm.graphs import build_graphs
from .._hmm.model import Model, States
from .._hmm.packed import Packed, join, offsets_of
from .._hmm.topology import make_unit
from .._hmm.training import refined
from .._hmm.workers import Workers

_SCORES_AT_ONCE = 1 << 22


def fit_noises(model: Model, kinds: Sequence[Packed]) -> States:
    """Return one state for each kind of noise, in the model's family.

    A word that was taught by a take of mere noise gains nothing over these.
    """
    n, workers = len(kinds), Workers()
    words = np.arange(n).repeat([*map(len, kinds)])
    corpus = make_corpus(join(kinds), words, np.ones(len(words)), workers)
    graphs = build_graphs(
        [make_unit("left-right", 1)] * n, [[k] for k in range(n)], False
    )
    states = model.states.broadest().take(np.zeros(n, dtype=int))
    return refined(Model(graphs, states), corpus, workers, 1).states


def matches(
    model: Model[States],
    noises: States,
    packed: Packed,
    words: np.ndarray,
    workers: Workers,
) -> np.ndarray:
    """Return by how many nats a frame the word's average state beats its rivals.

    Those are one broad state, the `noises`, and silence.
    """
    budget = _SCORES_AT_ONCE * packed.values.shape[1] // model.graphs.n_states
    jobs = [(chunk, words[part]) for part, chunk in packed.chunks(budget)]
    return np.concatenate(list(workers.map(_matches, (model, noises), jobs)))


def _matches(
    common: tuple[Model[States], States], packed: Packed, words: np.ndarray
) -> np.ndarray:
    model, noises = common
    graphs = model.graphs
    nodes = np.concatenate(scoring.best_paths(model, packed, words, Workers()))
    owners = np.repeat(np.arange(len(packed)), packed.lengths)
    states = graphs.states[graphs.node_offsets[words][owners] + nodes]
    scores = scoring.score_states(model.states, packed)
    rivals = [
        scoring.score_states(s, packed) for s in (model.states.broadest(), noises)
    ]
    rivals += [scores[:, -1:]] * graphs.silence
    gains = scores[np.arange(len(states)), states] - np.hstack(rivals).max(axis=1)

    # Silence is no part of the word, unless the path had no time for anything else.
    is_silent = graphs.silence & (states == graphs.n_states - 1)
    keys = owners * graphs.largest + nodes
    shares = np.where(is_silent, 1e-9, 1.0) / np.bincount(keys)[keys]
    firsts = offsets_of(packed.lengths)
    return np.add.reduceat(shares * gains, firsts) / np.add.reduceat(shares, firsts)
