"""The first layers of a Whisper encoder.

See A. Radford et al., "Robust speech recognition via large-scale weak supervision".
Whisper learned on inputs padded with silence to 30 s, and errs three times as often on
bare clips. Padding them would cost fifty times the work. So silence is encoded once,
and every clip attends to the keys and values of a sample of its frames.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.signal import windows

from ..._hmm.immutable import Immutable
from ..._hmm.kernels import vectorised
from ..._hmm.packed import Packed, offsets_of, ranks_within
from .._input.endpoints import level
from .._input.spectra import power_spectra

RATE = 16000
_HOP = RATE // 100  # of the spectra; the output's frames come half as often
MAX_FRAMES = 1500
_WINDOW = windows.hann(400, sym=False).astype(np.float32)
_DYNAMIC_RANGE = 8.0  # powers of ten below the loudest band
_SILENCE = -1.0  # in every band of the input, whose loudest is then at 1
# The frames of silence that clips attend to. They lie after where a word would be.
_PADDING_FRAMES = np.linspace(80, MAX_FRAMES - 1, 48).astype(int)
# Each counts as ten. All 30 would overdo it, since they never heard the clip.
PADDING_BONUS = float(np.log(10))


@dataclass(frozen=True, eq=False)
class Dense(Immutable):
    """An affine map. Each row of `weights` times its factor is the original's."""

    weights: np.ndarray  # (outputs, inputs), int16
    factors: np.ndarray
    biases: np.ndarray

    @cached_property
    def compiled(self) -> Any:
        return vectorised.Dense(self.weights, self.factors, self.biases)


def dense(weights: np.ndarray, biases: np.ndarray) -> Dense:
    rows = np.ascontiguousarray(weights, dtype=np.float32)
    return Dense(*vectorised.round_rows(rows), biases.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Layer(Immutable):
    """Attention and a perceptron. Their first maps hold the layer norms' parameters."""

    attention_in: Dense  # to the scaled queries, the keys and the values
    attention_out: Dense
    perceptron_in: Dense
    perceptron_out: Dense
    padding: np.ndarray  # (frames, 3 * width): what `attention_in` gives for silence

    def update(self, frames: Packed, n_heads: int) -> np.ndarray:
        """Pass the frames through, in place. Return their queries, keys and values."""
        x = frames.values
        rows = self.attention_in.compiled.apply(x, standardise=True)
        mixed = vectorised.attend(
            rows, frames.starts, frames.lengths, n_heads, self.padding, PADDING_BONUS
        )
        x += self.attention_out.compiled.apply(mixed)
        hidden = self.perceptron_in.compiled.apply(x, standardise=True, activate=True)
        x += self.perceptron_out.compiled.apply(hidden)
        return rows


@dataclass(frozen=True, eq=False)
class Whisper(Immutable):
    """Two convolutions, each a map of three neighbouring frames, and the layers."""

    first: Dense
    second: Dense
    layers: list[Layer]
    n_heads: int

    @property
    def width(self) -> int:
        return len(self.second.biases)

    @property
    def n_bands(self) -> int:
        return self.first.weights.shape[1] // 3

    def encode(self, spectra: list[np.ndarray]) -> Packed:
        """Return the last layer's frames, for each (frames, bands) from `log_mel`."""
        lengths = np.array([len(bands) for bands in spectra])
        x = _triples(np.concatenate(spectra), lengths, 1)
        x = _triples(self.first.compiled.apply(x, activate=True), lengths, 2)
        x, lengths = self.second.compiled.apply(x, activate=True), (lengths + 1) // 2
        x += _positions(self.width)[ranks_within(lengths)]
        frames = Packed(x, offsets_of(lengths), lengths)
        for layer in self.layers:
            layer.update(frames, self.n_heads)
        return frames


def with_padding(bare: Whisper) -> Whisper:
    """Give layers that have no padding that of 30 s of silence."""
    silence = np.full((2 * MAX_FRAMES, bare.n_bands), _SILENCE, dtype=np.float32)
    frames = replace(bare, layers=[]).encode([silence])
    layers = [
        replace(layer, padding=layer.update(frames, bare.n_heads)[_PADDING_FRAMES])
        for layer in bare.layers
    ]
    return replace(bare, layers=layers)


def _triples(frames: np.ndarray, lengths: np.ndarray, stride: int) -> np.ndarray:
    """Put every `stride`-th frame between its neighbours, with zeros past the ends."""
    times = ranks_within(lengths)
    centres = np.flatnonzero(times % stride == 0)
    triples = frames.take(np.add.outer(centres, [-1, 0, 1]), axis=0, mode="clip")
    triples[times[centres] == 0, 0] = 0
    triples[(times + 1 == np.repeat(lengths, lengths))[centres], 2] = 0
    return triples.reshape(len(centres), -1)


@lru_cache(maxsize=2)
def _positions(width: int) -> np.ndarray:
    angles = np.outer(np.arange(MAX_FRAMES), np.geomspace(1, 1e-4, width // 2))
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)


def log_mel(samples: np.ndarray, n_bands: int) -> np.ndarray:
    """Return Whisper's input, a row every 10 ms, for samples at 16 kHz of any gain."""
    hop, size = _HOP, len(_WINDOW)
    powers = power_spectra(np.pad(samples, size // 2, "reflect"), _WINDOW, hop, size)
    bands = powers[: max(len(samples) // hop, 1)] @ _mel_filters(n_bands)
    loudest = level(bands.max(axis=1), hop / RATE) + 1e-30
    logs = np.log10(np.maximum(bands / loudest, 10**-_DYNAMIC_RANGE))
    return logs / 4 + 1


@lru_cache(maxsize=2)
def _mel_filters(n_bands: int) -> np.ndarray:
    """Return triangles of equal area on Slaney's scale, which is linear to 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, n_bands + 2)
    edges = np.where(mels < 15, mels / 15, np.exp(step * (mels - 15))) * 1000
    frequencies = np.linspace(0, RATE / 2, len(_WINDOW) // 2 + 1)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    filters = [np.interp(frequencies, c, [0, 2 / (c[2] - c[0]), 0]) for c in corners]
    return np.array(filters, dtype=np.float32).T
