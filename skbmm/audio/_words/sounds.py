"""Synthetic noises, rooms and knocks, at 16 kHz. Each is drawn afresh."""

import numpy as np
from scipy import fft

RATE = 16000
_KNOTS = np.log([50, 125, 300, 700, 1500, 3000, 5500, 8000])  # of a random spectrum


def coloured(
    samples: np.ndarray, random: np.random.Generator, decibels: float, tilt: float = 0
) -> np.ndarray:
    """Filter by a smooth random curve of so many dB, with a tilt in dB an octave."""
    size = fft.next_fast_len(len(samples), real=True)
    logs = np.log(fft.rfftfreq(size, 1 / RATE).clip(1))
    gains = random.normal(0, decibels, len(_KNOTS)) + tilt * (_KNOTS - 7) / np.log(2)
    curve = 10 ** (np.interp(logs, _KNOTS, gains).astype(np.float32) / 20)
    return fft.irfft(fft.rfft(samples, size) * curve, size)[: len(samples)]


def noise(n_samples: int, random: np.random.Generator) -> np.ndarray:
    """Return anything from hiss to rumble, at times unsteady, humming or clattering."""
    white = random.standard_normal(n_samples, dtype=np.float32)
    samples = _unit(coloured(white, random, 4, random.uniform(-6, 1)))
    times = np.arange(n_samples, dtype=np.float32) / RATE
    if random.random() < 0.3:
        knots = np.arange(0, times[-1] + 0.3, random.uniform(0.05, 0.3))
        samples *= np.exp(np.interp(times, knots, random.normal(0, 0.5, len(knots))))
    if random.random() < 0.2:
        phases = 2 * np.pi * 50 * 16 ** random.random() * times
        harmonics = [random.normal() / k * np.sin(k * phases) for k in range(1, 7)]
        samples += _unit(np.sum(harmonics, axis=0))
    if random.random() < 0.3:
        for start in random.integers(n_samples, size=1 + random.poisson(times[-1] * 2)):
            sound = knock(random)[: n_samples - start]
            samples[start : start + len(sound)] += random.uniform(2, 10) * sound
    return _unit(samples)


def knock(random: np.random.Generator) -> np.ndarray:
    """Return a thud, a click or a clink, with a peak of 1."""
    decay = 0.003 * 25 ** random.random()
    times = np.arange(round(6 * decay * RATE), dtype=np.float32) / RATE
    burst = random.standard_normal(len(times), dtype=np.float32)
    gain = 10 ** random.uniform(-2, 0.5)
    samples = gain * _unit(coloured(burst, random, 6, random.uniform(-9, 0)))
    for frequency in 80 * 60 ** random.random(random.integers(4)):
        samples += np.sin(np.float32(2 * np.pi * frequency) * times)
    samples *= np.exp(-times / decay)
    return samples / abs(samples).max()


def room(random: np.random.Generator) -> np.ndarray:
    """Return an impulse response: the direct sound, and a tail that dies away."""
    seconds = random.uniform(0.15, 0.7)  # to fall by 60 dB
    times = np.arange(round(0.6 * seconds * RATE), dtype=np.float32) / RATE
    tail = random.standard_normal(len(times), dtype=np.float32)
    tail = coloured(tail, random, 2, -1) * 1000 ** (-times / seconds)
    tail *= 10 ** (random.uniform(-12, 3) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail


def _unit(samples: np.ndarray) -> np.ndarray:
    return samples / (np.sqrt(np.mean(samples**2)) + np.float32(1e-20))
