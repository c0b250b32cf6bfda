"""More examples make a model that fits any sequence better, which is no evidence."""

import numpy as np
from scipy.optimize import minimize_scalar

from . import scaling
from .scaling import Scored
from .task import Task

_BIAS_DEVIATION = 1.0  # expected, in logits for each factor of e in a word's examples
_LIKE_SIZES = 0.25  # logarithms of numbers of examples, too close to need a bias


def log_sizes(task: Task, *, weighted: bool = False) -> np.ndarray:
    """Return the logarithm of each word's number of examples, less their mean."""
    weights = task.corpus.weights if weighted else None
    examples = np.bincount(task.corpus.words, weights, len(task.priors))
    sizes = np.log(np.where(examples > 0, examples, examples[examples > 0].min()))
    return sizes - sizes.mean()


def even_out(scored: Scored, sizes: np.ndarray, either_way: bool) -> np.ndarray:
    """Offset the words' sizes in the scores, in place. Return each bias a frame.

    A fold can also lean towards its small words, but the final model does not.
    """
    slope = _bias_per_size(scored, sizes[scored.words])
    biases = sizes * (slope if either_way else min(slope, 0.0))
    scored.scores[:] += scored.lengths[:, None] * biases[scored.words]
    scored.scores[:] -= scored.scores.max(axis=1, keepdims=True)
    return biases


def _bias_per_size(scored: Scored, sizes: np.ndarray) -> float:
    """Return the score a frame that offsets one unit of a word's size."""
    if np.ptp(sizes) < _LIKE_SIZES:
        return 0.0
    # Every word counts alike, and all together as much as their sequences can show.
    weights = 1 / np.bincount(scored.truth)[scored.truth]
    scored = scored._replace(
        weights=weights * weights.sum() / np.vecdot(weights, weights)
    )
    root_length = np.sqrt(scored.lengths.mean())
    shifts = np.sqrt(scored.lengths)[:, None] / root_length * sizes

    def best(slope: float) -> tuple[float, float]:
        scales, losses = scaling.log_losses(scored, slope * shifts)
        penalty = (slope / _BIAS_DEVIATION) ** 2 / 2
        return losses.min() + penalty, scales[losses.argmin()]

    bounds = -5 * _BIAS_DEVIATION, 5 * _BIAS_DEVIATION
    slope = minimize_scalar(
        lambda s: best(s)[0], bounds=bounds, options={"xatol": 0.02}
    ).x
    return float(slope / (best(slope)[1] * root_length))
