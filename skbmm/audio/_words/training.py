"""Train the two steps of a recogniser on copies of its recordings."""

import copy
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._data.sequences import Sequences
from ..._estimators.base import result_of
from ..._hmm.packed import spread_evenly
from ..._parallel import Pool
from ..._recipes.matching import matches
from ..._recipes.updating.growing import places
from .._front_end import FrontEnd
from .._input.jobs import in_jobs
from .._input.recordings import Recording
from .._input.resampling import resample
from .augmentation import n_copies_for, varied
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

    @property
    def n_per_word(self) -> float:
        return float(np.median(np.unique_counts(self.labels).counts))


@dataclass(frozen=True, eq=False)
class Recognition:
    """A fitted recogniser: its two steps, and what makes a confidence of a match."""

    features: Any
    rate: int  # of the waveforms that `features` takes
    classifier: Any
    # (words,), of the line that puts noise at 0 and the training examples at 1.
    slopes: np.ndarray
    offsets: np.ndarray
    threshold: float

    def describe(self, recordings: Sequence[Recording]) -> Sequences:
        if isinstance(self.features, FrontEnd):  # ours read on their threads
            return self.features.transform(recordings)
        waveforms = [resample(*item.read(), self.rate) for item in recordings]
        return Sequences(self.features.transform(waveforms))

    def confidence(self, sequences: Sequences, n_jobs: int | None) -> np.ndarray:
        words, found = best_matches(self.classifier, sequences, n_jobs)
        return self.offsets[words] + self.slopes[words] * found


def best_matches(
    classifier: Any,
    sequences: Sequences,
    n_jobs: int | None,
    among: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each sequence's best word `among` some, and its match."""
    fitted, logits = result_of(classifier), classifier.predict_log_proba(sequences)
    if among is not None:
        logits[:, places(fitted.classes, among) < 0] = -np.inf
    words, packed = logits.argmax(axis=1), fitted.encode(sequences)
    with Pool(n_jobs) as workers:
        return words, matches(fitted.model, packed, words, workers)


def train(
    features: Any, rate: int, classifier: Any, lesson: Lesson, n_jobs: int | None
) -> Recognition:
    """Fit both steps, which are the caller's own copies, and set the threshold."""
    X, rows, keys, strangers = _describe(features, rate, lesson, n_jobs, fit=True)
    groups = keys if lesson.groups is None else lesson.groups[rows]
    classifier.fit(X, lesson.labels[rows], lesson.weights[rows], groups)
    noise, threshold, typical = _levels(classifier, X, strangers, lesson, n_jobs)
    slopes = np.full(len(classifier.classes_), 1 / (typical - noise))
    threshold = (threshold - noise) / (typical - noise)
    return Recognition(features, rate, classifier, slopes, -noise * slopes, threshold)


def train_further(old: Recognition, lesson: Lesson, n_jobs: int | None) -> Recognition:
    """Update the classifier. A new word's scores are made to fit the old threshold."""
    X, rows, _, strangers = _describe(old.features, old.rate, lesson, n_jobs, fit=False)
    labels, classifier = lesson.labels[rows], copy.copy(old.classifier)
    classifier.partial_fit(X, labels, sample_weight=lesson.weights[rows])
    was = places(classifier.classes_, old.classifier.classes_)
    slopes, offsets = old.slopes[was], old.offsets[was]
    if (is_new := places(labels, old.classifier.classes_) < 0).any():
        new = classifier.classes_[was < 0]
        _, threshold, typical = _levels(
            classifier, X[is_new], strangers, lesson, n_jobs, new
        )
        slopes[was < 0] = slope = (1 - old.threshold) / (typical - threshold)
        offsets[was < 0] = 1 - slope * typical
    return replace(old, classifier=classifier, slopes=slopes, offsets=offsets)


def _levels(
    classifier: Any,
    X: Sequences,
    strangers: Strangers,
    lesson: Lesson,
    n_jobs: int | None,
    among: np.ndarray | None = None,
) -> Levels:
    def scores(sequences: Any) -> Any:
        if not len(sequences):
            return []
        return best_matches(classifier, sequences, n_jobs, among)[1]

    examples = scores(X[spread_evenly(len(X), _EXAMPLES_SCORED)])
    return find_levels(examples, Strangers(*map(scores, strangers)), lesson.n_per_word)


def _describe(
    features: Any, rate: int, lesson: Lesson, n_jobs: int | None, *, fit: bool
) -> tuple[Sequences, np.ndarray, np.ndarray, Strangers]:
    """Return the copies' features, their recordings' rows and checksums, and strangers.

    The features are fitted to the strangers too. Otherwise they might keep nothing in
    which a stranger differs from the words.
    """
    n_copies = lesson.n_copies or n_copies_for(lesson.n_per_word)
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
        order = np.lexsort(
            (checksums, np.unique_inverse(lesson.labels[own]).inverse_indices)
        )
        rows.append(own[order].repeat(n_copies))
        keys.append(checksums[order].repeat(n_copies))
        waveforms = [waveform for k in order for waveform in copies[k]]
        if lot:
            sequences += features.transform(_at(rate, waveforms))
            continue
        others = make_strangers(waveforms[::n_copies], lesson.background, lesson.seed)
        step = features.fit_transform if fit else features.transform
        found = Sequences(
            step(_at(rate, [*waveforms, *(x for kind in others for x in kind)]))
        )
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


def _at(rate: int, waveforms: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [resample(waveform, RATE, rate) for waveform in waveforms]
