"""Turn scores into probabilities that can be believed."""

from dataclasses import dataclass

import numpy as np

from .corpus import Corpus
from .model import Model
from .record import Record
from .workers import Workers


@dataclass(frozen=True, eq=False)
class Calibration(Record):
    scale: float

    def logits(
        self, scores: np.ndarray, lengths: np.ndarray, priors: np.ndarray
    ) -> np.ndarray:
        """Turn log-likelihoods, in place, into log-probabilities plus a constant."""
        scores *= (self.scale / lengths)[:, None]
        with np.errstate(divide="ignore"):
            scores += np.log(priors)
        return scores


def calibrate(model: Model, corpus: Corpus, workers: Workers) -> Calibration:
    return Calibration(3.0)


def normalise(logits: np.ndarray) -> np.ndarray:
    """Return log-probabilities, in place."""
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits


def length_statistics(corpus: Corpus, n_words: int) -> np.ndarray:
    """Return the mean and deviation of log-length per word; overall if it is unseen."""
    logs = np.log(corpus.packed.lengths)
    sums = np.array([np.bincount(corpus.words, corpus.weights * logs**k, n_words) for k in range(3)])
    sums[:, sums[0] == 0] = sums.sum(axis=1, keepdims=True)
    means = sums[1] / sums[0]
    return np.column_stack([means, np.sqrt(np.maximum(sums[2] / sums[0] - means**2, 0))])
