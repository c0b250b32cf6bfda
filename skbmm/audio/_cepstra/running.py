"""Cepstra of a sound that has no known end, every 10 ms.

`SpeechFeatures` measures levels against a recording's loudest frame. Here they are
measured against the last second, so gain still makes no difference. Every sum has a
fixed order, so the size of the pieces changes no bit.
"""

import numpy as np
from scipy import fft, ndimage, signal, sparse

from ..._hmm.kernels import frames as kernels
from .._input.spectra import mel_bands, power_spectra
from .channel import rasta_taps
from .rate import LOWEST_FREQUENCY

RATE = 16000
HOP = RATE // 100
_WINDOW = np.hamming(400).astype(np.float32)
_N_BANDS, _N_CEPSTRA = 20, 13
_MEMORY = 101  # frames, of the loudest and the quietest level
_FLOOR = 10**-4.8  # of the loudest
_CLICK = 5  # frames; what is shorter sets no level
_SLOPE_WIDTH = 2
_CONTEXT = 2 * _SLOPE_WIDTH  # frames on each side of a second derivative
_ROW_WIDTH = 3 * _N_CEPSTRA + 1


class RunningCepstra:
    """Frame k is centred on the k-th 10 ms. Sound above `top` Hz is ignored."""

    def __init__(self, top: float) -> None:
        frequencies = fft.rfftfreq(len(_WINDOW), 1 / RATE)
        filters = mel_bands(frequencies, (LOWEST_FREQUENCY, top), _N_BANDS)
        self._filters = sparse.csr_array((filters / filters.sum(axis=0)).T)
        self._taps = rasta_taps(HOP / RATE)
        self._filter_state = np.zeros((1, _N_CEPSTRA - 1), dtype=np.float32)
        self._samples = np.empty(0, dtype=np.float32)
        self._powers = np.empty(0, dtype=np.float32)
        self._rows = np.empty((0, _ROW_WIDTH), dtype=np.float32)
        self._n_context = 0

    def extend(self, samples: np.ndarray, is_last: bool = False) -> np.ndarray:
        """Take in samples at 16 kHz, and return the frames that are now complete."""
        if not len(self._samples):
            self._samples = samples[:1].repeat((len(_WINDOW) - HOP) // 2 + 1)
        held = np.concatenate([self._samples, samples])
        if is_last:
            held = np.r_[held, held[-1:].repeat((len(_WINDOW) - HOP) // 2)]
        n_frames = max((len(held) - 1 - len(_WINDOW)) // HOP + 1, 0)
        self._samples, rows = held[n_frames * HOP :].copy(), self._rows
        if n_frames:
            powers = power_spectra(np.diff(held), _WINDOW, HOP, len(_WINDOW))
            bands = np.ascontiguousarray((self._filters @ powers.T).T)
            rows = np.concatenate([rows, self._static_rows(bands)])
        return self._with_slopes(rows, len(rows) - (0 if is_last else _CONTEXT))

    def _static_rows(self, bands: np.ndarray) -> np.ndarray:
        """Return rows with the cepstra first, and the loudest level last."""
        n = len(bands)
        powers = np.concatenate([self._powers, bands.mean(axis=1)])
        self._powers = powers[-_MEMORY - _CLICK :]
        lasting = ndimage.minimum_filter1d(
            powers, _CLICK, mode="nearest", origin=_CLICK // 2
        )
        loudest = ndimage.maximum_filter1d(
            lasting, _MEMORY, mode="nearest", origin=_MEMORY // 2
        )
        loudest = np.maximum(loudest, powers / 100)[-n:, None] + np.float32(1e-20)
        rows = np.empty((n, _ROW_WIDTH), dtype=np.float32)
        cepstra = fft.dct(np.log(bands + _FLOOR * loudest), norm="ortho")
        rows[:, 0] = cepstra[:, 0]
        rows[:, 1:_N_CEPSTRA], self._filter_state = signal.lfilter(
            *self._taps, cepstra[:, 1:_N_CEPSTRA], axis=0, zi=self._filter_state
        )
        rows[:, -1:] = np.log(loudest) * _N_BANDS**0.5
        return rows

    def _with_slopes(self, rows: np.ndarray, stop: int) -> np.ndarray:
        new = slice(self._n_context, max(stop, self._n_context))
        self._n_context = min(_CONTEXT, new.stop)
        self._rows = rows[new.stop - self._n_context :].copy()
        frames = np.ascontiguousarray(rows[:, :-1])
        if new.start < new.stop:
            whole = np.array([0]), np.array([len(rows)])
            kernels.fill_deltas(frames, *whole, _N_CEPSTRA, _SLOPE_WIDTH)
        frames[:, 0] -= rows[:, -1]
        return frames[new]
