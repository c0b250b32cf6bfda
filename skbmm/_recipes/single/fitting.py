"""Fit one model: race several starts on a sample, and run the winner to the end."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.alphabet import Alphabet, find_alphabet
from ..._data.parameters import check_size
from ..._data.sequences import Sequences
from ..._hmm.corpus import Corpus, make_corpus
from ..._hmm.emissions.discrete import DiscreteStates
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.emissions.poisson import PoissonStates
from ..._hmm.graphs import WordGraphs, build_graphs, graph_of
from ..._hmm.model import Model, Purpose
from ..._hmm.scoring import log_likelihoods
from ..._hmm.topology import make_unit
from ..._hmm.training import Paths, Training, gather, train
from ..._hmm.workers import Workers
from .. import first_paths
from ..settings import Mixtures
from ..stages import History
from .families import (
    Categorical,
    Family,
    Gaussian,
    Poisson,
    survey_series,
    without_glitches,
)
from .given import update_the_rest, with_range
from .model import SingleModel
from .starts import Guesses

_SAMPLE_FRAMES, _SAMPLE_FRAMES_PER_STATE = 20_000, 500  # the larger, for the race
_SHORTEST_PIECE, _LONGEST_PIECE = 200, 500  # in frames
_LANES = 16
# Each round runs so many iterations, and then keeps so many of the models.
_ROUNDS = (8, 4), (30, 2), (200, 1)
_TRIAL_TOLERANCE = 1e-5
_MOST_AUTO_STATES = 32
_N_PIECES, _HELD_OUT_EVERY = 40, 4  # to choose the number of states
# After so many sizes in a row that are no better, and this share more, none is tried.
_PATIENCE, _PATIENT_SHARE = 2, 0.25


class Wishes(NamedTuple):
    """The estimator's parameters. None is "auto", or no start."""

    family: str
    n_states: int | None
    topology: str | np.ndarray
    mixtures: Mixtures
    n_links: int
    start: SingleModel | None
    fixed: list[str]
    max_iter: int
    tol: float


@dataclass(frozen=True, eq=False)
class Plan:
    """The kind of model, but for its number of states."""

    family: Family
    topology: str | np.ndarray

    def graphs(self, n_states: int) -> WordGraphs:
        power = 2 if self.is_ergodic else 1
        check_size(12 * n_states**power, "The transitions", "Lower n_states.")
        return build_graphs([make_unit(self.topology, n_states)], [[0]], False)

    @property
    def is_ergodic(self) -> bool:
        return isinstance(self.topology, str) and self.topology == "ergodic"


def fit_single(
    sequences: Sequences, weights: np.ndarray, wishes: Wishes, workers: Workers
) -> SingleModel:
    start, packed = wishes.start, sequences._packed.take(weights > 0)
    alphabet = start.alphabet if start else None
    if start is None and wishes.family == "categorical":
        alphabet = find_alphabet(packed)
    if alphabet is not None:
        packed = alphabet.encode(packed)
        if problem := alphabet.first_unknown(sequences[weights > 0], packed):
            raise ValueError(f"{problem}. Name each in init's symbols.")
    elif wishes.family == "poisson" and start is None:
        packed = without_glitches(packed)
    corpus = make_corpus(
        packed, np.zeros(len(packed), int), weights[weights > 0], workers
    )
    if start is None:
        plan = Plan(_family(wishes, alphabet, corpus, workers), wishes.topology)
        model = _find_start(plan, wishes.n_states, corpus, workers)
    else:
        model = start.model
        if isinstance(model.states, GaussianStates):
            seen = survey_series(corpus, workers).scaler
            model = Model(model.graphs, with_range(model.states, seen))
    model, objectives, converged, _ = train(
        model,
        corpus,
        workers,
        algorithm="forward",
        max_iter=wishes.max_iter,
        tol=wishes.tol,
        patient=True,
        m_step=partial(update_the_rest, wishes.fixed),
    )
    if start is None and plan.is_ergodic:
        model = _in_order(model, corpus, workers)
    history = History(objectives, converged, np.empty(0))
    return SingleModel(
        model, history, round(corpus.n_frames / corpus.weights.sum()), alphabet
    )


def _family(
    wishes: Wishes, alphabet: Alphabet | None, corpus: Corpus, workers: Workers
) -> Family:
    if alphabet is not None:
        return Categorical(alphabet.sizes)
    if wishes.family == "poisson":
        return Poisson.of(corpus)
    return Gaussian.of(corpus, wishes.mixtures, wishes.n_links, workers)


def _find_start(
    plan: Plan, n_states: int | None, corpus: Corpus, workers: Workers
) -> Model:
    """Return the model from which to run EM on the whole corpus."""
    if n_states is None:
        n_states = _choose_size(plan, _sample(plan, corpus, _MOST_AUTO_STATES), workers)
    plan.graphs(n_states)  # refuses a size at once
    sample = _sample(plan, corpus, n_states)
    model = _race(
        plan, n_states, sample, Guesses(sample, plan.family, n_states), workers
    )
    return plan.family.grown(model, corpus, workers)


def _race(
    plan: Plan, n_states: int, corpus: Corpus, guesses: Guesses, workers: Workers
) -> Model:
    graphs = plan.graphs(n_states)
    starts: list[Paths] = (
        [] if plan.is_ergodic else [first_paths.equal_stretches(graphs, corpus)]
    )
    # Clusters come in no order, so they do not suit a left-right graph.
    if not isinstance(plan.topology, str) or plan.is_ergodic:
        starts += guesses.paths(n_states)
    models = [plan.family.start(graphs, corpus, paths, workers) for paths in starts]
    for n_iterations, n_kept in _ROUNDS:
        jobs = [(model, n_iterations) for model in models]
        results = sorted(
            workers.map(_run, corpus, jobs), key=lambda r: -round(r.history[-1], 6)
        )
        models = [result.model for result in _distinct(results)[:n_kept]]
        workers.report(
            f"{n_states} states: the best start has {results[0].history[-1]:.5f}"
        )
    return models[0]


def _run(corpus: Corpus, model: Model, n_iterations: int) -> Training:
    return train(
        model,
        corpus,
        Workers(),
        algorithm="forward",
        max_iter=n_iterations,
        tol=_TRIAL_TOLERANCE,
        patient=True,
    )


def _distinct(results: list[Training]) -> list[Training]:
    """Drop those that came to the same place as the one before."""
    gaps = np.diff([result.history[-1] for result in results], prepend=np.inf)
    return [
        r for r, gap in zip(results, gaps, strict=True) if abs(gap) > _TRIAL_TOLERANCE
    ]


def _sample(plan: Plan, corpus: Corpus, n_states: int) -> Corpus:
    """Return enough frames to tell good starts, in pieces that fill the lanes."""
    if plan.is_ergodic:
        size = corpus.packed.lengths.sum() // _LANES
        corpus = corpus.cut(np.clip(size, _SHORTEST_PIECE, _LONGEST_PIECE))
    return corpus.about(max(_SAMPLE_FRAMES, _SAMPLE_FRAMES_PER_STATE * n_states))


def _choose_size(plan: Plan, corpus: Corpus, workers: Workers) -> int:
    """Add states while the held-out likelihood clearly rises."""
    if plan.is_ergodic:
        corpus = corpus.cut(max(corpus.packed.lengths.sum() // _N_PIECES, 10))
    is_held = np.arange(len(corpus)) % _HELD_OUT_EVERY == 1
    training = corpus.take(~is_held)
    held_out = corpus.take(is_held) if is_held.any() else training
    guesses = Guesses(training, plan.family, _MOST_AUTO_STATES)
    scores: list[np.ndarray] = []
    best = 0
    for n_states in range(1, _MOST_AUTO_STATES + 1):
        if n_states > (best + 1) * (1 + _PATIENT_SHARE) + _PATIENCE:
            break
        model = _race(plan, n_states, training, guesses, workers)
        model = plan.family.grown(model, training, workers)
        found = log_likelihoods(
            model, held_out.packed, "forward", Purpose.TRAINING, workers
        )
        scores.append(found[:, 0] * held_out.weights)
        if not is_held.any():  # one sequence through ordered states: BIC must do
            scores[-1] -= model.n_parameters() * np.log(corpus.n_frames) / 2
        if _is_clearly_higher(scores[-1], scores[best]):
            best = n_states - 1
    return best + 1


def _is_clearly_higher(scores: np.ndarray, others: np.ndarray) -> bool:
    """By a standard error, and by what one more parameter gains from luck."""
    gains = scores - others
    return bool(gains.sum() > max(gains.std() * len(gains) ** 0.5, 2.0))


def _in_order(model: Model, corpus: Corpus, workers: Workers) -> Model:
    """Number ergodic states by their mean of the first feature, or of its codes."""
    states = model.states
    if isinstance(states, DiscreteStates):
        keys = states.probabilities[:, : states.sizes[0]] @ np.arange(states.sizes[0])
    elif isinstance(states, PoissonStates):
        keys = states.rates[:, 0]
    else:
        counts, sums = gather(model, corpus, workers).states[..., :2].sum(axis=1).T
        keys = sums / np.maximum(counts, 1e-300)
    order = np.argsort(keys, kind="stable")
    start, transitions, end = model.graphs.matrices(0)
    graphs = graph_of(start[order], transitions[np.ix_(order, order)], end[order])
    return Model(graphs, model.states.take(order))
