"""The first model: one Gaussian a state, fitted along a guess at the alignment."""

from dataclasses import replace

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.sharing import Sharing
from ..._hmm.emissions.gaussian.states import GaussianStates, standard_states
from ..._hmm.graphs import WordGraphs
from ..._hmm.model import Model
from ..._hmm.scoring import align
from ..._hmm.training import Paths, gather, refined
from ..._hmm.workers import Workers
from .. import first_paths, sizing
from ..settings import Choices, Mixtures
from ..survey import Survey
from ..task import Task
from .variances import precision_floor, with_prior

_PASSES_TO_FIND_SILENCE = 2
# The model that finds silence is sized for this share of the frames. With more states,
# a word's own would model the silence around it.
_SOUNDING_GUESS = 2 / 3


def start_gaussian(
    task: Task,
    mixtures: Mixtures,
    choices: Choices,
    survey: Survey,
    workers: Workers,
) -> tuple[Model[GaussianStates], np.ndarray]:
    """Return the first model, and the frames that each of its states was given."""
    corpus, lengths = task.corpus, sizing.unit_lengths(task)

    def build(choices: Choices, sounding: float = 1.0) -> WordGraphs:
        sizes = sizing.auto_n_states(sounding * lengths, survey.roughness, choices)
        graphs = sizing.make_graphs(task, choices, sizes)
        n_components = graphs.n_states * (mixtures.n_mix or 1)
        sizing.check_statistics(n_components, corpus.n_features, 0, mixtures.full)
        return graphs

    graphs = build(choices)
    if choices.is_ergodic:
        paths = first_paths.clusters(graphs, corpus, survey.scaler)
    elif choices.silence:
        # Or the first and last states of each word would start, and stay, as silence.
        small = build(replace(choices, detail=1.0), _SOUNDING_GUESS)
        sounding = _find_sounding(small, corpus, survey, workers)
        n_sounding = sum((places == 1).sum() for places in sounding)
        graphs = build(choices, n_sounding / corpus.packed.lengths.sum())
        paths = first_paths.even_between_silences(graphs, corpus, sounding)
    else:
        paths = first_paths.equal_stretches(graphs, corpus)
    return along_paths(
        graphs, corpus, paths, survey, mixtures, choices.pooling, workers
    )


def _find_sounding(
    graphs: WordGraphs, corpus: Corpus, survey: Survey, workers: Workers
) -> Paths:
    """Return each frame's place before, in or after its word, by a rough model."""
    paths, plain = first_paths.equal_stretches(graphs, corpus), Mixtures(1, False, None)
    model, _ = along_paths(graphs, corpus, paths, survey, plain, "all", workers)
    model = refined(model, corpus, workers, _PASSES_TO_FIND_SILENCE)
    lasts = np.diff(graphs.node_offsets) - 1
    aligned = zip(corpus.chunks, align(model, corpus, workers), strict=True)
    return [first_paths.places_of(path, lasts[word]) for (word, _), path in aligned]


def along_paths(
    graphs: WordGraphs,
    corpus: Corpus,
    paths: Paths,
    survey: Survey,
    mixtures: Mixtures,
    pooling: str,
    workers: Workers,
) -> tuple[Model[GaussianStates], np.ndarray]:
    """Fit one Gaussian to the frames of each state, and count them."""
    floor = (
        precision_floor(survey) if mixtures.floor is None else np.array(mixtures.floor)
    )
    states = standard_states(survey.scaler, floor, graphs.n_states, full=mixtures.full)
    if mixtures.is_shared:
        sharing = Sharing(ties=graphs.state_units) if mixtures.full else Sharing(True)
        states = replace(states, sharing=sharing)
    statistics = gather(Model(graphs, states), corpus, workers, paths=paths)
    counts = statistics.states[:, 0, 0].copy()
    if mixtures.floor is None:
        states = with_prior(Model(graphs, states), statistics.states, survey, pooling)
    model = Model(
        graphs.updated(statistics.starts, statistics.arcs, first_paths.FIRST_BLEND),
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
