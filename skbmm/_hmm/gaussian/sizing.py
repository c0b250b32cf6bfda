"""What "auto" means: sizes and shrinkage that follow the data.

The constants were chosen for five corpora at once; doc/benchmarks.rst says how.
"""

import numpy as np

from ..graphs import WordGraphs
from .regression import Prior

LOWEST_FLOOR = 1e-6
_MOST_STATES = 50
_MOST_GAUSSIANS = 12
_FRAMES_FOR_ONE_GAUSSIAN = 150
_VARIANCE_PRIOR_FRAMES = 300.0
# The variance, over words, of a log-variance at which words stop pooling theirs.
_UNLIKE_VARIANCES = 0.4


def auto_n_states(lengths: np.ndarray, roughness: float) -> np.ndarray:
    """Return the states for units of these mean lengths.

    Longer sequences get more, though not in proportion. Frames that are mostly
    noise show less of a shape, and get fewer.
    """
    lengths = np.sqrt(lengths * lengths.mean())  # a few examples say little of a word
    n_states = 0.55 * lengths**0.8 / np.sqrt(max(2 * roughness, 1.0))
    return np.rint(n_states).clip(1, _MOST_STATES).astype(int)


def auto_n_mix(counts: np.ndarray, d: int, full: bool) -> np.ndarray:
    """Return the Gaussians for states that have these numbers of frames."""
    frames = _FRAMES_FOR_ONE_GAUSSIAN * (max(d / 4, 1) if full else 1)
    return np.rint(np.sqrt(counts / frames)).clip(1, _MOST_GAUSSIANS).astype(int)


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
