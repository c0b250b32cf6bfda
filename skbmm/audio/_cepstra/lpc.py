"""Cepstra of an all-pole model of the spectrum (linear predictive coding)."""

import numpy as np
from scipy import fft


def lpc_cepstra(log_spectra: np.ndarray, n_cepstra: int) -> np.ndarray:
    """Return the log power of the residual, and ``n_cepstra - 1`` cepstra.

    The evenly spaced bins of `log_spectra` are taken to span the whole frequency
    axis, so no pole is spent outside the analysis band.
    """
    autocorrelation = fft.irfft(np.exp(log_spectra, dtype=float))[:, :n_cepstra]
    predictor, residual = _levinson(autocorrelation)
    cepstra = np.empty_like(autocorrelation)
    cepstra[:, 0] = np.log(residual)
    for n in range(1, n_cepstra):
        earlier = np.arange(1, n) / n * cepstra[:, 1:n] * predictor[:, n - 1 : 0 : -1]
        cepstra[:, n] = predictor[:, n] + earlier.sum(axis=1)
    return cepstra.astype(np.float32)


def _levinson(autocorrelation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's predictor, with lag k in column k, and residual power."""
    predictor = np.zeros_like(autocorrelation)
    # A trace of white noise keeps the residual of a pure tone positive.
    residual = autocorrelation[:, 0] * (1 + 1e-10)
    for n in range(1, autocorrelation.shape[1]):
        known = (predictor[:, 1:n] * autocorrelation[:, n - 1 : 0 : -1]).sum(axis=1)
        reflection = (autocorrelation[:, n] - known) / residual
        predictor[:, 1:n] -= reflection[:, None] * predictor[:, n - 1 : 0 : -1]
        predictor[:, n] = reflection
        residual *= 1 - reflection**2
    return predictor, residual
