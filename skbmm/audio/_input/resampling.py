"""Conversion between sampling rates."""

from fractions import Fraction
from functools import lru_cache

import numpy as np
from scipy import signal

HALF_TAPS = 16  # of the filter, in samples at the lower rate


def resample(samples: np.ndarray, rate: float, new_rate: int) -> np.ndarray:
    """Return float32 `samples` at `new_rate`."""
    if rate == new_rate:
        return samples
    up, down = ratio_of(rate, new_rate)
    if up == down:
        return samples
    # Padding with zeros would turn a DC offset into a click at each end.
    taps = _low_pass(max(up, down))
    return signal.resample_poly(samples, up, down, window=taps, padtype="edge")


def ratio_of(rate: float, new_rate: int) -> tuple[int, int]:
    # The filter grows with the ratio's terms. The usual rates stay exact, and any
    # other is off by 0.1% at most.
    return Fraction(new_rate / float(rate)).limit_denominator(1000).as_integer_ratio()


@lru_cache(maxsize=8)
def _low_pass(factor: int) -> np.ndarray:
    """Design the filter once per ratio, which takes longer than applying it."""
    taps = signal.firwin(2 * HALF_TAPS * factor + 1, 1 / factor, window=("kaiser", 6.0))
    return taps.astype(np.float32)
