"""Find out whether the words lie between stretches of background."""

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.scaler import Scaler
from ..._hmm.graphs import WordGraphs
from ..._hmm.training import gather, updated
from ..._hmm.workers import Workers
from .start import start_simple

_FRAMES_FOR_TRIAL = 1 << 12
_TRIAL_PASSES = 4


def silent_share(
    graphs: WordGraphs, corpus: Corpus, workers: Workers, scaler: Scaler
) -> float:
    """Try graphs with silence on a small model, and return its share of the frames.

    That is zero unless it is large, comes on both sides, and is unlike the rest.
    """
    sample = corpus.thinned(_FRAMES_FOR_TRIAL)
    model = start_simple(graphs, sample, workers, scaler)
    for _ in range(_TRIAL_PASSES):
        statistics = gather(model, sample, workers)
        model = updated(model, statistics)
    counts = statistics.states[:, 0, 0]
    # The first arc of a word is the loop on its leading silence.
    firsts = graphs.node_offsets[:-1]
    leading = (
        statistics.starts[firsts].sum()
        + statistics.arcs[graphs.arc_offsets[firsts]].sum()
    )
    shares = np.array([leading, counts[-1] - leading]) / counts.sum()
    means, variances = model.states.intercepts[-1], model.states.covariances[-1]
    unlikeness = (means**2 + variances - 1 - np.log(variances))[
        ..., scaler.factor > 0
    ].sum() / 2
    is_real = shares.sum() > 1 / 6 and shares.min() > 1 / 40 and unlikeness > 1
    return float(shares.sum()) if is_real else 0.0
