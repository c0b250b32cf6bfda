"""The one judge of what "auto" means: scores on sequences that a model never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._data.parameters import TooLargeError
from .._hmm.corpus import Corpus
from .._hmm.immutable import Immutable
from .._hmm.model import Model, Purpose
from .._hmm.packed import Packed
from .._hmm.scoring import condition_on_lengths, log_likelihoods
from .._hmm.workers import Workers
from .folds import Fold, make_folds
from .scaling import Scored, joined, sequence_losses
from .settings import Choices
from .size_bias import even_out, log_sizes
from .stages import Trained
from .task import Task
from .wild_rates import fit_wild_rates

# A challenger must lower the loss by this many standard errors, and by this
# much: about one more sequence right in a hundred. Smaller gains often come from
# fitting the speakers that the folds share.
_CLEAR_ERRORS, _LEAST_GAIN = 2.0, 0.02
_FRAMES_TO_CALIBRATE = 1 << 12  # a word, of its own training data
_HOPELESS_ERRORS = 3.0  # behind the leader by so many, a choice is out


@dataclass(frozen=True, eq=False)
class Trial:
    """A way to make a model, and the recursion that scores it."""

    train: Callable[[Task, Choices, Workers], Trained]
    algorithm: str


class HeldOut:
    """Scores choices on a task's folds, each at most once."""

    def __init__(self, task: Task, workers: Workers, effort: float = 1.0) -> None:
        self.folds = make_folds(task, effort)
        self._travelling = [_Parcel.of(fold) for fold in self.folds]
        self._workers, self._sizes = workers, log_sizes(task)
        self._scores: dict[tuple[Trial, Choices, int], Scored | None] = {}
        self._known_losses: dict[tuple[Trial, Choices, int], np.ndarray] = {}
        self._models: dict[tuple[Trial, Choices, int], Model] = {}

    def scores(self, trial: Trial, choices: Choices) -> list[Scored]:
        """Return each fold's scores, or nothing if its models would be too large."""
        return self._run(trial, [choices], len(self.folds))[0]

    def models(self, trial: Trial, choices: Choices) -> list[tuple[Model, Corpus]]:
        """Return the model behind each of the `scores`, and what it never saw."""
        folds = enumerate(self.folds if self.scores(trial, choices) else [])
        return [(self._models[trial, choices, k], fold.held_out) for k, fold in folds]

    def best(
        self,
        trial: Trial,
        usual: Choices,
        challengers: Sequence[Choices],
        n_errors: float = _CLEAR_ERRORS,
    ) -> Choices:
        """Return `usual`, unless a challenger is `n_errors` standard errors better."""
        if not (challengers and self.folds):
            return usual
        alive, leader = [usual, *challengers], usual
        for n_folds in range(1, len(self.folds) + 1):
            table = self._losses(trial, alive[:1], n_folds)
            if alive[0] is usual and usual in table:
                perfect = np.zeros_like(table[usual])
                if not is_lower(perfect, table[usual], n_errors):
                    continue  # so far, not even a perfect challenger would win
            table = self._losses(trial, alive, n_folds)
            if not table:
                return usual
            leader = min(table, key=lambda choices: table[choices].mean())
            alive = [
                c
                for c in table
                if not is_lower(table[leader], table[c], _HOPELESS_ERRORS)
            ]
            if len(alive) == 1:
                return leader
        if usual not in table:
            return leader
        is_clear = leader in table and is_lower(table[leader], table[usual], n_errors)
        return leader if is_clear else usual

    def _losses(
        self, trial: Trial, entrants: list[Choices], n_folds: int
    ) -> dict[Choices, np.ndarray]:
        results = zip(entrants, self._run(trial, entrants, n_folds), strict=True)
        table = {}
        for choices, folds in results:
            if not folds:
                continue
            if (key := (trial, choices, n_folds)) not in self._known_losses:
                scored = joined(folds)
                even_out(scored, self._sizes, either_way=True)
                self._known_losses[key] = sequence_losses(scored)
            table[choices] = self._known_losses[key]
        return table

    def _run(
        self, trial: Trial, entrants: list[Choices], n_folds: int
    ) -> list[list[Scored]]:
        keys = [[(trial, choices, k) for k in range(n_folds)] for choices in entrants]
        new = [key for row in keys for key in row if key not in self._scores]
        jobs = [(*self._travelling[k], choices) for _, choices, k in new]
        # A lone trial would leave the other threads idle.
        helpers = self._workers.threads() if len(jobs) == 1 else Workers()
        results = self._workers.map(_try, (trial, helpers), jobs)
        for key, result in zip(new, results, strict=True):
            self._scores[key] = None
            if result:
                self._models[key], self._scores[key] = result
        rows = [[self._scores[key] for key in row] for row in keys]
        return [[] if None in row else [s for s in row if s] for row in rows]


@dataclass(frozen=True, eq=False)
class _Parcel(Immutable):
    """A fold without its frames, which is light to send."""

    light: Fold

    @classmethod
    def of(cls, fold: Fold) -> tuple[Packed, "_Parcel"]:
        """Return a fold's sequences, and the rest of it."""
        training, held_out = fold.training.corpus.packed, fold.held_out.packed
        packed = Packed(
            training.values,
            np.r_[training.starts, held_out.starts],
            np.r_[training.lengths, held_out.lengths],
        )
        empty = replace(packed, values=packed.values[:0].copy())
        return packed, cls(_on_frames(fold, empty))

    def opened(self, packed: Packed) -> Fold:
        """Return the whole fold: in one process always the same, with its survey."""
        if "whole" not in vars(self):
            vars(self).setdefault("whole", _on_frames(self.light, packed))
        return vars(self)["whole"]


def _on_frames(fold: Fold, packed: Packed) -> Fold:
    n = len(fold.training.corpus)
    training = replace(fold.training.corpus, packed=packed.take(slice(n)))
    held_out = replace(fold.held_out, packed=packed.take(slice(n, None)))
    return fold._replace(
        training=replace(fold.training, corpus=training), held_out=held_out
    )


def _try(
    common: tuple[Trial, Workers], packed: Packed, parcel: _Parcel, choices: Choices
) -> tuple[Model, Scored] | None:
    (trial, workers), fold = common, parcel.opened(packed)
    try:
        model = trial.train(fold.training, choices, workers).model
    except TooLargeError:
        return None
    return model, score_fold(model, fold, trial.algorithm, workers)


def score_fold(model: Model, fold: Fold, algorithm: str, workers: Workers) -> Scored:
    """Score a fold's held-out sequences as a decision would."""
    corpus, packed = fold.held_out, fold.held_out.packed
    scores = log_likelihoods(model, packed, algorithm, Purpose.DECIDING, workers)
    condition_on_lengths(scores, model, packed.lengths, algorithm)
    evidence = np.zeros_like(scores)
    training = fold.training.corpus
    counts = model.states.count_wild(training.packed)
    if rates := fit_wild_rates(counts, training, model.graphs.n_words):
        evidence = rates.log_likelihoods(
            model.states.count_wild(packed), packed.lengths
        )
    return Scored(
        scores, packed.lengths, corpus.words, corpus.weights, fold.words, evidence
    )


def score_own_data(
    model: Model, task: Task, algorithm: str, workers: Workers
) -> Scored:
    """Score some of the training data, where nothing could be held out."""
    sample = task.corpus.thinned(_FRAMES_TO_CALIBRATE)
    whole = Fold(task, sample, np.arange(len(task.priors)), np.empty(0, int))
    return score_fold(model, whole, algorithm, workers)


def is_lower(
    losses: np.ndarray, others: np.ndarray, n_errors: float = _CLEAR_ERRORS
) -> bool:
    """Tell whether losses are clearly lower than others on the same sequences."""
    gains = others - losses
    luck = n_errors * gains.std() / len(gains) ** 0.5
    return bool(gains.mean() > max(luck, _LEAST_GAIN))
