"""Choose between two kinds of model, by the errors of small ones on a sample.

Nothing is held out. The usual kind stays unless the other is clearly better even on
the data that both have seen.
"""

import numpy as np

from .._hmm.corpus import Corpus
from .._hmm.model import Model
from .._hmm.scoring import log_likelihoods
from .._hmm.training import refined
from .._hmm.workers import Workers
from .calibration import margins

_SEQUENCES = 256
_FRAMES_A_WORD = 1 << 13


def trial_sample(corpus: Corpus) -> Corpus:
    return corpus.balanced(_SEQUENCES).thinned(_FRAMES_A_WORD)


def count_errors(
    model: Model, corpus: Corpus, workers: Workers, n_passes: int = 0
) -> int:
    """Return how many sequences a model gets wrong after so many passes of EM."""
    model = refined(model, corpus, workers, n_passes)
    scores = log_likelihoods(model, corpus.packed, "forward", workers)
    return int((margins(scores, corpus.words) <= 0).sum())


def clearly_fewer(errors: float, other: float) -> bool:
    """Tell whether a count is under another by more than chance explains."""
    return bool(other - errors > 2 * np.sqrt(errors + other))
