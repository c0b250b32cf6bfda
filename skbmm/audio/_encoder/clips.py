"""From waveforms to the encoder's frames of the speech in them."""

import numpy as np

from ..._hmm.packed import Packed, offsets_of, split_by_size
from .._input.endpoints import find_speech, strip_silence
from .._input.spectra import emphasize, mel_bands, power_spectra
from .whisper import MAX_FRAMES, RATE, Whisper, log_mel

_MARGIN = round(0.12 * RATE)  # kept on each side of the speech, or added as silence
_WINDOW, _HOP, _N_PADDED = np.hamming(400).astype(np.float32), 160, 3
_BANDS = mel_bands(np.linspace(0, RATE / 2, 201), (100, 7400), 20)
_DENSITIES = 1 / _BANDS.sum(axis=0)
_FRAMES_AT_ONCE = 280  # enough to share the reading of the weights


def encode_speech(network: Whisper, waveforms: list[np.ndarray]) -> Packed:
    """Return frames of zero mean and unit variance, for waveforms at 16 kHz."""
    spectra = [log_mel(cut_to_speech(x), network.n_bands) for x in waveforms]
    # The position table ends at 30 s, so a longer recording goes in equal parts.
    parts = [np.array_split(s, -(-len(s) // (2 * MAX_FRAMES))) for s in spectra]
    pieces = [piece for part in parts for piece in part]
    batches = split_by_size(np.array([*map(len, pieces)]), 2 * _FRAMES_AT_ONCE)
    frames = np.concatenate([network.encode(pieces[b]).values for b in batches])
    frames -= frames.mean(axis=1, keepdims=True)
    frames /= np.sqrt(np.vecdot(frames, frames) / frames.shape[1] + 1e-5)[:, None]
    lengths = np.array([sum((len(p) + 1) // 2 for p in part) for part in parts])
    return Packed(frames, offsets_of(lengths), lengths)


def cut_to_speech(samples: np.ndarray) -> np.ndarray:
    samples = strip_silence(samples)
    start, stop = speech_span(samples)
    padded = np.pad(samples - samples.mean(), _MARGIN)
    return padded[start : stop + 2 * _MARGIN]


def speech_span(samples: np.ndarray) -> tuple[int, int]:
    """Return the samples at which the speech starts and stops."""
    lifted = emphasize(samples, 0.95, _N_PADDED * _HOP)
    bands = power_spectra(lifted, _WINDOW, _HOP, len(_WINDOW)) @ _BANDS
    frames = find_speech(bands, bands @ _DENSITIES, _HOP / RATE, _N_PADDED)
    centres = (np.array(frames) - _N_PADDED) * _HOP + len(_WINDOW) // 2
    start, last = centres.clip(0, len(samples) - 1).tolist()
    return start, last + 1
