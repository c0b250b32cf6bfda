"""Grow Gaussian models from nothing: one component, then more, then links."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..corpus import Corpus
from ..graphs import WordGraphs, build_graphs
from ..model import Model
from ..scaler import Scaler
from ..scoring import align
from ..segmentation import even_between_silences, first_paths
from ..topology import make_unit
from ..training import Paths, gather, refined, updated
from ..workers import Workers
from . import sizing
from .regression import Prior
from .states import GaussianStates

_PASSES_PER_SIZE = 2
_LEAST_FRAMES_TO_SPLIT = 4.0
_FRAMES_FOR_TRIAL = 1 << 12
_FRAMES_FOR_GATE = 1 << 14


def start_gaussian(
    graphs: WordGraphs,
    corpus: Corpus,
    workers: Workers,
    *,
    scaler: Scaler,
    n_mix: int | None,
    full: bool,
    floor: float | None,
    ordered: bool,
    algorithm: str,
) -> Model:
    """Return a model ready for EM. What is None follows the data."""
    if graphs.silence and ordered:
        # Or the first and last states of each word would start, and stay, as silence.
        rough = start_simple(graphs, corpus, workers, scaler)
        rough = refined(rough, corpus, workers, _PASSES_PER_SIZE)
        paths = even_between_silences(graphs, corpus, align(rough, corpus, workers))
    else:
        paths = first_paths(graphs, corpus, ordered)
    model, counts = _along_paths(graphs, corpus, workers, paths, scaler, full, floor)

    targets = (
        sizing.auto_n_mix(counts, len(scaler.center), full) if n_mix is None else n_mix
    )
    largest = int(np.max(targets))
    size = 1
    if floor is None or largest > 1:
        for _ in range(_PASSES_PER_SIZE):
            statistics = gather(model, corpus, workers, algorithm)
            if floor is None:  # the first guess at the alignment inflated the variances
                model = Model(model.graphs, _with_prior(model, statistics.states))
            model = updated(model, statistics)
    while size < largest:
        size = min(2 * size, largest)
        workers.report(f"growing to {size} Gaussians a state")
        assert isinstance(model.states, GaussianStates)
        wanted = np.minimum(targets, np.full(graphs.n_states, size))
        model = Model(
            model.graphs, _split(model.states, statistics.states[..., 0], wanted)
        )
        for _ in range(_PASSES_PER_SIZE if size < largest else 0):
            statistics = gather(model, corpus, workers, algorithm)
            model = updated(model, statistics)
    return model


def _with_prior(model: Model, statistics: np.ndarray) -> GaussianStates:
    """Return single-Gaussian states with the prior that their statistics suggest."""
    states = model.states
    assert isinstance(states, GaussianStates)
    none = replace(states.prior, floor=sizing.LOWEST_FLOOR, strength=0.0)
    variances = replace(states, prior=none).updated(statistics).variances[:, 0, 0]
    prior = sizing.auto_prior(variances, statistics[:, 0, 0], model.graphs)
    return replace(states, prior=prior)


def start_simple(
    graphs: WordGraphs, corpus: Corpus, workers: Workers, scaler: Scaler
) -> Model:
    """Return a model with one diagonal Gaussian a state, for a quick trial."""
    paths = first_paths(graphs, corpus, ordered=True)
    return _along_paths(graphs, corpus, workers, paths, scaler, False, None)[0]


def _along_paths(
    graphs: WordGraphs,
    corpus: Corpus,
    workers: Workers,
    paths: Paths,
    scaler: Scaler,
    full: bool,
    floor: float | None,
) -> tuple[Model, np.ndarray]:
    """Fit one Gaussian to the frames of each state, and count them."""
    n_states, d = graphs.n_states, len(scaler.center)
    states = GaussianStates(
        scaler,
        Prior(
            sizing.LOWEST_FLOOR if floor is None else floor,
            np.ones((n_states, d)),
            0.0,
            0.0,
        ),
        weights=np.ones((n_states, 1, 1)),
        intercepts=np.zeros((n_states, 1, 1, d)),
        link_weights=np.zeros((n_states, 1, 1, d, 0)),
        covariances=np.tile(
            np.eye(d) if full else np.ones(d), (n_states, 1, 1, *[1] * (1 + full))
        ),
        parents=np.zeros((n_states, d, 0), dtype=np.intc),
        lags=np.zeros((n_states, d, 0), dtype=np.intc),
    )
    statistics = gather(Model(graphs, states), corpus, workers, paths=paths)
    counts = statistics.states[:, 0, 0].copy()
    if floor is None:
        states = _with_prior(Model(graphs, states), statistics.states)
    model = Model(
        graphs.updated(statistics.starts, statistics.arcs, blend=0.02),
        states.updated(_fill_empty_states(statistics.states, graphs)),
    )

    return model, counts


def silent_share(
    graphs: WordGraphs, corpus: Corpus, workers: Workers, scaler: Scaler
) -> float:
    """Try graphs with silence on a small model, and return its share of the frames.

    That is zero unless it is large, comes on both sides, and is unlike the rest.
    """
    sample = corpus.thinned(_FRAMES_FOR_TRIAL)
    model = start_simple(graphs, sample, workers, scaler)
    for _ in range(2 * _PASSES_PER_SIZE):
        statistics = gather(model, sample, workers)
        model = updated(model, statistics)
    counts = statistics.states[:, 0, 0]
    # The first arc of a word is the loop on its leading silence.
    firsts = graphs.node_offsets[:-1]
    leading = (
        statistics.starts[firsts].sum()
        + statistics.arcs[graphs.arc_offsets[firsts]].sum()
    )
    shares = np.array([leading, counts[-1] - leading]) / counts.sum()
    assert isinstance(model.states, GaussianStates)
    means, variances = model.states.intercepts[-1], model.states.covariances[-1]
    unlikeness = (means**2 + variances - 1 - np.log(variances))[
        ..., scaler.factor > 0
    ].sum() / 2
    is_real = shares.sum() > 1 / 6 and shares.min() > 1 / 40 and unlikeness > 1
    return float(shares.sum()) if is_real else 0.0


def _fill_empty_states(statistics: np.ndarray, graphs: WordGraphs) -> np.ndarray:
    """Let a state that got no frames start as the average of its word."""
    empty = statistics[:, 0, 0] == 0
    for word in range(graphs.n_words if empty.any() else 0):
        states = graphs.states[graphs.nodes(word)]
        statistics[states[empty[states]]] = statistics[states].mean(axis=0)
    return statistics


def _split(
    states: GaussianStates, counts: np.ndarray, wanted: np.ndarray
) -> GaussianStates:
    """Halve each state's busiest components across their widest feature.

    One feature rather than a diagonal, so that no feature's sign matters.
    """
    n_used = (states.weights[..., 0] > 0).sum(axis=1)
    ranks = np.argsort(np.argsort(-counts.round(6), axis=1, kind="stable"), axis=1)
    splits = (ranks < (wanted - n_used)[:, None]) & (counts >= _LEAST_FRAMES_TO_SPLIT)
    state, old = np.nonzero(splits)
    new = n_used[state] + ranks[state, old]
    sources = np.zeros((len(counts), wanted.max()), dtype=np.intp)
    sources[:, : counts.shape[1]] = np.arange(counts.shape[1])
    sources[state, new] = old
    copied = np.arange(len(counts))[:, None], sources

    weights = np.zeros((*sources.shape, 1))
    weights[:, : counts.shape[1]] = states.weights
    weights[state, new] = weights[state, old] = weights[state, old] / 2
    variances = states.variances[state, old, 0]
    widest = variances.round(6).argmax(axis=1)
    shift = 0.8 * np.sqrt(variances.max(axis=1))  # the mean of half a Gaussian
    intercepts = states.intercepts[copied]
    intercepts[state, old, 0, widest] -= shift
    intercepts[state, new, 0, widest] += shift
    return replace(
        states,
        weights=weights,
        intercepts=intercepts,
        link_weights=states.link_weights[copied],
        covariances=states.covariances[copied],
    )


def with_links(
    states: GaussianStates, parents: np.ndarray, lags: np.ndarray, ridge: float
) -> GaussianStates:
    """Add links of weight zero, which leave every score as it was."""
    return replace(
        states,
        prior=replace(states.prior, ridge=ridge),
        link_weights=np.zeros((*states.intercepts.shape, parents.shape[-1])),
        parents=parents,
        lags=lags,
    )


def with_context_classes(
    states: GaussianStates, n_classes: int, corpus: Corpus, workers: Workers
) -> GaussianStates:
    """Cluster the frames, and copy every component for each class of previous frame."""
    sample = corpus.thinned(_FRAMES_FOR_GATE)
    sample = replace(sample, words=np.zeros_like(sample.words))
    clustering = start_gaussian(
        build_graphs([make_unit("left-right", 1)], [[0]], silence=False),
        sample,
        workers,
        scaler=states.scaler,
        n_mix=n_classes,
        full=False,
        floor=0.1,
        ordered=True,
        algorithm="forward",
    )
    clustering = refined(clustering, sample, workers, 5 * _PASSES_PER_SIZE)
    assert isinstance(clustering.states, GaussianStates)
    copies: dict[str, Any] = {
        name: np.repeat(getattr(states, name), n_classes, axis=2)
        for name in ("weights", "intercepts", "link_weights", "covariances")
    }
    return replace(states, gate=clustering.states, **copies)
