"""Copies of a recording, as another voice, microphone or room might have given it."""

import zlib
from collections.abc import Sequence

import numpy as np
from scipy import ndimage, signal

from .._input.resampling import resample
from . import sounds
from .sounds import RATE

# They also move the pitch and the formants.
_SPEEDS = 0.9, 1.1, 0.95, 1.05, 0.85, 1.15, 1.0
_NOISE_DECIBELS = 8.0, 35.0  # below the loudest tenth of a second
_SURROUNDINGS = 0.05, 0.4  # seconds of noise on either side
_COPIES_PER_WORD, _MOST_COPIES = 40, 8
# Cepstra are cheap, and know nothing of noise but what the copies teach.
_LEAST_COPIES, _LEAST_FOR_CEPSTRA = 3, 6
_IN_A_ROOM, _IN_NOISE = 0.3, 0.75


def n_copies_for(n_examples: float, *, cepstra: bool) -> int:
    """Return the copies of a recording, itself included, for so many of its word."""
    least = _LEAST_FOR_CEPSTRA if cepstra else _LEAST_COPIES
    return int(np.clip(np.ceil(_COPIES_PER_WORD / n_examples), least, _MOST_COPIES))


def varied(
    samples: np.ndarray, copy: int, seed: int, background: Sequence[np.ndarray]
) -> np.ndarray:
    """Return one of a recording's copies. Number 0 is the recording."""
    if copy == 0:
        return samples
    # By the recording itself, so that its place among the others is no matter.
    random = np.random.default_rng([seed, zlib.crc32(samples.tobytes()), copy])
    samples = in_another_voice(samples, random)
    if random.random() < _IN_A_ROOM:
        samples = in_a_room(samples, random)
    if random.random() < _IN_NOISE:
        margins = RATE * random.uniform(*_SURROUNDINGS, 2)
        samples = np.pad(samples, margins.astype(int))
        decibels = random.uniform(*_NOISE_DECIBELS)
        samples = in_noise(samples, decibels, random, background)
    return samples.astype(np.float32, copy=False)


def in_another_voice(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    samples = resample(samples - samples.mean(), RATE * random.choice(_SPEEDS), RATE)
    return sounds.coloured(samples, random, 3)


def in_a_room(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return signal.fftconvolve(samples, sounds.room(random))


def in_noise(
    samples: np.ndarray,
    decibels: float,
    random: np.random.Generator,
    background: Sequence[np.ndarray],
) -> np.ndarray:
    """Add our noise or the user's, so far below the loudest tenth of a second."""
    if len(background) and random.random() < 0.5:
        source = background[int(random.integers(len(background)))]
        times = random.integers(len(source)) + np.arange(len(samples))
        noise = source.take(times, mode="wrap")
    else:
        noise = sounds.noise(len(samples), random)
    ratio = loudest_power(samples) / (np.var(noise) + 1e-30)
    return samples + noise * np.float32(np.sqrt(ratio) * 10 ** (-decibels / 20))


def loudest_power(samples: np.ndarray) -> float:
    return ndimage.uniform_filter1d(samples**2, RATE // 10, mode="constant").max()
