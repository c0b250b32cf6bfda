"""The small model that finds where words are, and the scenes that it learns from.

A pretrained encoder wants a whole word at once, and costs too much to run on every
stretch that might be one. So cheap models of running cepstra find the words' edges, and
the recogniser then names each stretch as it would a clip. They are trained on what they
will hear: words in a row, with and without pauses, in noise and in silence.
"""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..._estimators.base import form_of, result_of, with_result
from ..._estimators.gaussian import GMMHMMClassifier
from ..._hmm.decoding import Search
from ..._hmm.networks import words_in_background
from ..._recipes.segmenting import pieces_of
from ..._recipes.settings import Mixtures
from .._cepstra.rate import USABLE_BAND, choose_rate
from .._cepstra.running import HOP, RunningCepstra
from .._encoder.clips import speech_span
from .._input.endpoints import strip_silence
from .._input.jobs import in_jobs
from .._input.recordings import Recording
from . import augmentation
from .sounds import RATE

MOST_TAKES = 100  # of a word; more do not move its edges
_LEAST_SAYINGS = 60  # of a word, in all the scenes
_WORDS_PER_SCENE, _SCENES_PER_JOB = 5, 8
_MARGIN = RATE // 50  # samples kept around the speech, for weak onsets and releases
_PAUSES = [0.0, 0.0, 0.05, 0.1, 0.3, 0.5, 1.0, 2.5]  # seconds, at most
_NOISE_DECIBELS, _IN_NOISE, _IN_A_ROOM = (10.0, 50.0), 0.8, 0.2
_LEVEL_DECIBELS = 4.0  # by which the words of a scene deviate
# In nats, for each word and for each of its frames. They favour words over background,
# since the recogniser can reject a false one but never sees a missed one.
_WORD_COST, _WORD_BONUS = 15.0, 0.7
_BEAM = 400.0  # nats
PATIENCE = 24  # frames after a word's end, by which it is decided
_LONGEST = 4.0  # times the longest word's usual length


@dataclass(frozen=True, eq=False)
class Finder:
    classifier: GMMHMMClassifier
    top: float  # the highest frequency that it hears, in Hz

    def search(self) -> Search:
        fitted = result_of(self.classifier)
        entries = np.full(len(fitted.classes), -_WORD_COST)
        network = words_in_background(pieces_of(fitted, _WORD_BONUS), entries, None)
        return Search(fitted.model, network, _BEAM, PATIENCE)

    @property
    def longest(self) -> int:
        """The frames beyond which a stretch is no word."""
        lengths = np.exp(result_of(self.classifier).calibration.log_lengths[0])
        return round(_LONGEST * lengths.max())


class _WithRichSilence(GMMHMMClassifier):
    """With a plainer silence, breaths and the tails of words are taken for words."""

    def _mixtures(self) -> Mixtures:
        return replace(super()._mixtures(), rich_silence=True)


def new_finder(recordings: list[Recording]) -> Finder:
    """Choose the band afresh, since the features may have none, or the user's own."""
    models = _WithRichSilence(
        topology="left-right", silence=True, class_prior="uniform"
    )
    return Finder(models, USABLE_BAND * choose_rate(recordings))


def taught(
    finder: Finder,
    takes: Sequence[np.ndarray],
    labels: np.ndarray,
    background: Sequence[np.ndarray],
    seed: int,
    n_jobs: int | None,
) -> Finder:
    """Return a finder that has also learned from these waveforms, in their order."""
    _, words, counts = np.unique(labels, return_inverse=True, return_counts=True)
    rows = np.arange(len(labels)).repeat(-(-_LEAST_SAYINGS // counts[words]))
    rows = np.random.default_rng(seed).permutation(rows)
    spoken = [_speech(samples) for samples in takes]
    parts = np.array_split(rows, -(-len(rows) // _WORDS_PER_SCENE))
    scenes = [(k, [spoken[row] for row in part]) for k, part in enumerate(parts)]
    jobs = in_jobs(
        _hear, (finder.top, background, seed), scenes, _SCENES_PER_JOB, n_jobs
    )
    X = [frames for job in jobs for frames in job]
    classifier = copy.copy(finder.classifier).set_params(n_jobs=n_jobs)
    with warnings.catch_warnings():  # it need not tell the words apart
        warnings.simplefilter("ignore", ConvergenceWarning)
        classifier.partial_fit(X, labels[rows])
    # Its sizes are now settled, so it goes on, and is saved, as a plain classifier.
    plain = GMMHMMClassifier(**classifier.get_params() | {"n_jobs": None})
    with_result(plain, form_of(classifier), result_of(classifier))
    return replace(finder, classifier=plain)


def _speech(samples: np.ndarray) -> np.ndarray:
    samples = strip_silence(samples)
    start, stop = speech_span(samples)
    return samples[max(start - _MARGIN, 0) : stop + _MARGIN] - samples.mean()


def _hear(
    common: tuple[float, Sequence[np.ndarray], int],
    scenes: list[tuple[int, list[np.ndarray]]],
) -> list[np.ndarray]:
    """Return the frames of each word, with half of the pause on each side."""
    top, background, seed = common
    examples = []
    for number, words in scenes:
        random = np.random.default_rng([seed, number])
        samples, edges = _scene(words, random, background)
        frames = RunningCepstra(top).extend(samples, is_last=True)
        examples += np.split(frames, edges // HOP)
    return examples


def _scene(
    words: list[np.ndarray],
    random: np.random.Generator,
    background: Sequence[np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the words in a row, and the middle of each pause between them."""
    longest = RATE * random.choice(_PAUSES, len(words) + 1)
    pauses = (longest * random.uniform(0.3, 1, len(longest)) / 2).astype(int) + HOP // 2
    parts = []
    for k, word in enumerate(words):
        word = augmentation.in_another_voice(word, random)
        gain = 10 ** (random.normal(0, _LEVEL_DECIBELS) / 20)
        gain /= np.sqrt(augmentation.loudest_power(word)) + 1e-15
        parts.append(np.pad(word * np.float32(gain), pauses[k : k + 2]))
    samples = np.concatenate(parts)
    if random.random() < _IN_A_ROOM:
        samples = augmentation.in_a_room(samples, random)[: len(samples)]
    if random.random() < _IN_NOISE:
        decibels = random.uniform(*_NOISE_DECIBELS)
        samples = augmentation.in_noise(samples, decibels, random, background)
    return samples.astype(np.float32), np.cumsum([*map(len, parts[:-1])], dtype=int)
