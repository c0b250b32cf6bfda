"""Wild values as evidence, where some words have more of them than chance explains.

The states never see a wild value. But an impact or an alarm that only one class has
tells that class. So a sequence is asked whether it has any, and each word has its own
rate of such events: P(none in T frames) = exp(-rate * T).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from .._hmm.corpus import Corpus

# Events in a sequence of mean length, all equally likely before any are seen.
_EXPECTED_EVENTS = np.geomspace(1e-3, 5, 32)
_LEAST_LOG_ODDS = 2.0  # for rates by word against one rate, beyond the choice of cue


@dataclass(frozen=True, eq=False)
class WildRates:
    features: np.ndarray  # (cues, d), which features each cue watches
    rates: np.ndarray  # (cues, words), events a frame

    def log_likelihoods(self, counts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return (sequences, words), for `counts` of wild values, (sequences, d)."""
        total = np.zeros((len(lengths), self.rates.shape[1]))
        for watched, rates in zip(self.features, self.rates, strict=True):
            total += _log_chances(counts @ watched > 0, lengths, rates)
        return total


def fit_wild_rates(
    counts: np.ndarray, corpus: Corpus, n_words: int
) -> WildRates | None:
    """Watch each telling feature, or all as one if that explains more.

    `counts` are the corpus's wild values, of shape (sequences, d).
    """
    has_any = counts.sum(axis=0) > 0
    cues = np.vstack([np.ones_like(has_any), np.eye(len(has_any), dtype=bool)[has_any]])
    if len(cues) == 1:
        return None
    lengths = corpus.packed.lengths
    grid = _EXPECTED_EVENTS / lengths.mean()
    odds, rates = np.empty(len(cues)), np.empty((len(cues), n_words))
    for k, watched in enumerate(cues):
        fits = np.zeros((n_words, len(grid)))
        has_wild = counts @ watched > 0
        for word, span in corpus.by_word():
            fits[word] = _log_chances(has_wild[span], lengths[span], grid).sum(axis=0)
        apart, together = (
            logsumexp(f, axis=-1, b=1 / len(grid)).sum()
            for f in (fits, fits.sum(axis=0))
        )
        odds[k] = apart - together - _LEAST_LOG_ODDS - np.log(len(cues))
        rates[k] = softmax(fits, axis=1) @ grid
    telling = odds > 0
    if odds[0] >= odds[1:].clip(0).sum():
        telling[1:] = False
    else:
        telling[0] = False
    return WildRates(cues[telling], rates[telling]) if telling.any() else None


def _log_chances(
    has_wild: np.ndarray, lengths: np.ndarray, rates: np.ndarray
) -> np.ndarray:
    expected = np.minimum(lengths[:, None] * rates, _EXPECTED_EVENTS[-1])
    return np.where(has_wild[:, None], np.log(-np.expm1(-expected)), -expected)
