"""The recipe for hidden Markov models over symbols."""

from dataclasses import replace

import numpy as np

from .._data.parameters import check_size
from .._hmm.emissions.discrete import DiscreteStates
from .._hmm.model import Model
from .._hmm.training import gather
from .._hmm.workers import Workers
from . import sizing
from .calibration import calibrate
from .first_paths import FIRST_BLEND, first_paths
from .fitted import FittedModel
from .settings import Layout, Procedure
from .stages import maximise_likelihood
from .task import Task
from .trials import clearly_fewer, count_errors, trial_sample


def fit_discrete(
    task: Task, layout: Layout, alpha: float, procedure: Procedure, workers: Workers
) -> FittedModel:
    """Train and calibrate models that add `alpha` to every symbol's count."""
    if layout.topology is None:
        layout = replace(layout, topology=_choose_topology(task, alpha, workers))
    model = _start(task, layout, alpha, workers)
    trained = maximise_likelihood(model, task.corpus, procedure, workers)
    calibration = calibrate(
        trained.model,
        task.corpus,
        workers,
        priors=task.priors,
        algorithm=procedure.algorithm,
        criterion="ml",
    )
    return FittedModel(
        trained.model,
        task.vocabulary.classes,
        task.vocabulary.units,
        calibration,
        trained.history,
        alphabet=task.alphabet,
    )


def _choose_topology(task: Task, alpha: float, workers: Workers) -> str:
    if task.vocabulary.is_shared or len(task.priors) == 1:
        return "left-right"
    sample = replace(task, corpus=trial_sample(task.corpus))

    def errors(topology: str, n_passes: int) -> int:
        layout = Layout((None,) * len(task.priors), topology, silence=False)
        model = _start(sample, layout, alpha, workers)
        return count_errors(model, sample.corpus, workers, n_passes)

    usual = errors("left-right", 1)
    worth_trying = clearly_fewer(0, usual)
    if worth_trying and clearly_fewer(errors("ergodic", 6), usual):
        return "ergodic"
    return "left-right"


def _start(
    task: Task, layout: Layout, alpha: float, workers: Workers
) -> Model[DiscreteStates]:
    """Count symbols along a first guess at the alignment."""
    assert task.alphabet is not None
    corpus, sizes = task.corpus, task.alphabet.sizes
    auto_states = sizing.discrete_n_states(sizing.unit_lengths(task))
    graphs = sizing.make_graphs(task, layout, auto_states)
    check_size(
        4 * graphs.n_states * int(sizes.sum()),
        "Training the emission tables",
        "Lower n_states, or use fewer distinct symbols.",
    )
    sizing.check_lattice(graphs, corpus.packed)
    ordered = not layout.is_ergodic
    flat = np.tile(np.repeat(1 / sizes, sizes), (graphs.n_states, 1))
    model = Model(graphs, DiscreteStates(flat, sizes, alpha))
    paths = first_paths(graphs, corpus, ordered)
    statistics = gather(model, corpus, workers, paths=paths)
    counts = statistics.states
    if not ordered:
        # The guess gave each state symbols of its own. EM could not undo that.
        for word in range(graphs.n_words):
            states = graphs.states[graphs.nodes(word)]
            counts[states] = (counts[states] + counts[states].mean(axis=0)) / 2
    return Model(
        graphs.updated(statistics.starts, statistics.arcs, FIRST_BLEND),
        model.states.updated(counts),
    )
