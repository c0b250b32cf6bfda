"""Score and align sequences under a model."""

import numpy as np

from .corpus import FRAMES_PER_JOB, Corpus
from .kernels import vectorised
from .model import ALGORITHMS, Model
from .packed import Packed, offsets_of, split_by_size
from .workers import Workers

# Jobs of more frames than this times a node are cut smaller, for the workers' sake.
_NODE_FRAMES_PER_JOB = 1 << 21


def log_likelihoods(
    model: Model, packed: Packed, algorithm: str, workers: Workers
) -> np.ndarray:
    """Return the score of each sequence under each word, in the kernel's units."""
    if len(packed) == 1:
        return _score((model, algorithm), packed)
    order = np.argsort(packed.lengths, kind="stable")
    budget = _NODE_FRAMES_PER_JOB // len(model.graphs.states)
    # Enough sequences to fill the vector lanes, unless they are very long.
    budget = max(budget, min(16 * int(packed.lengths.max()), 4 * FRAMES_PER_JOB))
    parts = [order[part] for part in split_by_size(packed.lengths[order], budget)]
    scores = np.empty((len(packed), model.graphs.n_words))
    results = workers.map(
        _score, (model, algorithm), [(packed.take(p),) for p in parts]
    )
    for part, result in zip(parts, results, strict=True):
        scores[part] = result
    return scores


def _score(common: tuple[Model, str], packed: Packed) -> np.ndarray:
    model, algorithm = common
    return vectorised.score(*model.kernel_arguments(packed), ALGORITHMS[algorithm])


def align(
    model: Model, corpus: Corpus, workers: Workers, training: bool = True
) -> list[np.ndarray]:
    """Return the nodes of the best paths: one array for each of the corpus's chunks."""
    jobs = [(chunk.packed, word) for word, chunk in corpus.chunks]
    return list(workers.map(_align, (model, training), jobs))


def _align(common: tuple[Model, bool], packed: Packed, word: int) -> np.ndarray:
    model, training = common
    path = vectorised.align(*model.kernel_arguments(packed), word, training)
    return path.astype(np.min_scalar_type(path.max()))


def best_paths(
    model: Model, packed: Packed, words: np.ndarray, workers: Workers
) -> list[np.ndarray]:
    """Return each sequence's best path through the graph of its word."""
    order = np.lexsort((packed.lengths, words))
    corpus = Corpus(packed, words, np.ones(len(packed))).take(order)
    nodes = np.concatenate(align(model, corpus, workers, training=False), dtype=np.intp)
    starts = np.empty_like(order)
    starts[order] = offsets_of(corpus.packed.lengths)
    spans = zip(starts.tolist(), (starts + packed.lengths).tolist(), strict=True)
    return [nodes[begin:end] for begin, end in spans]


class RunningScore:
    """Scores one sequence piece by piece, keeping only what the next piece needs."""

    def __init__(self, model: Model, algorithm: str) -> None:
        self.model, self.algorithm = model, algorithm
        self.n_frames = 0
        self._context: np.ndarray | None = None
        self._carried: np.ndarray | None = None

    def extend(self, packed: Packed) -> np.ndarray:
        """Take in one more piece, and return the words' scores, shaped (1, words)."""
        values = Packed(*self.model.states.arrays(packed)).frames()
        n_new = len(values)
        if self._context is not None and len(self._context):
            values = np.concatenate([self._context, values])
        scores, self._carried = vectorised.resume(
            self.model.states.compiled,
            self.model.graphs.compiled,
            values,
            len(values) - n_new,
            ALGORITHMS[self.algorithm],
            self._carried,
        )
        before, _ = self.model.states.lag_range
        self._context = values[max(len(values) - before, 0) :].copy()
        self.n_frames += n_new
        return scores
