"""Turn scores into probabilities that can be believed, by held-out sequences.

For a sequence of T frames and the factor f of `scaling`, a word's logit is

    f * (score - log P(the word ends after T frames) + T * bias) + w * log prior

plus a little for a typical length, and the evidence of any wild values.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._hmm.immutable import Immutable
from .._hmm.model import Model
from . import scaling
from .lengths import fit_lengths, weigh_lengths
from .scaling import Scored
from .size_bias import even_out, log_sizes
from .task import Task
from .wild_rates import WildRates, fit_wild_rates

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
        return weigh_lengths(scores, lengths, self.log_lengths, self.length_weight)


def calibrate(
    model: Model, task: Task, folds: list[Scored]
) -> tuple[Calibration, bool]:
    """Fit a calibration to the folds' scores, and tell if they are only guesses."""
    corpus, n_words, scored = task.corpus, len(task.priors), scaling.joined(folds)
    biases = even_out(scored, log_sizes(task), either_way=False)
    scale, doubt = scaling.cautious_scale(scored)
    guesses = scaling.logits(scored, scale).argmax(axis=1)
    rates = fit_wild_rates(model.states.count_wild(corpus.packed), corpus, n_words)
    lengths, weight = fit_lengths(corpus, n_words)
    calibration = Calibration(
        scale, task.priors, doubt, lengths, doubt * weight, biases, rates
    )
    return calibration, is_guessing(guesses, scored)


def is_guessing(guesses: np.ndarray, scored: Scored) -> bool:
    """Tell whether the words' mean recall is what luck could give."""
    counts = np.bincount(scored.truth)
    hits = np.bincount(scored.truth, guesses == scored.truth)[counts > 0]
    counts, chance = counts[counts > 0], 1 / len(scored.words)
    error = np.sqrt(chance * (1 - chance) * np.mean(1 / counts) / len(counts))
    lucky = min(chance + _LUCKY_ERRORS * error, (1 + chance) / 2)
    return bool(np.mean(hits / counts) < lucky and chance < 1)
