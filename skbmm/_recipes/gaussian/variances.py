"""What keeps the variances sane where there is little data."""

from dataclasses import replace

import numpy as np

from ..._hmm.emissions.gaussian.regression import Prior
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.graphs import WordGraphs
from ..._hmm.model import Model

LOWEST_FLOOR = 1e-6
_VARIANCE_PRIOR_FRAMES = 300.0
# The variance, over words, of a log-variance at which words stop pooling theirs.
_UNLIKE_VARIANCES = 0.4


def with_prior(model: Model[GaussianStates], statistics: np.ndarray) -> GaussianStates:
    """Return single-Gaussian states with the prior that their statistics suggest."""
    states = model.states
    none = replace(states.prior, floor=LOWEST_FLOOR, strength=0.0)
    variances = replace(states, prior=none).updated(statistics).variances[:, 0, 0]
    prior = auto_prior(variances, statistics[:, 0, 0], model.graphs)
    return replace(states, prior=prior)


def auto_prior(variances: np.ndarray, counts: np.ndarray, graphs: WordGraphs) -> Prior:
    """Shrink every Gaussian's variances toward those pooled over all states.

    Frames are far from independent, so the pull is strong. But a feature whose
    variance differs much between words may tell them apart by just that, and is
    pooled within each word.
    """
    firsts = np.flatnonzero(np.diff(graphs.state_units, prepend=-1))
    squares = np.add.reduceat(variances * counts[:, None], firsts)
    frames = np.add.reduceat(counts, firsts)[:, None] + 1e-300
    own = np.log(np.maximum(squares / frames, LOWEST_FLOOR))
    pooled = np.log(np.maximum(squares.sum(axis=0) / frames.sum(), LOWEST_FLOOR))
    words = slice(len(graphs.unit_sizes))
    spread = own[words].var(axis=0) - np.mean(40 / frames[words].clip(1))  # less chance
    alike = 1 / (1 + (spread.clip(0) / _UNLIKE_VARIANCES) ** 4)
    targets = np.exp(alike * pooled + (1 - alike) * own)
    floor = max(0.01 * targets.mean(axis=1).min(), LOWEST_FLOOR)
    return Prior(floor, targets[graphs.state_units], _VARIANCE_PRIOR_FRAMES, ridge=0.0)
