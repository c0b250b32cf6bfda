"""Settle what the user left at "auto", one question at a time, and wrap up a model."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._hmm.workers import Workers
from .calibration import calibrate
from .fitted import FittedModel
from .folds import Fold
from .held_out import HeldOut, Trial, score_fold
from .settings import Choices
from .stages import Trained
from .task import Task

_DETAILS = 0.0, 0.25, 2.0  # times the usual number of states; none at all means one
_LONGEST_LAYOUT = 256  # frames, up to which equal lengths may get a state each
_MOST_ERGODIC_TRIAL = 32  # states; more would cost far more than the fit itself
_FRAMES_TO_CALIBRATE = 1 << 12  # a word, of its own training data


def choose(
    task: Task, judge: HeldOut, trial: Trial, **more: tuple[Any, ...]
) -> Choices:
    """Try each open choice against the best so far. `more` are further alternatives."""
    layout, lengths = task.layout, task.corpus.packed.lengths
    choices = layout.plain_choices

    def ask(name: str, *values: Any) -> Choices:
        return judge.best(
            trial, choices, [replace(choices, **{name: v}) for v in values]
        )

    if "trust_all" in more:  # it changes what every other question is about
        choices = ask("trust_all", *more.pop("trust_all"))
    if lengths.max() > 1:
        orders = [replace(choices, topology="ergodic")] if may_be_ergodic(task) else []
        if (
            layout.silence is None
            and isinstance(choices.topology, str)
            and not choices.is_ergodic
        ):
            orders.append(replace(choices, silence=True))
        choices = judge.best(trial, choices, orders)
    for name, values in more.items():
        choices = ask(name, *values)
    if None in layout.n_states and lengths.max() > 1:
        is_fixed = lengths.min() == lengths.max() <= _LONGEST_LAYOUT
        one_each = is_fixed and not (choices.is_ergodic or choices.silence)
        choices = ask("detail", *_DETAILS, *[np.inf] * int(one_each))
    return choices


def may_be_ergodic(task: Task) -> bool:
    """Tell whether the topology is open. Units and silence need an order."""
    layout = task.layout
    largest = max(size or 0 for size in layout.n_states)
    needs_order = task.vocabulary.is_shared or layout.silence
    return (
        layout.topology is None and not needs_order and largest <= _MOST_ERGODIC_TRIAL
    )


def finish(
    trained: Trained,
    task: Task,
    judge: HeldOut,
    trial: Trial,
    choices: Choices,
    workers: Workers,
) -> FittedModel:
    """Calibrate a model by the held-out scores of the trial that matches it."""
    folds = held_out = judge.scores(trial, choices)
    if not held_out:  # then its own training data must do
        sample = task.corpus.thinned(_FRAMES_TO_CALIBRATE)
        whole = Fold(task, sample, np.arange(len(task.priors)))
        folds = [score_fold(trained.model, whole, trial.algorithm, workers)]
    calibration, is_guessing = calibrate(trained.model, task, folds)
    return FittedModel(
        trained.model,
        task.vocabulary.classes,
        task.vocabulary.units,
        calibration,
        replace(trained.history, is_guessing=is_guessing and bool(held_out)),
        alphabet=task.alphabet,
    )
