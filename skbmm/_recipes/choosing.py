"""Settle what the user left at "auto", one question at a time, and wrap up a model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._hmm.workers import Workers
from .calibration import calibrate
from .fitted import FittedModel
from .folds import Fold
from .held_out import HeldOut, Trial, score_fold
from .rejection import usual_margins
from .settings import Choices
from .stages import Trained
from .task import Task

_DETAILS = 0.25, 2.0  # times the usual number of states
_LONGEST_LAYOUT = 256  # frames, up to which equal lengths may get a state each
_MOST_ERGODIC_TRIAL = 32  # states; more would cost far more than the fit itself
_FRAMES_TO_CALIBRATE = 1 << 12  # a word, of its own training data


def choose(
    task: Task,
    judge: HeldOut,
    trial: Trial,
    choices: Choices,
    *,
    poolings: Sequence[str] = (),
    orders: Sequence[int] = (),
) -> Choices:
    """Try the alternatives to each open choice against the best so far."""
    layout, lengths = task.layout, task.corpus.packed.lengths

    def ask(name: str, values: Iterable[Any]) -> Choices:
        others = [value for value in values if value != getattr(choices, name)]
        return judge.best(
            trial, choices, [replace(choices, **{name: v}) for v in others]
        )

    if lengths.max() == 1:  # frames have no order
        return ask("pooling", poolings)
    # These are all answers to what a frame's place in time tells, so they compete.
    one_state = [replace(choices, detail=0.0)] if None in layout.n_states else []
    kinds = one_state + [
        replace(size, order=k) for size in [choices, *one_state] for k in orders
    ]
    if may_be_ergodic(task):
        kinds.append(replace(choices, topology="ergodic"))
    may_be_silent = layout.silence is None and isinstance(choices.topology, str)
    may_be_silent = may_be_silent and not choices.is_ergodic
    silent = [replace(choices, silence=True)] if may_be_silent else []
    plain, choices = choices, judge.best(trial, choices, kinds + silent)
    if choices is plain:  # one more state is little to risk, so it needs less proof
        choices = judge.best(trial, choices, silent, n_errors=1.0)
    choices = ask("pooling", poolings)
    if None in layout.n_states:
        is_fixed = lengths.min() == lengths.max() <= _LONGEST_LAYOUT
        one_each = is_fixed and not (choices.is_ergodic or choices.silence)
        details = [*_DETAILS, np.inf] if one_each else _DETAILS
        before, choices = choices, ask("detail", details)
        if choices is not before and orders:
            choices = ask("order", [0, *orders])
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
        whole = Fold(task, sample, np.arange(len(task.priors)), np.empty(0, int))
        folds = [score_fold(trained.model, whole, trial.algorithm, workers)]
    calibration, is_guessing = calibrate(trained.model, task, folds)
    known = judge.models(trial, choices) or [(trained.model, task.corpus)]
    examples = np.bincount(task.corpus.words, task.corpus.weights, len(task.priors))
    return FittedModel(
        trained.model,
        task.vocabulary.classes,
        task.vocabulary.units,
        calibration,
        replace(trained.history, is_guessing=is_guessing and bool(held_out)),
        usual_margins(known, trial.algorithm, bool(held_out), workers),
        np.outer([1.0, 0.0, 0.0], examples),
        alphabet=task.alphabet,
    )
