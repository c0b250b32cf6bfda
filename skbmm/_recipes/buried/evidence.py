"""Measure the information in every candidate link, within each state."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax

from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.scaler import Scaler
from ..._hmm.immutable import Immutable
from ..._hmm.kernels import vectorised
from ..._hmm.model import Model
from ..._hmm.packed import Packed, offsets_of, ranks_within
from ..._hmm.scoring import log_likelihoods
from ..._hmm.workers import Workers

# Correlations are exact enough by this many values a word, and cost time to refine.
_VALUES_PER_WORD = 1 << 21
_WINDOWS_AT_ONCE = 2048  # a block that BLAS multiplies at full speed


@dataclass(frozen=True, eq=False)
class Evidence(Immutable):
    """All that choosing links needs, and no threshold. Information is in bits.

    Candidate ``j`` is feature ``j % d`` at lag ``j // d - before``.
    """

    before: int
    information: np.ndarray  # (S, d, candidates), within each state
    redundancy: np.ndarray  # (candidates, candidates), averaged over the states
    occupancy: np.ndarray  # (S,)
    noise: np.ndarray  # (S,), the information that chance alone would show


def gather_evidence(
    model: Model, corpus: Corpus, workers: Workers, before: int, after: int
) -> Evidence:
    """Align the corpus, and measure each state's correlations across the window."""
    graphs, d = model.graphs, corpus.n_features
    corpus = corpus.thinned(max(_VALUES_PER_WORD // d, 1))
    n_candidates = d * (before + 1 + after)
    information = np.zeros((graphs.n_states, d, n_candidates), dtype=np.float32)
    redundancy = np.zeros((n_candidates, n_candidates))
    sizes = np.zeros((graphs.n_states, 2))
    words = corpus.by_word()
    # A state is complete once the last word that uses it is in.
    last_word = np.zeros(graphs.n_states, dtype=int)
    for word, _ in words:
        last_word[graphs.states[graphs.nodes(word)]] = word
    jobs = [(corpus.packed.take(at), word, corpus.weights[at]) for word, at in words]
    results = workers.map(_window_moments, (model, before, after), jobs)
    pending: dict[int, np.ndarray] = {}
    for (word, _), result in zip(words, results, strict=True):
        for state, moments, n_visits in result:
            pending[state] = pending.get(state, 0.0) + moments
            sizes[state] += moments[-1, -1], n_visits
        for state in [state for state in pending if last_word[state] == word]:
            bits = _information(pending.pop(state))
            information[state] = bits[before * d : (before + 1) * d]
            redundancy += sizes[state, 0] * bits
    occupancy, n_visits = sizes.T
    # Neighbouring frames are alike, so a visit counts for fewer than its frames.
    n_independent = np.maximum(np.sqrt(occupancy * n_visits), 1e-9)
    noise = 1 / (2 * np.log(2) * n_independent)
    return Evidence(before, information, redundancy / occupancy.sum(), occupancy, noise)


def _window_moments(
    common: tuple[Model, int, int], packed: Packed, word: int, weights: np.ndarray
) -> list[tuple[int, np.ndarray, float]]:
    """Return each visited state, its moments of (window, 1), and its visits."""
    model, before, after = common
    nodes = vectorised.align(*model.kernel_arguments(packed), word, True)
    states = model.graphs.states[model.graphs.nodes(word)][nodes]
    windows, rows = _windows(packed, model.states.scaler, before, after)
    frame_weights = np.repeat(weights, packed.lengths)
    arrives = np.diff(states, prepend=-1) != 0
    arrives[offsets_of(packed.lengths)] = True

    results = []
    size = windows.shape[1]
    for state in np.unique(states).tolist():
        frames = np.flatnonzero(states == state)
        # Single precision is enough for products about the state's own mean.
        origin = windows[rows[frames[:: 1 + len(frames) // 64]]].mean(axis=0)
        moments = np.zeros((size + 1, size + 1))
        for begin in range(0, len(frames), _WINDOWS_AT_ONCE):
            part = frames[begin : begin + _WINDOWS_AT_ONCE]
            block = np.ones((len(part), size + 1), dtype=np.float32)
            np.subtract(windows[rows[part]], origin, out=block[:, :-1])
            block *= np.sqrt(frame_weights[part, None]).astype(np.float32)
            moments += block.T @ block
        moments[:-1] += origin[:, None] * moments[-1]
        moments[:, :-1] += moments[:, -1:] * origin
        results.append((state, moments, frame_weights[frames][arrives[frames]].sum()))
    return results


def _windows(
    packed: Packed, scaler: Scaler, before: int, after: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return a view with one standardised window a row, and each frame's row."""
    gap, d = max(before, after), len(scaler.center)
    rows = np.repeat(offsets_of(packed.lengths + gap), packed.lengths)
    rows += ranks_within(packed.lengths)
    spaced = np.zeros((rows[-1] + before + 1 + after, d), dtype=np.float32)
    frames = packed.frames()
    for begin in range(0, len(rows), _WINDOWS_AT_ONCE):
        part = slice(begin, begin + _WINDOWS_AT_ONCE)
        spaced[rows[part] + before] = scaler.standardise(frames[part], training=True)
    return sliding_window_view(spaced.ravel(), d * (before + 1 + after))[::d], rows


def _information(moments: np.ndarray) -> np.ndarray:
    means = moments[-1, :-1] / moments[-1, -1]
    covariance = moments[:-1, :-1] / moments[-1, -1] - means[:, None] * means
    variances = np.diagonal(covariance)
    inverse = np.where(variances > 1e-9, 1 / np.maximum(variances, 1e-9), 0.0)
    squared = np.minimum(covariance**2 * inverse * inverse[:, None], 1 - 1e-6)
    return np.log2((1 - squared).astype(np.float32)) * np.float32(-0.5)


def unit_confusions(model: Model, corpus: Corpus, workers: Workers) -> np.ndarray:
    """Return how much the words of each unit are taken for the words of each other."""
    graphs = model.graphs
    corpus = corpus.thinned(max(_VALUES_PER_WORD // corpus.n_features, 1))
    scores = log_likelihoods(model, corpus.packed, "forward", workers)
    scores /= corpus.packed.lengths[:, None]
    scores[np.arange(len(corpus)), corpus.words] = -1e300
    words = np.zeros((graphs.n_words, graphs.n_words))
    np.add.at(words, corpus.words, softmax(scores, axis=1) * corpus.weights[:, None])
    unit_of = graphs.state_units
    spelling = np.zeros((graphs.n_words, unit_of.max() + 1))
    node_words = np.repeat(np.arange(graphs.n_words), np.diff(graphs.node_offsets))
    spelling[node_words, unit_of[graphs.states]] = 1.0
    return spelling.T @ (words + words.T) @ spelling
