"""The recipe for hidden Markov models over symbols."""

from dataclasses import replace
from functools import partial

from .._data.parameters import check_size
from .._hmm.emissions.discrete import DiscreteStates, even_states
from .._hmm.model import Model
from .._hmm.training import gather
from .._hmm.workers import Workers
from . import first_paths, sizing
from .backing_off import with_contexts
from .choosing import choose, finish
from .fitted import FittedModel
from .held_out import HeldOut, Trial
from .settings import DISCRETE_TOL, Choices, Procedure
from .smoothing import pseudo_counts
from .stages import Trained, maximise_likelihood
from .task import Task

_ORDERS = 1, 2, 6  # tried; backing off makes a few too many nearly harmless


def fit_discrete(
    task: Task,
    alpha: float | None,
    order: int | None,
    procedure: Procedure,
    workers: Workers,
) -> FittedModel:
    """Train and calibrate models that add `alpha` to every symbol's count."""
    train = partial(_train, alpha, procedure.no_finer_than(DISCRETE_TOL))
    judge, trial = HeldOut(task, workers), Trial(train, procedure.algorithm)
    plain = replace(task.layout.plain_choices, order=order or 0)
    choices = choose(task, judge, trial, plain, orders=_ORDERS if order is None else ())
    trained = _train(alpha, procedure, task, choices, workers)
    return finish(trained, task, judge, trial, choices, workers)


def _train(
    alpha: float | None,
    procedure: Procedure,
    task: Task,
    choices: Choices,
    workers: Workers,
) -> Trained[DiscreteStates]:
    model = _start(task, choices, alpha, workers)
    trained = maximise_likelihood(model, task.corpus, procedure, workers)
    if not choices.order:
        return trained
    # No more EM: each sequence's own n-grams would only hold it to this alignment.
    model = with_contexts(
        trained.model, task.corpus, choices.order, procedure.e_step, workers
    )
    return Trained(model, trained.history)


def _start(
    task: Task, choices: Choices, alpha: float | None, workers: Workers
) -> Model[DiscreteStates]:
    """Count symbols along a first guess at the alignment."""
    assert task.alphabet is not None
    corpus, sizes = task.corpus, task.alphabet.sizes
    auto_states = sizing.auto_n_states(sizing.unit_lengths(task), 0.0, choices)
    graphs = sizing.make_graphs(task, choices, auto_states)
    check_size(
        4 * graphs.n_states * int(sizes.sum()),
        "Training the emission tables",
        "Lower n_states, or use fewer distinct symbols.",
    )
    if choices.is_ergodic:
        paths = first_paths.clusters(graphs, corpus, None)
    else:
        paths = first_paths.equal_stretches(graphs, corpus)
    states = even_states(sizes, graphs.n_states, alpha or 0.0)
    statistics = gather(Model(graphs, states), corpus, workers, paths=paths)
    counts = statistics.states
    if alpha is None:
        added = pseudo_counts(counts[:, 0], graphs.state_units, sizes)
        states = replace(states, alpha=added)
    if choices.is_ergodic:
        # The guess gave each state symbols of its own. EM could not undo that.
        for word in range(graphs.n_words):
            own = graphs.states[graphs.nodes(word)]
            counts[own] = (counts[own] + counts[own].mean(axis=0)) / 2
    return Model(
        graphs.updated(statistics.starts, statistics.arcs, first_paths.FIRST_BLEND),
        states.updated(counts),
    )
