"""Synthetic words: a buzz through two resonances that jump from vowel to vowel."""

import numpy as np
from scipy import signal

RATE = 16000
_VOWELS = {"a": (750, 1200), "i": (300, 2300), "u": (320, 800)}
_WORDS = ("aiu", "uia", "iau")


def say(word, seed=0):
    """Return about half a second of word 0, 1 or 2, with a peak of 0.5."""
    rng = np.random.default_rng([word, seed])
    period = rng.integers(80, 160)
    parts = []
    for vowel in _WORDS[word]:
        n = rng.integers(2200, 3000)
        sound = (np.arange(n) % period == 0) + 0.02 * rng.normal(size=n)
        for formant in _VOWELS[vowel]:
            peak = signal.iirpeak(formant * rng.uniform(0.93, 1.07), 5, fs=RATE)
            sound = sound + 8 * signal.lfilter(*peak, sound)
        parts.append(sound * signal.windows.tukey(n, 0.3))
    waveform = np.concatenate(parts)
    return 0.5 * waveform / np.abs(waveform).max()


def vocabulary(n_each, seed=0):
    """Return `n_each` waveforms of each word, and their labels."""
    labels = np.arange(3 * n_each) % 3
    return [say(word, seed + k) for k, word in enumerate(labels)], labels
