"""Short-time power spectra, gathered into frequency bands."""

import numpy as np
from scipy import fft


def mel_bands(
    frequencies: np.ndarray, band: tuple[float, float], n_bands: int
) -> np.ndarray:
    """Return (n_bins, n_bands) weights: triangles evenly spaced in mel, as Kaldi's."""
    low, high = np.log1p(np.divide(band, 700))
    edges, step = np.linspace(low, high, n_bands + 2, retstep=True)
    distance = np.abs(np.log1p(frequencies / 700)[:, None] - edges[1:-1])
    return np.maximum(1 - distance / step, 0).astype(np.float32)


def emphasize(samples: np.ndarray, coefficient: float, padding: int) -> np.ndarray:
    """Remove any DC offset, lift the highs, and add zeros on both sides."""
    centred = samples - np.add.reduce(samples) / np.float32(len(samples))
    padded = np.zeros(len(samples) + 2 * padding, dtype=np.float32)
    inner = padded[padding : padding + len(samples)]
    np.multiply(centred[:-1], np.float32(-coefficient), out=inner[1:])
    inner += centred
    return padded


def power_spectra(
    samples: np.ndarray, window: np.ndarray, hop: int, n_fft: int
) -> np.ndarray:
    """Return the (n_frames, n_fft // 2 + 1) powers of each whole window, or of one."""
    if len(samples) < len(window):
        samples = np.pad(samples, (0, len(window) - len(samples)))
    # A view of overlapping rows, made at a tenth of sliding_window_view's cost.
    frames = np.ndarray(
        shape=((len(samples) - len(window)) // hop + 1, len(window)),
        dtype=samples.dtype,
        buffer=samples,
        strides=(hop * samples.itemsize, samples.itemsize),
    )
    parts = fft.rfft(frames * window, n_fft).view(np.float32)
    parts *= parts
    return parts[:, ::2] + parts[:, 1::2]
