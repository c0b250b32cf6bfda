"""Score and align sequences under a model."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .corpus import FRAMES_PER_JOB, Corpus
from .kernels import vectorised
from .model import ALGORITHMS, Arguments, Model, Purpose, ScoringStates
from .packed import Packed, offsets_of, one_sequence, split_by_size
from .stretches import Stretches, are_long, run_kernel
from .workers import Workers

# A scoring job holds about this many frames times nodes: a few milliseconds of work,
# which is long beside handing it out and short enough to share evenly.
_NODE_FRAMES_PER_JOB = 1 << 21
_MOST_LANES = 16  # sequences side by side, at the widest vector level


def log_likelihoods(
    model: Model, packed: Packed, algorithm: str, purpose: Purpose, workers: Workers
) -> np.ndarray:
    """Return scores of shape (sequences, words), in the kernel's units."""
    if len(packed) == 1:
        return _score((model, algorithm, purpose), packed)
    common = model, algorithm, purpose
    shape = len(model.graphs.states), model.graphs.n_words
    return _by_length(_score, common, packed, *shape, workers)


def backgrounds(states: ScoringStates, packed: Packed, workers: Workers) -> np.ndarray:
    """Return scores under no graph, as decisions take them, of shape (sequences, 2).

    In the first, every frame may choose its state. In the second, one takes all frames.
    """
    return _by_length(
        _backgrounds, states, packed, states.compiled.n_states, 2, workers
    )


def _backgrounds(states: ScoringStates, packed: Packed) -> np.ndarray:
    return vectorised.score_backgrounds(
        states.compiled, *states.arrays(packed), Purpose.DECIDING
    )


def _by_length(
    function: Callable[[Any, Packed], np.ndarray],
    common: Any,
    packed: Packed,
    n_nodes: int,
    n_columns: int,
    workers: Workers,
) -> np.ndarray:
    """Run a function with a row for each sequence, in jobs of like lengths."""
    order = np.argsort(packed.lengths, kind="stable")
    # Enough sequences to fill the vector lanes, unless they are very long.
    least = min(_MOST_LANES * int(packed.lengths.max()), 4 * FRAMES_PER_JOB)
    budget = max(_NODE_FRAMES_PER_JOB // n_nodes, least)
    parts = [order[part] for part in split_by_size(packed.lengths[order], budget)]
    scores = np.empty((len(packed), n_columns))
    results = workers.map(function, common, [(packed.take(p),) for p in parts])
    for part, result in zip(parts, results, strict=True):
        scores[part] = result
    return scores


def _score(
    common: tuple[Model, str, Purpose], packed: Packed, words: np.ndarray | None = None
) -> np.ndarray:
    """Score sequences under all words, or each under its own of `words`."""
    model, algorithm, purpose = common
    is_long = are_long(model, packed.lengths, scoring=True)
    if algorithm == "any-path" or not is_long.any():
        arguments = model.kernel_arguments(packed)
        return vectorised.score(*arguments, ALGORITHMS[algorithm], purpose, None, words)
    scores = np.empty((len(packed), model.graphs.n_words if words is None else 1))
    if not is_long.all():
        others = None if words is None else words[~is_long]
        scores[~is_long] = _score(common, packed.take(~is_long), others)
    for k in np.flatnonzero(is_long):
        scores[k] = [
            Stretches(model, packed.take([k]), w, algorithm, purpose).log_likelihood()
            for w in (range(model.graphs.n_words) if words is None else [words[k]])
        ]
    return scores


def chosen_log_likelihoods(
    model: Model, pairs: Corpus, algorithm: str, purpose: Purpose, workers: Workers
) -> np.ndarray:
    """Return each sequence's score under its own word in `pairs` alone."""
    jobs = [(run.packed, run.words) for _, run in pairs.runs(model.frames_worth_a_job)]
    scores = workers.map(_score, (model, algorithm, purpose), jobs)
    return np.concatenate(list(scores))[:, 0]


def condition_on_lengths(
    scores: np.ndarray, model: Model, lengths: np.ndarray, algorithm: str
) -> None:
    """Make scores, in place, those of the frames given their number.

    Otherwise a word that was recorded for less time would win every short window.
    """
    if algorithm != "any-path":  # which knows no end
        scores -= model.graphs.log_length_chances(lengths)


def state_scores(states: ScoringStates, packed: Packed, workers: Workers) -> Packed:
    """Return every state's score at every frame, as decisions take them.

    The result, whose values have shape (frames, states), is what `PrecomputedStates`
    take as frames.
    """
    jobs = [(chunk,) for _, chunk in packed.chunks()]
    scores = np.concatenate(list(workers.map(score_states, states, jobs)))
    return Packed(scores, offsets_of(packed.lengths), packed.lengths)


def score_states(states: ScoringStates, packed: Packed) -> np.ndarray:
    """Do one job of `state_scores`."""
    return vectorised.score_states(
        states.compiled, *states.arrays(packed), Purpose.DECIDING
    )


def align(model: Model, corpus: Corpus, workers: Workers) -> list[np.ndarray]:
    """Return training data's best paths: the nodes of each of the corpus's chunks."""
    jobs = [(chunk.packed, word, Purpose.TRAINING) for word, chunk in corpus.chunks]
    return list(workers.map(_align, model, jobs))


def _align(model: Model, packed: Packed, word: int, purpose: Purpose) -> np.ndarray:
    smallest = np.min_scalar_type(model.graphs.largest - 1)
    return best_path(model, packed, word, purpose, smallest)


def best_path(
    model: Model,
    packed: Packed,
    word: int,
    purpose: Purpose = Purpose.DECIDING,
    dtype: DTypeLike = np.intp,
) -> np.ndarray:
    """Return the joined best paths of some sequences through one word."""
    path = np.empty(packed.lengths.sum(), dtype=dtype)

    def kernel(frames: slice, arguments: Arguments, edges: Any) -> None:
        path[frames] = vectorised.align(*arguments, word, purpose, edges)

    run_kernel(model, packed, word, "viterbi", purpose, kernel)
    return path


def best_paths(
    model: Model, packed: Packed, words: np.ndarray, workers: Workers
) -> list[np.ndarray]:
    """Return each sequence's best path, of shape (frames,), through its word."""
    return _per_sequence(best_path, model, packed, words, workers)


def posteriors(
    model: Model, packed: Packed, words: np.ndarray, workers: Workers
) -> list[np.ndarray]:
    """Return each sequence's posteriors, of shape (frames, nodes of its word)."""
    return _per_sequence(_posteriors, model, packed, words, workers)


def _posteriors(model: Model, packed: Packed, word: int) -> np.ndarray:
    n_nodes = len(model.graphs.states[model.graphs.nodes(word)])
    shares = np.empty((packed.lengths.sum(), n_nodes))

    def kernel(frames: slice, arguments: Arguments, edges: Any) -> None:
        vectorised.posteriors(*arguments, word, Purpose.DECIDING, shares[frames], edges)

    run_kernel(model, packed, word, "forward", Purpose.DECIDING, kernel)
    return shares


def _per_sequence(
    function: Callable[[Model, Packed, int], np.ndarray],
    model: Model,
    packed: Packed,
    words: np.ndarray,
    workers: Workers,
) -> list[np.ndarray]:
    """Run a function with a result per frame, word by word, and cut up its results."""
    if len(packed) == 1:
        return [function(model, packed, int(words[0]))]
    order = np.lexsort((packed.lengths, words))
    corpus = Corpus(packed, words, np.ones(len(packed))).take(order)
    jobs = [(chunk.packed, word) for word, chunk in corpus.chunks]
    pieces = []
    for (chunk, _), rows in zip(jobs, workers.map(function, model, jobs), strict=True):
        pieces += [
            rows[a:b] for a, b in pairwise([0, *chunk.lengths.cumsum().tolist()])
        ]
    return [pieces[k] for k in np.argsort(order).tolist()]


class RunningScore:
    """Scores one sequence piece by piece, keeping only what the next piece needs."""

    def __init__(self, model: Model, algorithm: str) -> None:
        self.model, self.algorithm = model, algorithm
        self.n_frames = 0
        self._context: np.ndarray | None = None
        self.forward_scores = np.full((1, len(model.graphs.states)), np.nan)
        # Any-path's score so far, which its nodes do not hold.
        self._earlier: np.ndarray | float = 0.0

    def extend(self, packed: Packed) -> np.ndarray:
        """Take in one more piece, and return the words' scores, shaped (1, words)."""
        values = packed.frames()
        n_new = len(values)
        if self._context is not None and len(self._context):
            values = np.concatenate([self._context, values])
        whole = one_sequence(values)
        states, graphs, frames, _, _ = self.model.kernel_arguments(whole)
        context = np.array([[len(values) - n_new, 0]])
        edges = vectorised.Edges(
            context, self.forward_scores, np.zeros_like(self.forward_scores)
        )
        arguments = states, graphs, frames, context[:, 0], np.array([n_new])
        scores = vectorised.score(
            *arguments, ALGORITHMS[self.algorithm], Purpose.DECIDING, edges
        )
        self.forward_scores = edges.leaving
        if self.algorithm == "any-path":
            scores += self._earlier
            self._earlier = scores.copy()
        before, _ = self.model.states.lag_range
        self._context = values[max(len(values) - before, 0) :].copy()
        self.n_frames += n_new
        return scores
