"""The steps from one waveform to its cepstra, in order."""

import math

import numpy as np
from scipy import fft

from .._input.endpoints import find_speech, level, strip_silence
from .._input.spectra import emphasize, mel_bands, power_spectra
from .channel import j_rasta_floor, rasta, remove_mean
from .lpc import lpc_cepstra

# Far below any recorded sound, yet its reciprocal fits in float32.
_LEAST_POWER = 1e-25
_MARGIN = 0.02  # seconds kept on each side of the speech, for weak onsets and releases


class Analyzer:
    """Turns waveforms at one rate into cepstra; see `SpeechFeatures` for the settings.

    It keeps no state, so threads can share it. Recordings never share an array, so not
    even the rounding of one's features depends on the others.
    """

    def __init__(
        self,
        rate: int,
        band: tuple[float, float],
        *,
        kind: str,
        n_cepstra: int,
        n_bands: int,
        window: float,
        hop: float,
        preemphasis: float,
        trim: bool,
        dynamic_range: float | None,
        normalization: str | None,
    ) -> None:
        self.kind, self.n_cepstra, self.preemphasis = kind, n_cepstra, preemphasis
        self.trim, self.dynamic_range = trim, dynamic_range
        self.normalization = normalization
        self.window = np.hamming(round(window * rate)).astype(np.float32)
        self.step = max(round(hop * rate), 1)
        self.hop = self.step / rate
        # Zeros give a tightly cut word the onset and decay it would have in silence.
        self.padding = self.step * math.ceil(window / hop) if trim else 0

        # Extra zeros keep LPC's autocorrelation from wrapping round.
        n_points = len(self.window) + (n_cepstra if kind == "lpc" else 0)
        self.n_fft = 2 * fft.next_fast_len((n_points + 1) // 2, real=True)
        frequencies = np.linspace(0, rate / 2, self.n_fft // 2 + 1)
        if kind == "mfcc":
            self.filters = mel_bands(frequencies, band, n_bands)
            self.widths = self.filters.sum(axis=0)
            basis = fft.dct(np.eye(n_bands, dtype=np.float32), norm="ortho")
            self.dct = np.ascontiguousarray(basis[:, :n_cepstra])
        else:
            self.bins = (frequencies >= band[0]) & (frequencies <= band[1])
            self.widths = np.ones(self.bins.sum(), dtype=np.float32)
        if len(self.widths) < max(n_cepstra, 2) or not self.widths.all():
            raise ValueError(
                f"A window of {window} s cannot resolve so much detail between "
                f"{band[0]:g} and {band[1]:g} Hz. Lengthen window, widen band, or "
                f"lower {'n_bands' if kind == 'mfcc' else 'n_cepstra'}."
            )
        self.mean_density = 1 / (len(self.widths) * self.widths)

    def cepstra(self, waveforms: list[np.ndarray]) -> list[np.ndarray]:
        """Return (n_frames, n_cepstra) features for each mono waveform, in float32."""
        # Each step goes through all the waveforms while its code is in the cache.
        spectra = [self._spectra(samples) for samples in waveforms]
        powers = [bands @ self.mean_density for bands in spectra]
        kept = [*map(self._kept, spectra, powers)]
        logs = [
            self._compress(bands[frames], power[frames])
            for bands, power, frames in zip(spectra, powers, kept, strict=True)
        ]
        if self.normalization == "mean":
            logs = [remove_mean(log_spectra) for log_spectra in logs]
        elif self.normalization is not None:
            logs = [rasta(log_spectra, self.hop) for log_spectra in logs]
        if self.kind == "mfcc":
            return [log_spectra @ self.dct for log_spectra in logs]
        return [lpc_cepstra(log_spectra, self.n_cepstra) for log_spectra in logs]

    def _spectra(self, samples: np.ndarray) -> np.ndarray:
        """Return the power in each frame's mel bands, or for LPC in its bins."""
        if self.trim:
            samples = strip_silence(samples)
        samples = emphasize(samples, self.preemphasis, self.padding)
        bins = power_spectra(samples, self.window, self.step, self.n_fft)
        return bins @ self.filters if self.kind == "mfcc" else bins[:, self.bins]

    def _kept(self, bands: np.ndarray, power: np.ndarray) -> slice:
        if not self.trim:
            return slice(None)
        first, last = find_speech(bands, power, self.hop, self.padding // self.step)
        margin = round(_MARGIN / self.hop)
        return slice(max(first - margin, 0), last + margin + 1)

    def _compress(self, bands: np.ndarray, power: np.ndarray) -> np.ndarray:
        """Take logarithms, relative to a flat floor if there is one."""
        floors = []
        if self.dynamic_range is not None:
            floors.append(level(power, self.hop) * 10 ** (-self.dynamic_range / 10))
        if self.normalization == "j-rasta":
            # Digital silence has no noise to measure.
            floors += [j_rasta_floor(power), float(power.max()) * 1e-10]
        if not floors:
            return np.log(np.maximum(bands, _LEAST_POWER))
        return np.log(bands / (max(*floors, _LEAST_POWER) * self.widths) + 1)
