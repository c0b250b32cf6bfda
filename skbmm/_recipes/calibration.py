"""Turn scores into probabilities that can be believed, by held-out sequences.

For a sequence of T frames and the factor f of `scaling`, a word's logit is

    f * (score - log P(the word ends after T frames) + T * bias) + w * log prior

plus a little for a typical length, and the evidence of any wild values.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._hmm.corpus import Corpus
from .._hmm.immutable import Immutable
from .._hmm.model import Model
from . import scaling
from .scaling import Scored
from .size_bias import even_out, log_sizes
from .task import Task
from .wild_rates import WildRates, fit_wild_rates

_ROWS_AT_ONCE = 4096  # sequences whose length costs are held at once
_LENGTH_WEIGHT = 0.5  # if length alone told the words; it is less steady than frames
_LEAST_LENGTH_DEVIATION = 0.02  # of the logarithm, where all lengths are equal
_MOST_LENGTH_COST = 2.0  # in logits, so that length settles close calls only
_DEGREES_OF_FREEDOM = 4  # of the lengths' Student's t, so that an odd one favours none
_LUCKY_ERRORS = 2.33  # standard errors that guessing beats once in a hundred times


@dataclass(frozen=True, eq=False)
class Calibration(Immutable):
    """Combines a sequence's scores, its length, its wild values and the priors."""

    scale: float
    priors: np.ndarray  # (words,)
    prior_weight: float  # the priors are scaled by f, or by this if it is more
    log_lengths: np.ndarray  # (2, words), the mean and the deviation
    length_weight: float
    # (words,), a frame: what makes up for a word's having fewer examples than others.
    # Models of release 0.1.0 have none. Their scores keep the chance of the length.
    biases: np.ndarray | None
    wild_rates: WildRates | None = None

    @cached_property
    def log_priors(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.priors)

    def logits(
        self, scores: np.ndarray, lengths: np.ndarray, wild: np.ndarray | None
    ) -> np.ndarray:
        """Turn scores given the lengths, in place, into logits.

        `wild` counts each sequence's wild values by feature, if there are `wild_rates`.
        """
        factors = scaling.factors(self.scale, lengths)
        if self.biases is not None:
            scores += lengths[:, None] * self.biases
        scores *= factors
        scores += np.maximum(factors, self.prior_weight) * self.log_priors
        if self.wild_rates is not None and wild is not None:
            scores += self.wild_rates.log_likelihoods(wild, lengths)
        if self.length_weight:
            for begin in range(0, len(scores), _ROWS_AT_ONCE):
                rows = slice(begin, begin + _ROWS_AT_ONCE)
                scores[rows] -= self._length_costs(lengths[rows])
        return scores

    def _length_costs(self, lengths: np.ndarray) -> np.ndarray:
        squares = (np.log(lengths)[:, None] - self.log_lengths[0]) ** 2
        costs = np.log1p(squares / (_DEGREES_OF_FREEDOM * self._length_variance))
        costs *= self.length_weight * (_DEGREES_OF_FREEDOM + 1) / 2
        costs -= costs.min(axis=1, keepdims=True)
        return np.minimum(costs, _MOST_LENGTH_COST, out=costs)

    @cached_property
    def _length_variance(self) -> float:
        return float(np.mean(self.log_lengths[1] ** 2) + _LEAST_LENGTH_DEVIATION**2)


def calibrate(
    model: Model, task: Task, folds: list[Scored]
) -> tuple[Calibration, bool]:
    """Fit a calibration to the folds' scores, and tell if they are only guesses."""
    corpus, n_words, scored = task.corpus, len(task.priors), scaling.joined(folds)
    biases = even_out(scored, log_sizes(task), either_way=False)
    scale, doubt = scaling.cautious_scale(scored)
    guesses = scaling.logits(scored, scale).argmax(axis=1)
    rates = fit_wild_rates(model.states.count_wild(corpus.packed), corpus, n_words)
    lengths, weight = _length_model(corpus, n_words)
    calibration = Calibration(
        scale, task.priors, doubt, lengths, doubt * weight, biases, rates
    )
    return calibration, is_guessing(guesses, scored)


def is_guessing(guesses: np.ndarray, scored: Scored) -> bool:
    """Tell whether the words' mean recall is what luck could give."""
    counts = np.bincount(scored.truth)
    recall = np.mean(
        np.bincount(scored.truth, guesses == scored.truth)[counts > 0]
        / counts[counts > 0]
    )
    chance = 1 / len(scored.words)
    error = np.sqrt(
        chance * (1 - chance) * np.mean(1 / counts[counts > 0]) / (counts > 0).sum()
    )
    return bool(
        recall < min(chance + _LUCKY_ERRORS * error, (1 + chance) / 2) and chance < 1
    )


def _length_model(corpus: Corpus, n_words: int) -> tuple[np.ndarray, float]:
    """Return each word's log-lengths, and how much they should count.

    That follows the share of their variance that lies between the words, less what
    chance would put there.
    """
    logs = np.log(corpus.packed.lengths)
    sums = np.array(
        [np.bincount(corpus.words, corpus.weights * logs**k, n_words) for k in range(3)]
    )
    counts, seen = sums[0].copy(), sums[0] > 0
    sums[:, ~seen] = sums.sum(axis=1, keepdims=True)
    means = sums[1] / sums[0]
    variances = np.maximum(sums[2] / sums[0] - means**2, 0)
    between = (counts * (means - np.average(means, weights=counts)) ** 2).sum()
    within = (counts * (variances + _LEAST_LENGTH_DEVIATION**2)).sum()
    share = between / (between + within) - 3 * n_words / len(corpus)
    weight = _LENGTH_WEIGHT * max(share, 0.0) if seen.all() else 0.0
    return np.array([means, np.sqrt(variances)]), float(weight)
