"""Map each column to its rank among the training frames, as a normal deviate."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..._hmm.kernels import signals
from ..._hmm.packed import spread_evenly

_SHARES = np.linspace(0, 1, 65)
_LEVELS = ndtri(_SHARES.clip(0.002, 0.998))  # the extremes lie three deviations out
_SAME_VALUE = 1e-10  # for standardised signals; a smaller difference is rounding
_FRAMES_RANKED = 4096


@dataclass(frozen=True, eq=False)
class Quantiles:
    knots: np.ndarray  # (columns, k), rising
    levels: np.ndarray  # (columns, k)

    def apply(self, frames: np.ndarray) -> np.ndarray:
        """Return float32 frames, in which NaN stays NaN."""
        return signals.interpolate(
            np.ascontiguousarray(frames), self.knots, self.levels
        )


def fit_quantiles(frames: np.ndarray) -> Quantiles:
    ranked = np.sort(frames[spread_evenly(len(frames), _FRAMES_RANKED)].T)
    last = np.maximum((~np.isnan(ranked)).sum(axis=1, keepdims=True) - 1, 0)
    knots = np.nan_to_num(
        np.take_along_axis(ranked, np.rint(_SHARES * last).astype(int), 1)
    )
    # Equal knots share their middle level, so that rounding cannot move a tied value.
    is_tied = abs(knots[:, :, None] - knots[:, None]) < _SAME_VALUE
    return Quantiles(knots, is_tied @ _LEVELS / is_tied.sum(axis=2))
