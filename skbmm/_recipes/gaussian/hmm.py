"""The recipe for Gaussian-mixture hidden Markov models."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.workers import Workers
from ..choosing import choose, finish
from ..fitted import FittedModel
from ..held_out import HeldOut, Trial
from ..settings import GAUSSIAN_TOL, Choices, Mixtures, Procedure
from ..stages import Trained, maximise_likelihood
from ..survey import survey
from ..task import Task
from .discriminative import train_discriminatively
from .mixtures import grow_mixtures
from .start import start_gaussian


def fit_gaussian(
    task: Task, mixtures: Mixtures, procedure: Procedure, workers: Workers
) -> FittedModel:
    judge, trial = HeldOut(task, workers), hmm_trial(mixtures, procedure)
    choices = choose_hmm(task, judge, trial, mixtures, workers)
    trained = train_gaussian(mixtures, procedure, task, choices, workers)
    return finish(trained, task, judge, trial, choices, workers)


def hmm_trial(mixtures: Mixtures, procedure: Procedure) -> Trial:
    procedure = procedure.no_finer_than(GAUSSIAN_TOL)
    return Trial(partial(train_gaussian, mixtures, procedure), procedure.algorithm)


def choose_hmm(
    task: Task, judge: HeldOut, trial: Trial, mixtures: Mixtures, workers: Workers
) -> Choices:
    """Settle the topology, silence, size and pooling, and whether any value is wild."""
    choices = task.layout.plain_choices
    if judge.folds and survey(task.corpus, workers).has_wild:
        choices = judge.best(trial, choices, [replace(choices, trust_all=True)])
    poolings = ("word", "state") if mixtures.floor is None else ()
    return choose(task, judge, trial, choices, poolings=poolings)


def train_gaussian(
    mixtures: Mixtures,
    procedure: Procedure,
    task: Task,
    choices: Choices,
    workers: Workers,
) -> Trained[GaussianStates]:
    """Size the model, and train it by likelihood and then by the criterion."""
    corpus, pooling = task.corpus, choices.pooling
    features = survey(corpus, workers, trust_all=choices.trust_all)
    model, counts = start_gaussian(task, mixtures, choices, features, workers)
    model = grow_mixtures(
        model, counts, corpus, workers, features, mixtures, pooling, procedure.e_step
    )
    trained = maximise_likelihood(model, corpus, procedure, workers)
    return apply_criterion(trained, task, procedure, workers)


def apply_criterion(
    trained: Trained[GaussianStates], task: Task, procedure: Procedure, workers: Workers
) -> Trained[GaussianStates]:
    """Go on from the likelihood estimate to the procedure's criterion."""
    model, objectives, given_up = trained.model, np.empty(0), 0.0
    if procedure.criterion != "ml" and len(task.corpus.by_word()) > 1:
        model, objectives, given_up = train_discriminatively(
            model, trained.statistics, task.corpus, procedure, workers
        )
    return Trained(
        model, replace(trained.history, discriminative=objectives, given_up=given_up)
    )
