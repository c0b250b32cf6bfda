"""Likelihood training: one loop for every emission family."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .corpus import Corpus
from .graphs import WordGraphs
from .kernels import vectorised
from .model import ALGORITHMS, Model
from .packed import Packed, ranks_within
from .workers import Workers

Paths = Sequence[np.ndarray]  # a node per frame, for each of a corpus's chunks


class Statistics(NamedTuple):
    """Weighted sums over a corpus."""

    log_likelihood: float
    states: np.ndarray  # (states, components, statistics)
    starts: np.ndarray  # per node
    arcs: np.ndarray


class Training(NamedTuple):
    model: Model
    history: np.ndarray  # the objective per frame, before each update
    converged: bool


def gather(
    model: Model,
    corpus: Corpus,
    workers: Workers,
    algorithm: str = "forward",
    paths: Paths | None = None,
) -> Statistics:
    """Sum the statistics of the sequences under their words, along `paths` if given."""
    graphs, emitter = model.graphs, model.states.compiled
    states = np.zeros((emitter.n_states, emitter.n_components, emitter.n_statistics))
    starts, arcs = np.zeros(len(graphs.states)), np.zeros(len(graphs.sources))
    log_likelihood = 0.0
    jobs = [
        (chunk.packed, word, chunk.weights, None if paths is None else paths[k])
        for k, (word, chunk) in enumerate(corpus.chunks())
    ]
    results = workers.map(_gather, (model, algorithm), jobs)
    for (_, word, weights, _), result in zip(jobs, results, strict=True):
        scores, used, sums, start_counts, arc_counts = result
        log_likelihood += (weights * scores).sum()
        states[used] += sums
        starts[graphs.nodes(word)] += start_counts
        arcs[graphs.arcs(word)] += arc_counts
    return Statistics(log_likelihood, states, starts, arcs)


def _gather(
    common: tuple[Model, str],
    packed: Packed,
    word: int,
    weights: np.ndarray,
    path: np.ndarray | None,
) -> tuple[np.ndarray, ...]:
    model, algorithm = common
    return vectorised.collect(
        *model.kernel_arguments(packed), ALGORITHMS[algorithm], word, weights, path
    )


def updated(model: Model, statistics: Statistics) -> Model:
    return Model(
        model.graphs.updated(statistics.starts, statistics.arcs),
        model.states.updated(statistics.states),
    )


def train(
    model: Model,
    corpus: Corpus,
    workers: Workers,
    *,
    algorithm: str,
    max_iter: int,
    tol: float,
    paths: Paths | None = None,
) -> Training:
    """Run EM until the penalised log-likelihood per frame gains less than `tol`."""
    history: list[float] = []
    converged = False
    while len(history) < max_iter and not converged:
        statistics = gather(model, corpus, workers, algorithm, paths)
        objective = (statistics.log_likelihood + model.log_prior()) / corpus.n_frames
        history.append(objective + model.states.log_jacobian)
        workers.report(f"iteration {len(history)}: log-likelihood {history[-1]:.5f}")
        converged = len(history) > 1 and abs(history[-1] - history[-2]) < tol
        model = updated(model, statistics)
    return Training(model, np.array(history), converged)


def first_paths(graphs: WordGraphs, corpus: Corpus, ordered: bool) -> Paths:
    """Guess an alignment, with nothing random in it.

    If the states are `ordered` in time, each gets an equal stretch of every
    sequence. If not, equal stretches could all look alike, so each state gets an
    equal share of the values of the word's steadiest feature.
    """
    paths = []
    edges: dict[int, tuple[int, np.ndarray]] = {}
    for word, chunk in corpus.chunks():
        nodes, lengths = graphs.nodes(word), chunk.packed.lengths
        n_nodes = nodes.stop - nodes.start
        times, totals = ranks_within(lengths), np.repeat(lengths, lengths)
        path = times * n_nodes // np.maximum(totals, n_nodes)
        if graphs.silence:  # a short sequence has no frames to spare for it
            path += totals <= n_nodes - 2
        if not ordered:
            values = chunk.packed.frames()
            n_inner = n_nodes - 2 * graphs.silence
            if word not in edges:
                edges[word] = _value_bins(values[:4096].astype(float), n_inner)
            feature, cuts = edges[word]
            inner = graphs.silence + np.searchsorted(cuts, values[:, feature])
            silent = graphs.silence & ((path == 0) | (path == n_nodes - 1))
            path = np.where(silent, path, inner)
        paths.append(path.astype(np.min_scalar_type(n_nodes)))
    return paths


def _value_bins(values: np.ndarray, n_bins: int) -> tuple[int, np.ndarray]:
    """Return the feature that changes most slowly for its spread, and its quantiles."""
    centred = values - values.mean(axis=0)
    centred /= np.abs(centred).max(axis=0) + 1e-300
    persistence = np.abs((centred[1:] * centred[:-1]).sum(axis=0))
    persistence /= (centred**2).sum(axis=0) + 1e-300
    feature = int(np.argmax(persistence.round(6)))
    levels = np.arange(1, n_bins) / n_bins
    return feature, np.quantile(values[:, feature], levels, method="lower")
