"""Sounds that are none of the words, and the threshold that keeps them out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._hmm.packed import spread_evenly
from .._input.recordings import Recording
from .._input.resampling import resample
from . import sounds
from .sounds import RATE

_N_NOISES, _N_KNOCKS = 24, 12
_N_REVERSED = 32
_N_PIECES = 300  # of the user's background
_PIECE = round(1.5 * RATE)  # at most: a word, with room to spare
# The threshold lies this far from other speech toward the training examples. Few
# examples flatter their model, so n a word scale that by n / (n + 1).
_TOWARD_EXAMPLES = 0.26
# A word can sound the same backwards, and a background can hold the words. So the
# threshold goes no further than this from noise toward the examples.
_HIGHEST = 0.75
_BACKGROUND_PASSED = 0.01  # the share that may get through


class Strangers(NamedTuple):
    """Waveforms, or then their scores."""

    noises: Sequence
    knocks: Sequence
    reversed_words: Sequence  # by the same voices, and like speech but for its meaning
    background: Sequence


class Levels(NamedTuple):
    """Three marks on the scale of `matching.matches`."""

    noise: float
    threshold: float
    examples: float


def read_background(recordings: list[Recording]) -> list[np.ndarray]:
    """Cut recordings of any length into pieces, and keep some from all over."""
    pieces = []
    most = -(-_N_PIECES // min(len(recordings), _N_PIECES)) if recordings else 0
    for k in spread_evenly(len(recordings), _N_PIECES):
        samples = resample(*recordings[k].read(), RATE)
        parts = np.array_split(samples, -(-len(samples) // _PIECE))
        parts = [part for part in parts if np.ptp(part)]
        pieces += [parts[n].copy() for n in spread_evenly(len(parts), most)]
    return pieces


def make_strangers(
    words: Sequence[np.ndarray], background: Sequence[np.ndarray], seed: int
) -> Strangers:
    random = np.random.default_rng(seed)
    noises = [sounds.noise(RATE // 2, random) for _ in range(_N_KNOCKS + _N_NOISES)]
    for noise in noises[:_N_KNOCKS]:
        knock = sounds.knock(random)[: RATE // 4]
        noise *= 10 ** random.uniform(-4, -1.5)
        noise[RATE // 8 :][: len(knock)] += knock
    backwards = [words[k][::-1].copy() for k in spread_evenly(len(words), _N_REVERSED)]
    return Strangers(noises[_N_KNOCKS:], noises[:_N_KNOCKS], backwards, background)


def find_levels(
    examples: np.ndarray, strangers: Strangers, n_per_word: float
) -> Levels:
    """Place the threshold by the scores of training examples and of strangers."""
    typical = float(np.median(examples))
    of_noise = [*strangers.noises, *strangers.knocks]
    noise = min(float(np.median(of_noise)), typical - 1.0)
    speech = float(np.median(strangers.reversed_words))
    share = _TOWARD_EXAMPLES * n_per_word / (n_per_word + 1)
    threshold = max(speech + share * (typical - speech), max(of_noise))
    if len(strangers.background):
        of_background = np.quantile(strangers.background, 1 - _BACKGROUND_PASSED)
        threshold = max(threshold, of_background)
    return Levels(noise, min(threshold, noise + _HIGHEST * (typical - noise)), typical)
