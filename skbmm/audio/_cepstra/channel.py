"""Taking the microphone and room out of log spectra.

A fixed channel multiplies the power in each band, and so adds a constant to its
logarithm. Only the spectrum's shape is normalised here. Each frame's mean over the
bands is its loudness, which tells speech from background, and is left as it is.
"""

import math

import numpy as np
from scipy import signal

# Seconds. The pole is 0.95 at 100 frames a second.
_RASTA_MEMORY = 0.2


def remove_mean(log_spectra: np.ndarray) -> np.ndarray:
    """Subtract the recording's mean shape, which is its cepstral mean after c0."""
    mean = log_spectra.mean(axis=0)
    return log_spectra - (mean - mean.mean())


def rasta(log_spectra: np.ndarray, hop: float) -> np.ndarray:
    """High-pass each band over time, starting from a flat spectrum.

    This is the zero and pole of the RASTA filter, without the four-frame smoothing
    that would delay the shape behind the loudness.
    """
    n_bands = log_spectra.shape[1]
    loudness = log_spectra @ np.full((n_bands, 1), 1 / n_bands, dtype=np.float32)
    return signal.lfilter(*rasta_taps(hop), log_spectra - loudness, axis=0) + loudness


def rasta_taps(hop: float) -> np.ndarray:
    return np.array([[1, -1], [1, -math.exp(-hop / _RASTA_MEMORY)]], dtype=np.float32)


def j_rasta_floor(power: np.ndarray) -> float:
    """Return 1 / J, below which J-RASTA's ``log(1 + J x)`` is nearly linear.

    Noise adds to the power, so it is filtered out best on a linear scale. J follows
    the noise, taken here to be the quietest tenth of the frames.
    """
    return 3 * float(np.quantile(power, 0.1))
