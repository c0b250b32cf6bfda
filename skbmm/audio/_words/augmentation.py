"""Copies of a recording, as another voice, microphone or room might have given it."""

import zlib
from collections.abc import Sequence

import numpy as np
from scipy import ndimage, signal

from .._input.resampling import resample
from . import sounds
from .sounds import RATE

_SPEEDS = (
    0.9,
    1.1,
    0.95,
    1.05,
    0.85,
    1.15,
    1.0,
)  # which also move the pitch and formants
_NOISE_DECIBELS = 8.0, 35.0  # below the loudest tenth of a second
_SURROUNDINGS = 0.05, 0.4  # seconds of noise on either side
_COPIES_PER_WORD, _COPIES = 40, (3, 8)
_IN_A_ROOM, _IN_NOISE = 0.3, 0.75


def n_copies_for(n_examples: float) -> int:
    """Return the copies of a recording, itself included, for so many of its word."""
    return int(np.clip(np.ceil(_COPIES_PER_WORD / n_examples), *_COPIES))


def varied(
    samples: np.ndarray, copy: int, seed: int, background: Sequence[np.ndarray]
) -> np.ndarray:
    """Return one of a recording's copies. Number 0 is the recording."""
    if copy == 0:
        return samples
    # By the recording itself, so that its place among the others is no matter.
    random = np.random.default_rng([seed, zlib.crc32(samples.tobytes()), copy])
    samples = resample(samples - samples.mean(), RATE * random.choice(_SPEEDS), RATE)
    samples = sounds.coloured(samples, random, 3)
    if random.random() < _IN_A_ROOM:
        samples = signal.fftconvolve(samples, sounds.room(random))
    if random.random() < _IN_NOISE:
        samples = np.pad(
            samples, (RATE * random.uniform(*_SURROUNDINGS, 2)).astype(int)
        )
        noise = _some_noise(len(samples), random, background)
        samples = with_noise(samples, random.uniform(*_NOISE_DECIBELS), noise)
    return samples.astype(np.float32, copy=False)


def _some_noise(
    n_samples: int, random: np.random.Generator, background: Sequence[np.ndarray]
) -> np.ndarray:
    if len(background) and random.random() < 0.5:
        source = background[int(random.integers(len(background)))]
        return source.take(
            random.integers(len(source)) + np.arange(n_samples), mode="wrap"
        )
    return sounds.noise(n_samples, random)


def with_noise(samples: np.ndarray, decibels: float, noise: np.ndarray) -> np.ndarray:
    """Add noise so far below the loudest tenth of a second."""
    loudest = ndimage.uniform_filter1d(samples**2, RATE // 10, mode="constant").max()
    power = np.var(noise) + 1e-30
    return samples + noise * np.float32(
        np.sqrt(loudest / power) * 10 ** (-decibels / 20)
    )
