"""A sequence's length as evidence, where some words are longer than others."""

import numpy as np

from .._hmm.corpus import Corpus

_ROWS_AT_ONCE = 4096  # sequences whose length costs are held at once
_LENGTH_WEIGHT = 0.5  # if length alone told the words; it is less steady than frames
_LEAST_LENGTH_DEVIATION = 0.02  # of the logarithm, where all lengths are equal
_MOST_LENGTH_COST = 2.0  # in logits, so that length settles close calls only
_DEGREES_OF_FREEDOM = 4  # of the lengths' Student's t, so that an odd one favours none


def fit_lengths(corpus: Corpus, n_words: int) -> tuple[np.ndarray, float]:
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


def weigh_lengths(
    logits: np.ndarray, lengths: np.ndarray, log_lengths: np.ndarray, weight: float
) -> np.ndarray:
    """Lower the logits, in place, of the words for which a length is unusual."""
    if not weight:
        return logits
    means, deviations = log_lengths
    variance = deviations @ deviations / len(means) + _LEAST_LENGTH_DEVIATION**2
    for begin in range(0, len(logits), _ROWS_AT_ONCE):
        rows = slice(begin, begin + _ROWS_AT_ONCE)
        squares = (np.log(lengths[rows])[:, None] - means) ** 2
        costs = np.log1p(squares / (_DEGREES_OF_FREEDOM * variance))
        costs *= weight * (_DEGREES_OF_FREEDOM + 1) / 2
        costs -= costs.min(axis=1, keepdims=True)
        logits[rows] -= np.minimum(costs, _MOST_LENGTH_COST, out=costs)
    return logits
