"""The first model: one Gaussian a state, fitted along a guess at the alignment."""

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.regression import Prior
from ..._hmm.emissions.gaussian.scaler import Scaler
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.graphs import WordGraphs
from ..._hmm.model import Model
from ..._hmm.scoring import align
from ..._hmm.training import Paths, gather, refined
from ..._hmm.workers import Workers
from ..first_paths import FIRST_BLEND, even_between_silences, first_paths
from ..settings import Mixtures
from .variances import LOWEST_FLOOR, with_prior

_PASSES_TO_FIND_SILENCE = 2


def start_gaussian(
    graphs: WordGraphs,
    corpus: Corpus,
    workers: Workers,
    scaler: Scaler,
    mixtures: Mixtures,
    ordered: bool,
) -> tuple[Model[GaussianStates], np.ndarray]:
    """Return the first model, and the frames that each of its states was given."""
    if graphs.silence and ordered:
        # Or the first and last states of each word would start, and stay, as silence.
        rough = start_simple(graphs, corpus, workers, scaler)
        rough = refined(rough, corpus, workers, _PASSES_TO_FIND_SILENCE)
        paths = even_between_silences(graphs, corpus, align(rough, corpus, workers))
    else:
        paths = first_paths(graphs, corpus, ordered)
    return _along_paths(
        graphs, corpus, workers, paths, scaler, mixtures.full, mixtures.floor
    )


def start_simple(
    graphs: WordGraphs, corpus: Corpus, workers: Workers, scaler: Scaler
) -> Model[GaussianStates]:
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
) -> tuple[Model[GaussianStates], np.ndarray]:
    """Fit one Gaussian to the frames of each state, and count them."""
    n_states, d = graphs.n_states, len(scaler.center)
    states = GaussianStates(
        scaler,
        Prior(
            LOWEST_FLOOR if floor is None else floor,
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
        states = with_prior(Model(graphs, states), statistics.states)
    model = Model(
        graphs.updated(statistics.starts, statistics.arcs, FIRST_BLEND),
        states.updated(_fill_empty_states(statistics.states, graphs)),
    )

    return model, counts


def _fill_empty_states(statistics: np.ndarray, graphs: WordGraphs) -> np.ndarray:
    """Let a state that got no frames start as the average of its word."""
    empty = statistics[:, 0, 0] == 0
    for word in range(graphs.n_words if empty.any() else 0):
        states = graphs.states[graphs.nodes(word)]
        statistics[states[empty[states]]] = statistics[states].mean(axis=0)
    return statistics
