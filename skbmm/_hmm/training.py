"""Likelihood training: one loop for every emission family."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple

import numpy as np

from .corpus import Corpus
from .kernels import vectorised
from .model import ALGORITHMS, Arguments, Model, Purpose, Trainable
from .packed import Packed
from .stretches import Stretches, are_long
from .workers import Workers

Paths = Sequence[np.ndarray]  # a node per frame, for each of a corpus's chunks

_MOST_PATIENCE = 10.0  # times the last gain, that later ones are expected to add up to


class Statistics(NamedTuple):
    """The result of an E step: expected counts and moments, summed over a corpus."""

    log_likelihood: float
    states: np.ndarray  # (states, components, statistics)
    starts: np.ndarray  # (nodes,), the paths that start in each
    arcs: np.ndarray  # (arcs,), the moves along each


class Training(NamedTuple, Generic[Trainable]):
    model: Model[Trainable]
    history: np.ndarray  # the objective per frame, before each update
    converged: bool
    statistics: np.ndarray | None  # of the states, behind the last update


def gather(
    model: Model,
    corpus: Corpus,
    workers: Workers,
    algorithm: str = "forward",
    paths: Paths | None = None,
    *,
    slopes: bool = False,
) -> Statistics:
    """Run the E step on each sequence under its word, along `paths` if given.

    With `slopes`, the states gather only what a rough gradient needs.
    """
    graphs, emitter = model.graphs, model.states.compiled
    n_sums = emitter.n_slopes if slopes else emitter.n_statistics
    states = np.zeros((emitter.n_states, emitter.n_components, n_sums))
    starts, arcs = np.zeros(len(graphs.states)), np.zeros(len(graphs.sources))
    log_likelihood = 0.0
    jobs = [
        (
            run.packed,
            run.words,
            run.weights,
            None if paths is None else np.concatenate(paths[chunks]),
        )
        for chunks, run in (corpus.runs(model.frames_worth_a_job) if corpus else ())
    ]
    workers.keep([chunk.packed for _, chunk in corpus.chunks])
    for total, parts in workers.map(_gather, (model, algorithm, slopes), jobs):
        log_likelihood += total
        for _, (used, sums), (node, start_counts), (arc, arc_counts) in parts:
            states[used] += sums
            starts[node : node + len(start_counts)] += start_counts
            arcs[arc : arc + len(arc_counts)] += arc_counts
    return Statistics(log_likelihood, states, starts, arcs)


def _gather(
    common: tuple[Model, str, bool],
    packed: Packed,
    words: np.ndarray,
    weights: np.ndarray,
    path: np.ndarray | None,
) -> tuple[float, list[Any]]:
    """Return the weighted log-likelihood, and the kernel's results that add up."""
    model, algorithm, slopes = common
    kind = vectorised.Gathering.SLOPES if slopes else vectorised.Gathering.STATISTICS
    how = ALGORITHMS[algorithm]

    def collect(rows: Any) -> tuple[float, list[Any]]:
        arguments = *model.kernel_arguments(packed.take(rows)), how, words[rows]
        part = vectorised.collect(*arguments, weights[rows], path, None, kind)
        return (weights[rows] * part[0]).sum(), [part]

    is_long = are_long(model, packed.lengths)
    if path is not None or not is_long.any():
        return collect(slice(None))
    total, parts = (0.0, []) if is_long.all() else collect(~is_long)
    for k in np.flatnonzero(is_long):

        def kernel(_: slice, arguments: Arguments, edges: Any, k: Any = k) -> Any:
            each = np.full(len(arguments[-1]), weights[k])
            return vectorised.collect(
                *arguments, how, words[k], each, None, edges, kind
            )

        stretches = Stretches(
            model, packed.take([k]), words[k], algorithm, Purpose.TRAINING
        )
        score, results = stretches.run(kernel)
        total, parts = total + weights[k] * score, parts + results
    return total, parts


def updated(model: Model[Trainable], statistics: Statistics) -> Model[Trainable]:
    """Run the M step."""
    return Model(
        model.graphs.updated(statistics.starts, statistics.arcs),
        model.states.updated(statistics.states),
    )


def refined(
    model: Model[Trainable], corpus: Corpus, workers: Workers, n_passes: int
) -> Model[Trainable]:
    """Return the model after so many passes of Baum-Welch."""
    for _ in range(n_passes):
        model = updated(model, gather(model, corpus, workers))
    return model


def train(
    model: Model[Trainable],
    corpus: Corpus,
    workers: Workers,
    *,
    algorithm: str,
    max_iter: int,
    tol: float,
    paths: Paths | None = None,
    patient: bool = False,
    m_step: Callable[[Model, Statistics], Model] = updated,
) -> Training[Trainable]:
    """Run EM until the penalised log-likelihood per frame gains less than `tol`.

    States in no order can start alike, and EM then gains little before it gains much.
    With `patient`, all the gains still to come must be under `tol`.
    """
    history: list[float] = []
    converged, sums = False, None
    while len(history) < max_iter and not converged:
        statistics = gather(model, corpus, workers, algorithm, paths)
        objective = (statistics.log_likelihood + model.log_prior()) / corpus.n_frames
        history.append(objective + model.states.log_jacobian)
        workers.report(f"iteration {len(history)}: log-likelihood {history[-1]:.5f}")
        converged = _expected_gain(history, patient) < tol
        model, sums = m_step(model, statistics), statistics.states
    return Training(model, np.array(history), converged, sums)


def _expected_gain(history: list[float], patient: bool) -> float:
    """Return the last gain, or with `patient` the sum of a geometric series from it."""
    if len(history) < 2 + patient:
        return math.inf
    last = abs(float(history[-1] - history[-2]))
    if not patient:
        return last
    ratio = last / max(abs(float(history[-2] - history[-3])), 1e-300)
    return last / max(1 - ratio, 1 / _MOST_PATIENCE)
