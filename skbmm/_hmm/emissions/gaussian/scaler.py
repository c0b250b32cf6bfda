"""The centre and spread of the features, which one wild frame cannot move."""

from dataclasses import dataclass

import numpy as np

from ...corpus import Corpus, feature_range
from ...immutable import Immutable
from ...kernels import frames
from ...packed import Packed
from ...workers import Workers

# A value is wild if it lies this many times the usual range from that range.
_WILD = 30.0
_FRAMES_FOR_RANGE = 1 << 14


@dataclass(frozen=True, eq=False)
class Scaler(Immutable):
    """Standardises frames. A constant feature has a factor of zero: it is ignored."""

    center: np.ndarray
    factor: np.ndarray
    low: np.ndarray  # training treats standardised values outside these as missing
    high: np.ndarray
    roughness: float  # the mean squared step between standardised frames

    @property
    def scale(self) -> np.ndarray:
        return 1 / np.where(self.factor > 0, self.factor, 1.0)

    def standardise(self, values: np.ndarray, *, training: bool) -> np.ndarray:
        """Return frames of shape (n, d) as the kernels see them."""
        z = (values - self.center) * self.factor
        if training:
            z[(z < self.low) | (z > self.high)] = 0.0
        return z

    def restore(self, z: np.ndarray) -> np.ndarray:
        """Return standardised frames of shape (..., d) in the units of X."""
        return z * self.scale + self.center


def fit_scaler(corpus: Corpus, workers: Workers) -> Scaler:
    """Measure the weighted mean and deviation of all values but the wild ones."""
    low, high = _usual_range(corpus)
    flat = high <= low
    if flat.any():  # a feature that is rarely anything but constant has no wild values
        least, greatest = feature_range(corpus.packed, workers)
        low, high = np.where(flat, least, low), np.where(flat, greatest, high)
    origin, radius = low / 2 + high / 2, high / 2 - low / 2
    varies = radius > 1e-300
    radius = np.where(varies, radius, 1.0)
    limit = 2 * _WILD + 1
    jobs = [(chunk, corpus.weights[part]) for part, chunk in corpus.packed.chunks()]
    sums = list(workers.map(_moments, (origin, 1 / radius, limit), jobs))
    count, total, squares, steps = np.sum(sums, axis=0)
    mean = total / count
    deviation = np.sqrt(np.maximum(squares / count - mean**2, 1e-24))
    n_steps = corpus.n_frames - corpus.weights.sum()
    moves = n_steps > 0 and varies.any()
    return Scaler(
        center=origin + mean * radius,
        factor=np.where(varies, 1 / (deviation * radius), 0.0),
        low=(-limit - mean) / deviation,
        high=(limit - mean) / deviation,
        roughness=float(np.mean((steps / deviation**2)[varies]) / n_steps)
        if moves
        else 0.0,
    )


def _moments(
    scaling: tuple[np.ndarray, np.ndarray, float], packed: Packed, weights: np.ndarray
) -> np.ndarray:
    return frames.moments(*packed.floats(), weights, *scaling)


def _usual_range(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Return the range that holds nearly all half-sequences of every word.

    Halves, so that even a word's only example can be checked against itself. A
    value that is far out but typical of one word stays inside the range.
    """
    sample = corpus.thinned(_FRAMES_FOR_RANGE)
    low, high = np.inf, -np.inf
    for _, span in sample.by_word():
        values, starts, lengths = sample.packed.take(span).floats()
        sizes = np.concatenate([lengths // 2, lengths - lengths // 2])
        halves = Packed(values, np.concatenate([starts, starts + lengths // 2]), sizes)
        lows, highs = np.sort(frames.extremes(*halves.take(sizes > 0).floats()), axis=1)
        spare = min(len(lows) - 1, 1 + len(lows) // 20)
        low, high = np.minimum(low, lows[spare]), np.maximum(high, highs[-1 - spare])
    return np.minimum(low, high), np.maximum(low, high)
