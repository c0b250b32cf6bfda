"""Turn scores into probabilities that can be believed.

Frames are far from independent, so raw posteriors are almost always 0 or 1. Scores
are scaled down until the typical training sequence wins by a set margin, since that
margin proves nearly the same wherever the best scale is measured on new speakers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._hmm.corpus import Corpus
from .._hmm.immutable import Immutable
from .._hmm.model import Model
from .._hmm.scoring import log_likelihoods
from .._hmm.workers import Workers

# Discriminative training widens margins on new data less than on its own.
_MARGIN_AFTER = {"ml": 6.5, "mmi": 10.5, "mce": 10.5}
_MAX_SEQUENCES = 512
_ROWS_AT_ONCE = 4096
_LENGTH_WEIGHT = 0.5
_LEAST_LENGTH_DEVIATION = 0.02
_LENGTH_F_RATIO = 8.0
_MOST_LENGTH_COST = 2.0  # so that length settles close calls only
_ERRORS_OF_OVERLAP = 0.1


@dataclass(frozen=True, eq=False)
class Calibration(Immutable):
    """Combines a sequence's scores, its length and the priors."""

    scale: float  # of a score, times the root of the sequence's length
    priors: np.ndarray
    # Scaled with the scores, priors leave the decision as Bayes' rule has it. They
    # get their full weight only where the classes overlap, and it is needed.
    prior_weight: float
    log_lengths: np.ndarray  # (2, words), the mean and the deviation
    length_weight: float

    @cached_property
    def _log_priors(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.priors)

    def logits(self, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Turn log-likelihoods, in place, into log-probabilities plus a constant."""
        factors = np.minimum(self.scale / np.sqrt(lengths), 1.0)[:, None]
        scores *= factors
        scores += np.maximum(factors, self.prior_weight) * self._log_priors
        if self.length_weight:
            for begin in range(0, len(scores), _ROWS_AT_ONCE):
                rows = slice(begin, begin + _ROWS_AT_ONCE)
                scores[rows] -= self._length_costs(lengths[rows])
        return scores

    def _length_costs(self, lengths: np.ndarray) -> np.ndarray:
        # Student's t, so that a length unlike every word's favours none.
        squares = (np.log(lengths)[:, None] - self.log_lengths[0]) ** 2
        costs = 2.5 * self.length_weight * np.log1p(squares / self._length_spread)
        costs -= costs.min(axis=1, keepdims=True)
        return np.minimum(costs, _MOST_LENGTH_COST, out=costs)

    @cached_property
    def _length_spread(self) -> float:
        return 4 * float(np.mean(self.log_lengths[1] ** 2) + _LEAST_LENGTH_DEVIATION**2)


def calibrate(
    model: Model,
    corpus: Corpus,
    workers: Workers,
    *,
    priors: np.ndarray,
    algorithm: str,
    criterion: str,
) -> Calibration:
    sample = corpus.balanced(_MAX_SEQUENCES)
    scale = float(np.sqrt(sample.packed.lengths.max()))  # it changes no score
    prior_weight = 1.0
    if len(priors) > 1:
        scores = log_likelihoods(model, sample.packed, algorithm, workers)
        scores /= np.sqrt(sample.packed.lengths)[:, None]
        scale = min(scale, _MARGIN_AFTER[criterion] / typical_margin(scores, sample))
        scale = _no_surer_than_training(scale, scores, sample)
        errors = np.average(margins(scores, sample.words) <= 0, weights=sample.weights)
        prior_weight = min(float(errors) / _ERRORS_OF_OVERLAP, 1.0)
    return Calibration(scale, priors, prior_weight, *_length_model(corpus, len(priors)))


def _no_surer_than_training(scale: float, scores: np.ndarray, corpus: Corpus) -> float:
    """Lower the scale while that fits even the training data better."""
    truth = np.arange(len(corpus)), corpus.words
    scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -20 / scale)

    def fit(scale: float) -> float:
        return float((corpus.weights * normalise(scale * scores)[truth]).sum())

    for _ in range(12):
        if fit(0.8 * scale) <= fit(scale):
            break
        scale *= 0.8
    return scale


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


def normalise(logits: np.ndarray) -> np.ndarray:
    """Return log-probabilities, in place."""
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits


def _length_model(corpus: Corpus, n_words: int) -> tuple[np.ndarray, float]:
    """Return each word's log-lengths, and how much they should count.

    That follows the share of their variance that lies between words, and is zero
    if chance could explain it.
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
    freedom = counts.sum() - n_words
    differ = (
        seen.all()
        and freedom >= 2 * n_words
        and (between * freedom > _LENGTH_F_RATIO * within * max(n_words - 1, 1))
    )
    weight = _LENGTH_WEIGHT * between / (between + within) if differ else 0.0
    return np.array([means, np.sqrt(variances)]), float(weight)
