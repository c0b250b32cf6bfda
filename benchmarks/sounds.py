"""Waveforms at 16 kHz: the corpora's, real noise to add to them, and knocks."""

from functools import cache

import numpy as np
import soundfile
from scipy import ndimage, signal
from sklearn.model_selection import GroupKFold

from skbmm.datasets import load_recordings

from .corpora import Corpus, data_path

RATE = 16000


def _read(paths):
    waveforms = np.empty(len(paths), dtype=object)
    for k, path in enumerate(paths):
        samples, rate = soundfile.read(path, dtype="float32")
        waveforms[k] = signal.resample_poly(samples, RATE, rate)
    return waveforms


@cache
def spoken(name):
    paths, y, speakers = load_recordings(data_path(name))
    folds = GroupKFold(6 if name == "fsdd" else 4).split(y, y, speakers)
    return Corpus(_read(paths), y, list(folds), (), speakers)


@cache
def strangers(kind):
    """Return Speech Commands' other words ("unknown") or its noise ("silence")."""
    paths = sorted(data_path(f"speech_commands_other/{kind}").iterdir())
    return [x for x in _read(paths) if np.ptp(x)]


def loudest_power(samples):
    return ndimage.uniform_filter1d(samples**2, RATE // 10, mode="constant").max()


def noise_like(n_samples, power, random):
    noises = strangers("silence")
    noise = np.resize(noises[random.integers(len(noises))], n_samples)
    return noise * np.sqrt(power / noise.var())


def in_noise(waveforms, decibels, power=loudest_power, margin=0.0):
    """Add real noise so far below each word's `power`, and a `margin` of it around."""
    random, noisy = np.random.default_rng(0), np.empty(len(waveforms), dtype=object)
    for k, word in enumerate(waveforms):
        padded = np.pad(word, round(margin * RATE))
        level = power(word) * 10 ** (-decibels / 10)
        noisy[k] = padded + noise_like(len(padded), level, random)
    return noisy


def knocks(n_clips=100):
    """Return one to three raps on a resonant body, in faint noise, for each clip."""
    random, clips = np.random.default_rng(0), []
    for _ in range(n_clips):
        raps = np.zeros(RATE)
        raps[random.integers(2000, 11000, random.integers(1, 4))] = 1
        burst = random.normal(size=800) * np.exp(
            -np.arange(800) / random.uniform(8, 150)
        )
        raps = signal.fftconvolve(raps, burst)[:RATE]
        modes = zip(100 * 30 ** random.random(3), random.uniform(3, 40, 3), strict=True)
        sound = sum(signal.lfilter(*signal.iirpeak(*m, fs=RATE), raps) for m in modes)
        floor = noise_like(RATE, 10 ** random.uniform(-7, -4), random)
        clips.append(0.5 * (sound / abs(sound).max() + floor))
    return clips
