"""Measure the information in every candidate link, within each state."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax

from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.scaler import Scaler
from ..._hmm.immutable import Immutable
from ..._hmm.model import Model, Purpose
from ..._hmm.packed import Packed, offsets_of, ranks_within
from ..._hmm.scoring import best_path, log_likelihoods
from ..._hmm.workers import Workers

# Correlations are exact enough by this many values a word, and cost time to refine.
_VALUES_PER_WORD = 1 << 21
_MOST_CANDIDATES_IN_PAIRS = 128  # beyond this, they cost more than the HMM did
_WINDOWS_AT_ONCE = 2048  # a block that BLAS multiplies at full speed
_LEAST_VARIANCE = 1e-9  # of a standardised value; less is rounding
_LEAST_UNEXPLAINED = 1e-6  # of a variance, so that a copy has only 10 bits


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
    # Relating all pairs of many candidates takes their square. Then only the frame is
    # related to the rest, but as far back as two candidates can lie apart.
    all_pairs = n_candidates <= _MOST_CANDIDATES_IN_PAIRS
    reach = before if all_pairs else before + after
    own = slice(reach * d, (reach + 1) * d)
    related = slice(0, n_candidates) if all_pairs else own
    information = np.zeros((graphs.n_states, d, n_candidates), dtype=np.float32)
    shared = np.zeros((related.stop - related.start, n_candidates))
    sizes = np.zeros((graphs.n_states, 2))
    words = corpus.by_word()
    # A state is complete once the last word that uses it is in.
    last_word = np.zeros(graphs.n_states, dtype=int)
    for word, _ in words:
        last_word[graphs.states[graphs.nodes(word)]] = word
    jobs = [(corpus.packed.take(at), word, corpus.weights[at]) for word, at in words]
    results = workers.map(_window_moments, (model, reach, after, related), jobs)
    pending: dict[int, _Moments] = {}
    for (word, _), result in zip(words, results, strict=True):
        for state, moments, n_visits in result:
            sizes[state] += moments.count, n_visits
            pending[state] = (
                pending[state].plus(moments) if state in pending else moments
            )
        for state in [state for state in pending if last_word[state] == word]:
            bits = pending.pop(state).information(related)
            information[state] = (bits[own] if all_pairs else bits)[:, -n_candidates:]
            shared += sizes[state, 0] * bits[:, :n_candidates]
    occupancy, n_visits = sizes.T
    # Neighbouring frames are alike, so a visit counts for fewer than its frames.
    n_independent = np.maximum(np.sqrt(occupancy * n_visits), 1e-9)
    noise = 1 / (2 * np.log(2) * n_independent)
    shared = (shared / occupancy.sum()).astype(np.float32)
    redundancy = shared if all_pairs else _between_all_lags(shared)
    return Evidence(before, information, redundancy, occupancy, noise)


def _between_all_lags(with_past: np.ndarray) -> np.ndarray:
    """Extend a frame's information with its past, (d, n), to all pairs, (n, n).

    Two values share about as much as any two such features that many frames apart.
    """
    d, n = with_past.shape
    pairs = np.empty((n, n), dtype=with_past.dtype)
    for end in range(d, n + 1, d):
        pairs[end - d : end, :end] = with_past[:, n - end :]
        pairs[:end, end - d : end] = with_past[:, n - end :].T
    return pairs


@dataclass(frozen=True, eq=False)
class _Moments:
    """One state's weighted sums over windows of n values, about the windows' mean."""

    count: float
    mean: np.ndarray  # (n,)
    squares: np.ndarray  # (n,)
    own_mean: np.ndarray  # (r,), of the values that are related to all
    products: np.ndarray  # (r, n)

    def plus(self, other: "_Moments") -> "_Moments":
        count = self.count + other.count
        share, gap = other.count / count, other.mean - self.mean
        own_gap, weight = other.own_mean - self.own_mean, self.count * share
        return _Moments(
            count,
            self.mean + share * gap,
            self.squares + other.squares + weight * gap**2,
            self.own_mean + share * own_gap,
            self.products + other.products + weight * np.outer(own_gap, gap),
        )

    def information(self, own: slice) -> np.ndarray:
        """Return -log2(1 - correlation**2) / 2, of the `own` values with all."""
        varies = self.squares > _LEAST_VARIANCE * self.count
        inverse = np.where(varies, self.squares, np.inf) ** -0.5
        correlation = (self.products * inverse * inverse[own, None]).astype(np.float32)
        return np.log2(np.maximum(1 - correlation**2, _LEAST_UNEXPLAINED)) / -2


def _window_moments(
    common: tuple[Model, int, int, slice],
    packed: Packed,
    word: int,
    weights: np.ndarray,
) -> list[tuple[int, _Moments, float]]:
    """Return each visited state, its moments, and its visits."""
    model, before, after, related = common
    nodes = best_path(model, packed, word, Purpose.TRAINING, np.intc)
    states = model.graphs.states[model.graphs.nodes(word)][nodes]
    windows, rows = _windows(packed, model.states.scaler, before, after)
    frame_weights = np.repeat(weights, packed.lengths)
    arrives = np.diff(states, prepend=-1) != 0
    arrives[offsets_of(packed.lengths)] = True

    results = []
    for state in np.unique(states).tolist():
        frames = np.flatnonzero(states == state)
        blocks = (
            _block_moments(windows[rows[part]], frame_weights[part], related)
            for part in np.array_split(frames, -(-len(frames) // _WINDOWS_AT_ONCE))
        )
        n_visits = frame_weights[frames][arrives[frames]].sum()
        results.append((state, reduce(_Moments.plus, blocks), n_visits))
    return results


def _block_moments(block: np.ndarray, weights: np.ndarray, own: slice) -> _Moments:
    """Sum windows, of shape (frames, n), and the products of their `own` values."""
    count = weights.sum()
    shares = (weights / count).astype(np.float32)
    mean = np.einsum("i,ij->j", shares, block)
    if np.isnan(mean).any():  # a missing value adds nothing, as if it were the mean
        missing = np.isnan(block)
        block[missing] = 0
        present = np.einsum("i,ij->j", shares, ~missing)
        mean = np.einsum("i,ij->j", shares, block) / np.maximum(present, 1e-30)
        block += missing * mean
    # Single precision is enough for products about the mean.
    block -= mean
    block *= np.sqrt(weights[:, None]).astype(np.float32)
    squares = np.einsum("ij,ij->j", block, block)
    return _Moments(count, mean, squares, mean[own], block[:, own].T @ block)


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
        spaced[rows[part] + before] = scaler.standardise(frames[part])
    return sliding_window_view(spaced.ravel(), d * (before + 1 + after))[::d], rows


def unit_confusions(model: Model, corpus: Corpus, workers: Workers) -> np.ndarray:
    """Return how much the words of each unit are taken for the words of each other."""
    graphs = model.graphs
    corpus = corpus.thinned(max(_VALUES_PER_WORD // corpus.n_features, 1))
    scores = log_likelihoods(model, corpus.packed, "forward", Purpose.TRAINING, workers)
    scores /= corpus.packed.lengths[:, None]
    scores[np.arange(len(corpus)), corpus.words] = -1e300
    words = np.zeros((graphs.n_words, graphs.n_words))
    np.add.at(words, corpus.words, softmax(scores, axis=1) * corpus.weights[:, None])
    unit_of = graphs.state_units
    spelling = np.zeros((graphs.n_words, unit_of.max() + 1))
    node_words = np.repeat(np.arange(graphs.n_words), np.diff(graphs.node_offsets))
    spelling[node_words, unit_of[graphs.states]] = 1.0
    return spelling.T @ (words + words.T) @ spelling
