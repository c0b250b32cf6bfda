"""The recipe for Gaussian-mixture hidden Markov models."""

from dataclasses import replace

import numpy as np

from ..._hmm.emissions.gaussian.scaler import fit_scaler
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.graphs import WordGraphs
from ..._hmm.workers import Workers
from .. import sizing
from ..calibration import calibrate
from ..fitted import FittedModel
from ..settings import Layout, Mixtures, Procedure
from ..stages import Trained, maximise_likelihood
from ..task import Task
from .discriminative import train_discriminatively
from .mixtures import grow_mixtures
from .silence import silent_share
from .start import start_gaussian


def fit_gaussian(
    task: Task,
    layout: Layout,
    mixtures: Mixtures,
    procedure: Procedure,
    workers: Workers,
) -> FittedModel:
    trained = train_gaussian(task, layout, mixtures, procedure, workers)
    trained = apply_criterion(trained, task, procedure, workers)
    return calibrated(trained, task, procedure, workers)


def train_gaussian(
    task: Task,
    layout: Layout,
    mixtures: Mixtures,
    procedure: Procedure,
    workers: Workers,
) -> Trained[GaussianStates]:
    """Size the model, and train it by likelihood."""
    corpus = task.corpus
    scaler = fit_scaler(corpus, workers)

    def build(layout: Layout, sounding: float = 1.0) -> WordGraphs:
        lengths = sounding * sizing.unit_lengths(task)
        auto_states = sizing.gaussian_n_states(lengths, scaler.roughness)
        graphs = sizing.make_graphs(task, layout, auto_states)
        n_components = graphs.n_states * (mixtures.n_mix or 1)
        sizing.check_statistics(n_components, corpus.n_features, 0, mixtures.full)
        sizing.check_lattice(graphs, corpus.packed)
        return graphs

    graphs = build(layout)
    in_order = isinstance(layout.topology, str) and not layout.is_ergodic
    if layout.silence is None and in_order and graphs.n_words > 1:
        # Few states, or a word's own would model the silence around it.
        trial = Layout((None,) * len(layout.n_states), layout.topology, silence=True)
        share = silent_share(build(trial, 2 / 3), corpus, workers, scaler)
        if share:
            graphs = build(replace(layout, silence=True), 1 - share)
    model, counts = start_gaussian(
        graphs, corpus, workers, scaler, mixtures, not layout.is_ergodic
    )
    model = grow_mixtures(model, counts, corpus, workers, mixtures, procedure.e_step)
    return maximise_likelihood(model, corpus, procedure, workers)


def apply_criterion(
    trained: Trained[GaussianStates], task: Task, procedure: Procedure, workers: Workers
) -> Trained[GaussianStates]:
    """Go on from the likelihood estimate to the procedure's criterion."""
    model, objectives = trained.model, np.empty(0)
    if procedure.criterion != "ml" and len(task.corpus.by_word()) > 1:
        model, objectives = train_discriminatively(
            model, task.corpus, procedure, workers
        )
    return Trained(model, replace(trained.history, discriminative=objectives))


def calibrated(
    trained: Trained, task: Task, procedure: Procedure, workers: Workers
) -> FittedModel:
    moved = len(trained.history.discriminative) > 1
    calibration = calibrate(
        trained.model,
        task.corpus,
        workers,
        priors=task.priors,
        algorithm=procedure.algorithm,
        criterion="mmi" if moved else "ml",
    )
    vocabulary = task.vocabulary
    return FittedModel(
        trained.model,
        vocabulary.classes,
        vocabulary.units,
        calibration,
        trained.history,
    )
