"""Split a task into parts to train on and parts to hold out.

The corpus is in canonical order and has merged its repeats, so the split depends on
neither the order of the rows nor the features' units.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._hmm.corpus import Corpus
from .task import Task

_N_FOLDS = 3
_MOST_WORDS = 32  # of a larger vocabulary; scoring takes time in their square
# A trial trains on about so many frames, but on several examples of every word.
_TRAINING_FRAMES, _TRAINING_SYMBOLS = 24_000, 100_000
_LEAST_EXAMPLES = 10
_LEAST_PRIOR = 1e-9  # so that a fold always has some weight
# Folds are used until the held-out sequences are worth so many spread evenly over the
# words, which shows an error rate to within a point or two. A fold holds out no more
# than the second number.
_ENOUGH_HELD_OUT, _MOST_HELD_OUT = 200, 800


class Fold(NamedTuple):
    training: Task
    held_out: Corpus  # with its words numbered as in `training`
    words: np.ndarray  # the whole task's number for each word of `training`
    rows: np.ndarray  # where the held-out sequences are in the whole task's corpus


def make_folds(task: Task, effort: float = 1.0) -> list[Fold]:
    """Return folds that train on `effort` times the usual frames.

    There are none if there are too few examples to hold any out.
    """
    seen = np.unique(task.corpus.words)
    picks = np.linspace(0, len(seen) - 1, _MOST_WORDS).round().astype(int)
    words = seen[np.unique(picks)]
    rows = np.flatnonzero(np.isin(task.corpus.words, words))
    task = task.only(words)
    corpus, places = task.corpus, _deal(task.corpus)
    budget = _TRAINING_FRAMES if task.alphabet is None else _TRAINING_SYMBOLS
    folds: list[Fold] = []
    for place in range(_N_FOLDS):
        is_held = places == place
        trained = np.unique(corpus.words[~is_held])
        if len(trained) < 2 or not np.isin(corpus.words[is_held], trained).any():
            continue
        training, held_out = (
            replace(task, corpus=corpus.take(part)).only(trained)
            for part in (~is_held, is_held)
        )
        size = round(effort * budget / training.corpus.packed.lengths.mean())
        smaller = training.corpus.take(_thinned(training.corpus, size))
        training = replace(training, corpus=smaller)
        kept = _thinned(held_out.corpus, _MOST_HELD_OUT)
        tests = held_out.corpus.take(kept)
        held_rows = rows[is_held & np.isin(corpus.words, trained)]
        # Each word counts as often as it is expected to occur.
        shares = (training.priors + _LEAST_PRIOR)[tests.words]
        totals = np.bincount(tests.words, tests.weights)[tests.words]
        tests = replace(tests, weights=tests.weights * shares / totals * len(tests))
        folds.append(Fold(training, tests, words[trained], held_rows[kept]))
        tested = np.concatenate([f.words[f.held_out.words] for f in folds])
        counts = np.unique_counts(tested).counts
        if len(counts) / np.mean(1 / counts) >= _ENOUGH_HELD_OUT:
            break
    return folds


def _deal(corpus: Corpus) -> np.ndarray:
    """Deal the groups out to the folds in turn, and so word by word where they can."""
    groups = np.arange(len(corpus)) if corpus.groups is None else corpus.groups
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[members] % _N_FOLDS


def _thinned(corpus: Corpus, total: int) -> np.ndarray:
    """Pick about `total` evenly spaced sequences, taking from the largest words."""
    spans = [span for _, span in corpus.by_word()]
    sizes = np.array([span.stop - span.start for span in spans])
    # The most that a word keeps, if all smaller words keep everything.
    rising = np.sort(sizes)
    most = np.max((total - (rising.cumsum() - rising)) // np.arange(len(sizes), 0, -1))
    counts = np.minimum(sizes, max(most, _LEAST_EXAMPLES))
    kept = [
        span.start + (2 * np.arange(count) + 1) * size // (2 * count)
        for span, size, count in zip(spans, sizes, counts, strict=True)
    ]
    return np.concatenate(kept)
