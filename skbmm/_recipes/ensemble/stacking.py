"""Weigh the members' votes by their log-loss on held-out sequences."""

import numpy as np
from scipy.optimize import minimize

from ..scaling import normalise

# A few dozen sequences cannot set several weights, so each is drawn to its usual value,
# as if that were known to within 1 / sqrt(this).
_STIFFNESS = 0.5
_LEAST_FIRST = 0.1  # so that something always breaks ties between equal priors


def stack(
    votes: np.ndarray,
    offsets: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    usual: np.ndarray,
) -> np.ndarray:
    """Return a weight for each of `votes`, which has shape (members, sequences, words).

    The logits are the weighted votes plus `offsets`. Only the last may be negative.
    """
    rows = np.arange(len(truth))

    def loss(mix: np.ndarray) -> tuple[float, np.ndarray]:
        logs = normalise(np.einsum("m,mij->ij", mix, votes) + offsets)
        misses = np.exp(logs)
        misses[rows, truth] -= 1
        penalty = _STIFFNESS * np.sum((mix - usual) ** 2) / 2
        value = penalty - np.vecdot(weights, logs[rows, truth])
        slope = np.einsum("mij,ij,i->m", votes, misses, weights)
        return value, slope + _STIFFNESS * (mix - usual)

    bounds = [(_LEAST_FIRST, None), *[(0, None)] * (len(usual) - 2), (None, None)]
    return minimize(loss, usual, jac=True, bounds=bounds).x
