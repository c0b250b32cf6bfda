"""Discriminative training of Gaussian states, links included.

The objective is the sum of a loss on each sequence's posterior, less a penalty for
leaving the likelihood estimate. For sequence n of weight w and length T, whose own
word has the posterior P under the logits ``sharpness * log-likelihood / T``:

    value = (mean T / sharpness) * sum_n w_n gain(P_n) - |position|**2 / 2

where ``gain`` is ``log P`` for MMI and ``P - 1`` for MCE. L-BFGS climbs it, and takes
no step that lowers it. SciPy's own would not do: the gradient here is cheap and
rough, which its line search cannot accept.
"""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.coordinates import FisherCoordinates
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.model import Model, Purpose
from ..._hmm.scoring import (
    chosen_log_likelihoods,
    condition_on_lengths,
    log_likelihoods,
)
from ..._hmm.training import gather
from ..._hmm.workers import Workers
from ..scaling import normalise
from ..settings import Procedure

# Scores are scaled so that the typical sequence wins by this much. Even a model
# with no training errors then has something to learn.
_MARGIN = 3.0
# The pull toward the likelihood estimate, in frames a Gaussian for each feature.
_STIFFNESS = 0.8
# The weakest rivals, up to this share of the total pull, cost much and teach little.
_IGNORED_PULL = 0.3
_LEAST_RELATIVE_GAIN = 0.01  # of the objective: less ends the climb
# In nats a value. Where words lie far apart, their margins would pay for any move, and
# a word whose own frames sink to the floor of its density no longer knows them.
_MOST_GIVEN_UP = 2.0
_PULLS_RANKED = 1 << 20  # enough of them to find where the weakest end
# In a larger vocabulary than this, only the closest third of the words are scored for
# a sequence after the start, within these bounds.
_LARGE_VOCABULARY, _FEWEST_CLOSE, _MOST_CLOSE = 7, 5, 12
_MEMORY = 5  # steps from which L-BFGS estimates the curvature
_MAX_TRIALS = 3  # lengths tried for a step; each scores the whole corpus


class _Point(NamedTuple):
    position: np.ndarray
    model: Model[GaussianStates]
    value: float
    errors: float
    fits: np.ndarray  # the log-likelihood of each word's own sequences
    pulls: np.ndarray  # how much the value falls with each rival word's score


class _Objective:
    """The objective, in units of log-likelihood, around one model."""

    def __init__(
        self,
        model: Model[GaussianStates],
        statistics: np.ndarray,
        corpus: Corpus,
        workers: Workers,
        criterion: str,
        algorithm: str,
    ) -> None:
        self.corpus, self.workers = corpus, workers
        self.criterion, self.algorithm = criterion, algorithm
        self.graphs, self.truth = model.graphs, (np.arange(len(corpus)), corpus.words)
        stiffness = np.full(len(statistics), _STIFFNESS * corpus.n_features)
        if model.graphs.silence:  # moved, it would hand background noise to the words
            stiffness[-1] = np.inf
        self.space = FisherCoordinates(model.states, statistics, stiffness)
        self.mean_length = corpus.n_frames / corpus.weights.sum()
        # A word with no example could only be pushed away from everything.
        examples = np.bincount(corpus.words, corpus.weights, model.graphs.n_words)
        self.unseen = examples == 0
        # Without these, the states would have to learn which words are common.
        self.log_priors = np.log(np.where(self.unseen, 1, examples))
        self.contests: tuple[np.ndarray, Corpus] | None = None
        scores = self._scores(model)
        if model.graphs.n_words > _LARGE_VOCABULARY:
            n = min(max(model.graphs.n_words // 3, _FEWEST_CLOSE), _MOST_CLOSE)
            is_close = scores >= np.partition(scores, -n)[:, [-n]]
            is_close[self.truth] = True
            scores[~is_close] = -np.inf
            self.contests = self._pairs_where(is_close)
        self.sharpness = _MARGIN / typical_margin(scores, corpus)
        self.origin = self._point(np.zeros(self.space.size), model, scores)

    def _scores(self, model: Model) -> np.ndarray:
        how = self.algorithm, Purpose.TRAINING, self.workers
        if self.contests is None:
            scores = log_likelihoods(model, self.corpus.packed, *how)
        else:
            rows, pairs = self.contests
            scores = np.full((len(self.corpus), model.graphs.n_words), -np.inf)
            scores[rows, pairs.words] = chosen_log_likelihoods(model, pairs, *how)
        condition_on_lengths(scores, model, self.corpus.packed.lengths, self.algorithm)
        scores /= self.corpus.packed.lengths[:, None]
        scores[:, self.unseen] = -np.inf
        return scores

    def at(self, position: np.ndarray) -> _Point:
        model = Model(self.graphs, self.space.states_at(position))
        return self._point(position, model, self._scores(model))

    def _point(
        self, position: np.ndarray, model: Model[GaussianStates], scores: np.ndarray
    ) -> _Point:
        errors = self.corpus.weights[margins(scores, self.corpus.words) <= 0].sum()
        frames = self.corpus.weights * self.corpus.packed.lengths
        fits = np.bincount(self.corpus.words, frames * scores[self.truth])
        scores *= self.sharpness
        scores += self.log_priors
        gains = normalise(scores)[self.truth]
        pulls = np.exp(scores, out=scores)
        if self.criterion == "mce":  # the chance of an error, not its logarithm
            gains = pulls[self.truth] - 1
            pulls *= pulls[self.truth][:, None]
        pulls[self.truth] = 0.0
        pulls *= (self.mean_length / self.corpus.packed.lengths)[:, None]
        total = _dot(self.corpus.weights, gains) * self.mean_length / self.sharpness
        return _Point(
            position,
            model,
            total - _dot(position, position) / 2,
            errors,
            fits,
            pulls.astype(np.float32),
        )

    def _pairs(self, pulls: np.ndarray) -> Corpus:
        """Weight sequences against their strong rivals, and as much for their word."""
        ranked = np.sort(pulls[:: 1 + pulls.size // _PULLS_RANKED], axis=None)
        totals = np.cumsum(ranked, dtype=float)
        least = ranked[np.searchsorted(totals, _IGNORED_PULL * totals[-1])]
        weights = -pulls * (pulls >= least)
        weights[self.truth] = -weights.sum(axis=1)
        rows, pairs = self._pairs_where(weights != 0)
        pairs.weights[:] *= weights[rows, pairs.words]
        return pairs

    def _pairs_where(self, is_chosen: np.ndarray) -> tuple[np.ndarray, Corpus]:
        """Return the rows of the chosen (sequence, word) pairs, and their corpus."""
        by_length = np.argsort(self.corpus.packed.lengths, kind="stable")
        words, rows = np.nonzero(is_chosen[by_length].T)
        return by_length[rows], replace(self.corpus.take(by_length[rows]), words=words)

    def slope(self, point: _Point) -> np.ndarray:
        """Return the gradient, from only the rivals that pull the hardest."""
        pairs = self._pairs(point.pulls)
        model, scale = point.model, abs(pairs.weights).max(initial=1e-300)
        pairs.weights[:] /= scale  # the slopes are summed in single precision
        sums = gather(
            model, pairs, self.workers, self.algorithm, slopes=not model.states.is_full
        ).states
        return scale * self.space.gradient(model.states, sums) - point.position


def train_discriminatively(
    model: Model[GaussianStates],
    statistics: np.ndarray | None,
    corpus: Corpus,
    procedure: Procedure,
    workers: Workers,
) -> tuple[Model[GaussianStates], np.ndarray, float]:
    """Return the improved model, and `History`'s `discriminative` and `given_up`.

    `statistics` are the states' from the last pass of EM, if they are at hand.
    """
    criterion, algorithm = procedure.criterion, procedure.algorithm
    if statistics is None:
        statistics = gather(model, corpus, workers, algorithm).states
    objective = _Objective(model, statistics, corpus, workers, criterion, algorithm)
    point = objective.origin
    history = [point.value]
    memory: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
    previous = None
    # The loss only stands in for the errors, so a model that has clearly more is
    # passed through but not returned.
    most_errors = point.errors + 2 * np.sqrt(point.errors + 1)
    frames = np.bincount(corpus.words, corpus.weights * corpus.packed.lengths)
    most_given_up = _MOST_GIVEN_UP * corpus.n_features * frames
    kept, n_kept = point, 1
    for _ in range(procedure.max_iter):
        slope = objective.slope(point)
        if previous is not None:
            moved, change = point.position - previous[0], previous[1] - slope
            if _dot(moved, change) > 0:
                memory.append((moved, change))
        previous = point.position, slope
        better = _search(objective, point, slope, _direction(slope, memory))
        if better is None:
            break
        if (objective.origin.fits - better.fits > most_given_up).any():
            break
        point = better
        history.append(point.value)
        if point.errors <= most_errors:
            kept, n_kept = point, len(history)
        workers.report(
            f"{criterion} step {len(history) - 1}: {point.value / corpus.n_frames:.5f}"
        )
        if history[-1] - history[-2] < _LEAST_RELATIVE_GAIN * -history[-1]:
            break
    given_up = float((objective.origin.fits - kept.fits).sum() / corpus.n_frames)
    return kept.model, np.array(history[:n_kept]) / corpus.n_frames, given_up


def _search(
    objective: _Objective, point: _Point, slope: np.ndarray, direction: np.ndarray
) -> _Point | None:
    """Shorten the step along `direction` until it gains, or give up."""
    promise = _dot(slope, direction)
    # At its best length, a step gains about half of what its slope promises.
    if not promise / 2 > _LEAST_RELATIVE_GAIN * -point.value > 0:
        return None
    step = min(1.0, -0.5 * point.value / promise)  # the value cannot pass zero
    for _ in range(_MAX_TRIALS):
        trial = objective.at(point.position + step * direction)
        gain = trial.value - point.value
        if gain > 0:
            return trial
        step *= max(0.1, 0.5 * step * promise / (step * promise - gain))
    return None


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    """Not by BLAS, whose rounding depends on its number of threads."""
    return float(np.einsum("i,i", a, b))


def _direction(
    slope: np.ndarray, memory: deque[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """Apply the L-BFGS estimate of the inverse curvature."""
    direction, shares = slope.copy(), []
    for moved, change in reversed(memory):
        shares.append(_dot(moved, direction) / _dot(moved, change))
        direction -= shares[-1] * change
    if memory:
        moved, change = memory[-1]
        direction *= _dot(moved, change) / _dot(change, change)
    for moved, change in memory:
        direction += (
            shares.pop() - _dot(change, direction) / _dot(moved, change)
        ) * moved
    return direction


def margins(scores: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Return by how much each sequence's own word beats its best rival."""
    rows = np.arange(len(words))
    own = scores[rows, words]
    scores[rows, words] = -np.inf
    result = own - scores.max(axis=1)
    scores[rows, words] = own
    return result


def typical_margin(scores: np.ndarray, corpus: Corpus) -> float:
    """Return the median margin, unless some words are much closer than that."""
    sizes = np.abs(margins(scores, corpus.words))

    def median(rows: slice) -> float:
        order = np.argsort(sizes[rows])
        totals = corpus.weights[rows][order].cumsum()
        return sizes[rows][order[np.searchsorted(totals, totals[-1] / 2)]]

    closest = min(median(rows) for _, rows in corpus.by_word())
    overall = median(slice(None))
    # Two words with the same examples have no margin at all.
    return float(max(min(overall, 2 * closest) if closest > 1e-3 else overall, 1e-3))
