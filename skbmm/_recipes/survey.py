"""A first look at the features: their usual range, their spread and their precision.

There is one rule for wild values. The usual range starts as the middle nine tenths of
every word's values, and grows to take in whatever lies within its own width of it.
What is still out of reach, beyond a gap wider than all the rest, is wild.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._hmm.corpus import Corpus, feature_range
from .._hmm.emissions.gaussian.scaler import Scaler
from .._hmm.kernels import vectorised
from .._hmm.packed import Packed
from .._hmm.workers import Workers

_TAIL = 0.05  # of a word's values on either side, which may all be glitches
_FRAMES_SURVEYED = 1 << 13  # shared among the words
_LEAST_FRAMES_A_WORD = 256
_FEW_FRAMES = 16  # so few show too narrow a range, which then reaches twice as far
_ROUNDING_STEPS = 4  # values this many steps of their type apart are one value


@dataclass(frozen=True, eq=False)
class Survey:
    scaler: Scaler
    steps: np.ndarray  # (d,), the least difference between two values, standardised
    roughness: float  # the mean squared change between standardised frames
    has_wild: bool  # whether the rule found any such values


def survey(corpus: Corpus, workers: Workers, *, trust_all: bool = False) -> Survey:
    """Measure all values but the wild ones. With `trust_all`, none is wild."""
    return corpus.once(
        ("survey", trust_all), lambda: _survey(corpus, workers, trust_all)
    )


def _survey(corpus: Corpus, workers: Workers, trust_all: bool) -> Survey:
    spans = [span for _, span in corpus.by_word()]
    size = max(_FRAMES_SURVEYED // len(spans), _LEAST_FRAMES_A_WORD)
    samples = [corpus.take(span).sample_frames(size)[0].T for span in spans]
    precision = np.finfo(np.float32 if samples[0].dtype == np.float32 else float).eps
    samples = [np.sort(sample.astype(float, order="C")) for sample in samples]
    values = np.sort(np.hstack(samples))
    least, greatest = feature_range(corpus.packed, workers)
    is_absent = least > greatest
    least, greatest = np.where(is_absent, 0, least), np.where(is_absent, 0, greatest)

    low, high = least, greatest
    if not trust_all:
        lows, highs = np.array([_middle(sample) for sample in samples]).swapaxes(0, 1)
        low, high = np.fmin.reduce(lows), np.fmax.reduce(highs)
        low, high = np.where(np.isnan(low), [least, greatest], [low, high])
    rounding = _ROUNDING_STEPS * precision * np.maximum(abs(low), abs(high)) + 1e-300
    stride = 1 + _FEW_FRAMES / values.shape[1]
    low, high = _grown(np.c_[values, least, greatest], low, high, rounding, stride)

    # A feature of one value has no width. Its scale is the way to any other value.
    origin, radius = low / 2 + high / 2, high / 2 - low / 2
    is_flat = radius <= rounding
    with np.errstate(over="ignore"):
        away = abs(np.c_[values, least, greatest] - origin[:, None])
        nearest = np.min(
            away, axis=1, where=away > 4 * rounding[:, None], initial=np.inf
        )
        gaps = np.diff(values)
    reach = np.where(is_flat, nearest / 2, (1 + 2 * stride) * radius)
    is_constant = np.isinf(reach)
    reach[is_constant] = 1.0

    jobs = [(chunk, corpus.weights[part]) for part, chunk in corpus.packed.chunks()]
    sums = np.sum(list(workers.map(_moments, (origin, 1 / reach), jobs)), axis=0)
    count, total, squares, n_changes, changes = sums
    mean = np.where(is_flat, 0.0, total / np.maximum(count, 1e-300))
    variance = np.maximum(squares / np.maximum(count, 1e-300) - mean**2, 1e-24)
    deviation = np.where(is_flat, 2.0, np.sqrt(variance))
    scaler = Scaler(
        center=origin + mean * reach,
        factor=np.where(is_constant, 0.0, 1 / (deviation * reach)),
        low=(-1 - mean) / deviation,
        high=(1 - mean) / deviation,
    )
    steps = np.min(gaps, axis=1, where=gaps > rounding[:, None], initial=np.inf)
    steps = np.where(is_flat | np.isinf(steps), 1.0, steps / (deviation * reach))
    moving = ~is_flat & (n_changes > 0)
    roughness = (changes / variance)[moving] / n_changes[moving]
    return Survey(
        scaler,
        np.minimum(steps, 2.0),  # which is that of a feature with two common values
        float(roughness.mean()) if moving.any() else 0.0,
        bool(((least < low) | (greatest > high)).any()),
    )


def _middle(values: np.ndarray) -> np.ndarray:
    """Return the range of each sorted row without its tails. NaN sorts last."""
    last = np.maximum((~np.isnan(values)).sum(axis=1) - 1, 0)
    spare = np.minimum(np.ceil(_TAIL * last).astype(int), last // 2)
    return values[np.arange(len(values)), [spare, last - spare]]


def _grown(
    values: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    rounding: np.ndarray,
    stride: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Widen each row's range while it has more values within `stride` widths of it."""
    while True:
        with np.errstate(over="ignore"):
            width = np.maximum(stride * (high - low), rounding)
            near = values >= (low - width)[:, None]
            near &= values <= (high + width)[:, None]
        wider = (
            np.minimum(low, values.min(axis=1, where=near, initial=np.inf)),
            np.maximum(high, values.max(axis=1, where=near, initial=-np.inf)),
        )
        if np.array_equal(wider, (low, high)):
            return wider
        low, high = wider


def _moments(scaling: Any, packed: Packed, weights: np.ndarray) -> np.ndarray:
    return vectorised.raw_moments(*packed.floats(), weights, *scaling)
