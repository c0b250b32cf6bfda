"""Train the two steps of a recogniser on copies of its recordings."""

import copy
import zlib
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._data.sequences import Sequences
from ..._estimators.base import result_of
from ..._hmm.model import States
from ..._hmm.packed import ranks_within, spread_evenly
from ..._recipes.matching import fit_noises
from ..._recipes.updating.growing import places
from .._input.jobs import in_jobs, progress_bar
from .._input.recordings import Recording
from .._input.resampling import resample
from .._speech_features import SpeechFeatures
from .augmentation import n_copies_for, varied
from .finder import MOST_TAKES, Finder, new_finder, taught
from .recognition import Recognition, best_matches
from .sounds import RATE
from .strangers import Levels, Strangers, find_levels, make_strangers

_WAVEFORMS_AT_ONCE = 1600  # about 100 MB. The features are fitted to the first lot.
_RECORDINGS_PER_JOB = 8
_EXAMPLES_SCORED = 400


class Lesson(NamedTuple):
    """What one call to `fit` or `partial_fit` is given."""

    recordings: list[Recording]
    labels: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None
    background: list[np.ndarray]
    n_copies: int | None  # of each recording, itself included
    seed: int
    title: str | None  # of a progress bar

    @property
    def n_per_word(self) -> float:
        return float(np.median(np.unique_counts(self.labels).counts))


def train(
    features: Any, classifier: Any, lesson: Lesson, n_jobs: int | None
) -> Recognition:
    """Fit both steps, which are the caller's own copies, and set the threshold."""
    with progress_bar(lesson.title, 3, "steps") as advance:
        X, rows, keys, strangers = _describe(features, lesson, n_jobs, fit=True)
        advance(1)
        groups = keys if lesson.groups is None else lesson.groups[rows]
        classifier.fit(X, lesson.labels[rows], lesson.weights[rows], groups)
        noises = _noises(classifier, strangers)
        noise, threshold, typical = _levels(classifier, noises, X, strangers, lesson)
        advance(1)
        finder = _teach(None, lesson, rows, keys, n_jobs)
    slopes = np.full(len(classifier.classes_), 1 / (typical - noise))
    threshold = (threshold - noise) / (typical - noise)
    return Recognition(
        features, classifier, noises, slopes, -noise * slopes, threshold, finder
    )


def train_further(old: Recognition, lesson: Lesson, n_jobs: int | None) -> Recognition:
    """Update the classifier. A new word's scores are made to fit the old threshold."""
    X, rows, keys, strangers = _describe(old.features, lesson, n_jobs, fit=False)
    labels, classifier = lesson.labels[rows], copy.copy(old.classifier)
    classifier.partial_fit(X, labels, sample_weight=lesson.weights[rows])
    noises = _noises(classifier, strangers)
    was = places(classifier.classes_, old.classifier.classes_)
    slopes, offsets = old.slopes[was], old.offsets[was]
    if (is_new := places(labels, old.classifier.classes_) < 0).any():
        new = np.flatnonzero(was < 0)
        _, threshold, typical = _levels(
            classifier, noises, X[is_new], strangers, lesson, new
        )
        slopes[new] = slope = (1 - old.threshold) / (typical - threshold)
        offsets[new] = 1 - slope * typical
    finder = _teach(old.finder, lesson, rows, keys, n_jobs)
    return replace(
        old,
        classifier=classifier,
        noises=noises,
        slopes=slopes,
        offsets=offsets,
        finder=finder,
    )


def _teach(
    finder: Finder | None,
    lesson: Lesson,
    rows: np.ndarray,
    keys: np.ndarray,
    n_jobs: int | None,
) -> Finder:
    """Show the finder some takes of each word, picked by their checksums."""
    rows, firsts = np.unique(rows, return_index=True)
    words = np.unique_inverse(lesson.labels).inverse_indices
    rows = rows[np.lexsort((keys[firsts], words))]
    rows = rows[ranks_within(np.bincount(words)) < MOST_TAKES]
    recordings = [lesson.recordings[row] for row in rows]
    takes = [resample(*recording.read(), RATE) for recording in recordings]
    finder = finder or new_finder(recordings)
    return taught(
        finder, takes, lesson.labels[rows], lesson.background, lesson.seed, n_jobs
    )


def _noises(classifier: Any, strangers: Any) -> States:
    fitted = result_of(classifier)
    return fit_noises(fitted.model, [fitted.encode(kind) for kind in strangers[:2]])


def _levels(
    classifier: Any,
    noises: States,
    X: Sequences,
    strangers: Strangers,
    lesson: Lesson,
    among: np.ndarray | None = None,
) -> Levels:
    def scores(sequences: Any) -> Any:
        if not len(sequences):
            return []
        allowed = None if among is None else [among] * len(sequences)
        return best_matches(classifier, noises, sequences, allowed)[1]

    examples = scores(X[spread_evenly(len(X), _EXAMPLES_SCORED)])
    return find_levels(examples, Strangers(*map(scores, strangers)), lesson.n_per_word)


def _describe(
    features: Any, lesson: Lesson, n_jobs: int | None, *, fit: bool
) -> tuple[Sequences, np.ndarray, np.ndarray, Strangers]:
    """Return the copies' features, their recordings' rows and checksums, and strangers.

    The features are fitted to the strangers too. Otherwise they might keep nothing in
    which a stranger differs from the words.
    """
    cepstra = isinstance(features, SpeechFeatures)
    n_copies = lesson.n_copies or n_copies_for(lesson.n_per_word, cepstra=cepstra)
    n_lots = -(-len(lesson.labels) * n_copies // _WAVEFORMS_AT_ONCE)
    by_word = np.argsort(lesson.labels, kind="stable")
    sequences: list[np.ndarray] = []
    rows, keys = [], []
    for lot in range(min(n_lots, len(by_word))):
        own = by_word[lot::n_lots]
        recordings = [lesson.recordings[k] for k in own]
        common = n_copies, lesson.seed, lesson.background
        jobs = in_jobs(_copies, common, recordings, _RECORDINGS_PER_JOB, n_jobs)
        copies = [item for job in jobs for item in job]
        checksums = np.array([zlib.crc32(item[0].tobytes()) for item in copies])
        words = np.unique_inverse(lesson.labels[own]).inverse_indices
        order = np.lexsort((checksums, words))
        rows.append(own[order].repeat(n_copies))
        keys.append(checksums[order].repeat(n_copies))
        waveforms = [waveform for k in order for waveform in copies[k]]
        if lot:
            sequences += features.transform(waveforms)
            continue
        others = make_strangers(waveforms[::n_copies], lesson.background, lesson.seed)
        step = features.fit_transform if fit else features.transform
        found = Sequences(step([*waveforms, *(x for kind in others for x in kind)]))
        edges = np.cumsum([len(waveforms), *map(len, others)])
        strangers = Strangers(*(found[a:b] for a, b in pairwise(edges)))
        sequences += found[: len(waveforms)]
    return Sequences(sequences), np.concatenate(rows), np.concatenate(keys), strangers


def _copies(
    common: tuple[int, int, list[np.ndarray]], recordings: list[Recording]
) -> list[list[np.ndarray]]:
    n_copies, seed, background = common
    waveforms = [resample(*recording.read(), RATE) for recording in recordings]
    return [
        [varied(x, k, seed, background) for k in range(n_copies)] for x in waveforms
    ]
